"""Edits one file of GDB after another, and reports how many of the links were patches."""

import argparse
import random
import statistics
from pathlib import Path

from bench import workloads
from bench.measure import (CACHE, REWELD, empty_directory, format_time, milliseconds, outcome_table, output_of, table,
                           take_reports)

ADDED_FUNCTION = "__attribute__((used)) static int added(int n) { return n + 1; }\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.tour", description=__doc__)
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    workload = workloads.load("gdb")
    scratch = empty_directory(CACHE / "tour")
    program, report_file = scratch / "program", scratch / "report.jsonl"
    (scratch / "added.c").write_text(ADDED_FUNCTION)
    output_of(["gcc", "-g", "-c", "added.c"], scratch)
    arguments = workload.linker_arguments()
    output_of([REWELD, *arguments, "-o", program], workload.directory)

    objects = [index for index, word in enumerate(arguments) if word.endswith(".o") and not word.startswith("/")]
    sizes, times = [program.stat().st_size], []
    for index in random.Random(options.seed).sample(objects, options.files):
        # Compiling would take an hour, and a partial link makes code and debug information grow just as well.
        edited = empty_directory(scratch / str(index)) / Path(arguments[index]).name
        output_of([REWELD, "-r", arguments[index], scratch / "added.o", "-o", edited], workload.directory)
        arguments[index] = str(edited)
        command = [str(REWELD), *arguments, "-o", str(program)]
        times.append(milliseconds(command, workload.directory, REWELD_REPORT=str(report_file)))
        sizes.append(program.stat().st_size)
    output_of([REWELD, "verify", program])
    workload.check(program)

    print(table(["Median link", "Mean link", "Largest output, of the first"],
                [[format_time(statistics.median(times)), format_time(statistics.mean(times)),
                  f"{max(sizes) / sizes[0]:.2f}×"]]))
    print(outcome_table(take_reports(report_file)))


if __name__ == "__main__":
    main()
