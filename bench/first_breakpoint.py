"""From a saved edit in GDB's source to the first breakpoint in the new program, with and without --gdb-index."""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from bench import workloads
from bench.measure import (CACHE, REWELD, Command, empty_directory, format_time, installed_peers, milliseconds,
                           output_of, table, time_link)
from bench.workloads import Workload

DEBUGGER = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set index-cache enabled off"]
EDITED_FUNCTION = "print_gdb_version"
# Only a unit that the debugger has no other reason to read has this.
DISTANT_TYPE = "struct readline_state"


def reach_breakpoint(program: Path, directory: Path) -> float:
    began = time.perf_counter()
    printed = output_of([*DEBUGGER, "-ex", f"break {EDITED_FUNCTION}", "-ex", "run", "--args", program, "--version"],
                        directory)
    elapsed = time.perf_counter() - began
    if f"Breakpoint 1, {EDITED_FUNCTION} (stream=" not in printed:
        sys.exit(f"the debugger did not stop in {program}:\n{printed[-2000:]}")
    return elapsed * 1000


def finds_type(program: Path) -> bool:
    return "type = " in output_of([*DEBUGGER, "-ex", f"ptype {DISTANT_TYPE}", "-ex", "echo", program])


def measure(workload: Workload, peers: dict[str, str], rounds: int) -> str:
    scratch = empty_directory(CACHE / "outputs")
    arguments, edit = workload.linker_arguments(), workload.edits[0]
    linkers: dict[str, str | Path] = {name: peers[name] for name in ("mold", "lld") if name in peers}
    linkers["reweld"] = REWELD
    variants: list[list[str]] = [[], ["--gdb-index"]]
    commands: dict[str, Command] = {
        name + (f" `{flags[0]}`" if flags else ""): [linker, *arguments, *flags, "-o", scratch / f"{name}{len(flags)}"]
        for name, linker in linkers.items() for flags in variants}
    for command in commands.values():
        time_link(command, workload.directory)

    compiles: list[float] = []
    samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for number in range(rounds):
        edited = number % 2 == 0
        edit.input.unlink()
        compiles.append(milliseconds(["make", edit.input.name], edit.input.parent))
        edit.apply(edited)
        for label, command in commands.items():
            link = time_link(command, workload.directory, "patched" if command[0] == REWELD else None)
            workload.check(Path(command[-1]), edited)
            samples[label].append((link, reach_breakpoint(Path(command[-1]), workload.directory)))
    output_of([REWELD, "verify", scratch / "reweld1"])
    edit.apply(edited=False)

    compile_time = statistics.median(compiles)
    rows = []
    for label, command in commands.items():
        link, debugger = (statistics.median(column) for column in zip(*samples[label]))
        rows.append([label, *map(format_time, (link, debugger, compile_time + link + debugger)),
                     "yes" if finds_type(Path(command[-1])) else "no"])
    header = ["Linker", "Link", "Debugger, to the breakpoint", "From the save", "Finds a type by its name"]
    return (f"{table(header, rows)}\nThe time from the save includes {format_time(compile_time)} to compile the file. "
            "The objects lack `-ggnu-pubnames`, from which mold and lld take their names.\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.first_breakpoint", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gdb-tree", type=Path, help="as for scripts/bench")
    options = parser.parse_args()
    print(measure(workloads.load("gdb", options.gdb_tree), installed_peers(), options.rounds))


if __name__ == "__main__":
    main()
