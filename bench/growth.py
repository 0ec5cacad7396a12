"""Makes many successive edits to one generated program, and reports how far its output grows."""

import argparse
import itertools
import random
from collections.abc import Iterator

from bench.measure import CACHE, REWELD, empty_directory, milliseconds, outcome_table, output_of, table, take_reports
from tests.property.builder import Builder
from tests.property.edits import Editor, Program
from tests.property.toolchain import Toolchain


def successive_programs(editor: Editor) -> Iterator[Program]:
    program = editor.first_program()
    yield program
    while True:
        _, edited = editor.edit(program)
        if edited != program and edited.should_link():
            yield (program := edited)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.growth", description=__doc__)
    parser.add_argument("--edits", type=int, default=1000)
    parser.add_argument("--objects", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    directory = empty_directory(CACHE / "growth")
    editor = Editor(random.Random(options.seed), Toolchain(), options.objects)
    builder = Builder(directory, Toolchain())
    sizes = []
    for program in itertools.islice(successive_programs(editor), options.edits + 1):
        milliseconds([REWELD, *builder.build(program), "-o", "out/app"], directory, REWELD_REPORT="report.jsonl")
        sizes.append((directory / "out/app").stat().st_size)
    output_of([REWELD, "verify", "out/app"], directory)

    print(table(["Output", "Bytes", "Of the first"],
                [[label, f"{size:,}", f"{size / sizes[0]:.2f}×"]
                 for label, size in (("first", sizes[0]), ("largest", max(sizes)), ("last", sizes[-1]))]))
    print(outcome_table(take_reports(directory / "report.jsonl")[1:]))


if __name__ == "__main__":
    main()
