"""Measures `reweld live` over many updates of a small program: how long each takes, and how memory grows."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.measure import CACHE, REWELD, driver_flag, empty_directory, format_time, output_of, table

MAIN = """#include <stdio.h>
int step(void);
int main(void) { while (getchar() != EOF) printf("%d\\n", step()), fflush(stdout); }"""
GAINS = (1, 1000)


def resident_memory(process: int) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return status["VmRSS"].strip()


def measure(updates: int) -> str:
    directory = empty_directory(CACHE / "live")
    versions = []
    for gain in GAINS:
        (directory / "step.c").write_text(f"static int count; int step(void) {{ return count += {gain}; }}")
        output_of(["gcc", "-g", "-c", "step.c"], directory)
        versions.append((directory / "step.o").read_bytes())
    (directory / "main.c").write_text(MAIN)
    output_of(["gcc", "-g", "-c", "main.c"], directory)
    link = ["gcc", driver_flag(REWELD, directory / "bin"), "main.o", "step.o", "-o", "program"]
    output_of(link, directory)
    (directory / "report").touch()
    rows, reports, expected = [], [], 0
    with open(directory / "report") as lines, subprocess.Popen(
            [REWELD, "live", "./program"], cwd=directory, env={**os.environ, "REWELD_REPORT": "report"}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as session:
        assert session.stdin and session.stdout
        for number in range(updates + 1):
            version = (number + 1) % 2
            if number > 0:
                (directory / "step.o").write_bytes(versions[version])
                output_of(link, directory)
                while not (line := lines.readline()):
                    time.sleep(0.001)
                reports.append(json.loads(line))
            print(file=session.stdin, flush=True)
            if int(session.stdout.readline()) != (expected := expected + GAINS[version]):
                sys.exit(f"the program is wrong or stale after {number} updates")
            if number in (10, 100, 1000, updates):
                program = int(Path(f"/proc/{session.pid}/task/{session.pid}/children").read_text().split()[0])
                times = [statistics.median(report[field] for report in reports[-9:]) for field in ("ms", "paused_ms")]
                rows.append([f"{number:,}", *map(format_time, times), *map(resident_memory, (program, session.pid))])
    return table(["Updates", "An update", "Its pause", "The program's memory", "reweld's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.live", description=__doc__)
    parser.add_argument("--updates", type=int, default=1000)
    print(measure(parser.parse_args().updates))


if __name__ == "__main__":
    main()
