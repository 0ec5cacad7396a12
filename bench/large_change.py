"""Times patches of GDB in which a share of all objects has grown, as after an edit to a header, beside a full link."""

import argparse
import random
import statistics
from pathlib import Path

from bench import workloads
from bench.measure import CACHE, REWELD, empty_directory, format_size, format_time, milliseconds, output_of, table
from bench.measure import take_reports

# Joined to the front of an object, it moves all its functions and lengthens all its debug sections.
ADDITION = "static volatile int added; __attribute__((used)) static int add(int n) { return added + n; }\n"
SHARES = (0.1, 0.3, 0.6, 0.7, 1.0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.large_change", description=__doc__)
    parser.add_argument("--gdb-tree", type=Path, help="copy this finished build instead of building GDB")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    gdb = workloads.load("gdb", options.gdb_tree)
    scratch = empty_directory(CACHE / "large-change")
    (scratch / "addition.c").write_text(ADDITION)
    output_of(["gcc", "-g", "-c", "addition.c"], scratch)
    arguments = gdb.linker_arguments()
    grown = {word: str(scratch / f"{number}.o") for number, word in enumerate(arguments)
             if word.endswith(".o") and not word.startswith("/")}
    for original, copy in grown.items():
        output_of([REWELD, "-r", scratch / "addition.o", original, "-o", copy], gdb.directory)

    output, report, dice = scratch / "out/gdb", scratch / "report.jsonl", random.Random(0)

    def link(changed: list[str]) -> float:
        words = [grown[word] if word in changed else word for word in arguments]
        return milliseconds([REWELD, *words, "-o", output], gdb.directory, REWELD_REPORT=str(report))

    rows = []
    for share in SHARES:
        rounds = []
        for _ in range(options.rounds):
            empty_directory(output.parent)
            rounds.append((link([]), link(dice.sample(sorted(grown), round(share * len(grown))))))
        gdb.check(output)
        output_of([REWELD, "verify", output])
        full, again = (statistics.median(times) for times in zip(*rounds))
        rows.append([f"{share:.0%}", take_reports(report)[-1]["mode"], format_time(again), format_time(full),
                     f"{again / full:.2f}", format_size(output.stat().st_size)])
    empty_directory(scratch).rmdir()
    print(table(["Objects changed", "Link", "Time", "The full link before it", "Ratio", "Output"], rows))


if __name__ == "__main__":
    main()
