"""Measures `reweld watch`: the time from an object's last write to a runnable program, and memory over many relinks."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import workloads
from bench.measure import CACHE, REWELD, empty_directory, format_time, output_of, table

Watcher = subprocess.Popen[str]


@contextmanager
def watching(directory: Path) -> Iterator[Watcher]:
    with subprocess.Popen([REWELD, "watch", "--json", directory], stdout=subprocess.PIPE, text=True) as watcher:
        try:
            time.sleep(1)  # It first checks the output, in case something changed before it started.
            yield watcher
        finally:
            watcher.terminate()


def await_link(watcher: Watcher) -> dict[str, str]:
    assert watcher.stdout
    report: dict[str, str] = json.loads(watcher.stdout.readline())
    if report["mode"] not in ("patched", "full"):
        sys.exit(f"the watcher said: {report}")
    return report


def measure_latency(name: str, rounds: int) -> str:
    workload = workloads.load(name)
    program = empty_directory(CACHE / "watched") / "program"
    output_of([REWELD, *workload.linker_arguments(), "-o", program], workload.directory)
    rows = []
    with watching(program.parent) as watcher:
        for edit in workload.edits:
            samples = []
            for edited in [True, False] * rounds:
                edit.apply(edited)
                written = time.perf_counter()
                report = await_link(watcher)
                samples.append(((time.perf_counter() - written) * 1000, float(report["ms"])))
                if report["mode"] != "patched":
                    sys.exit(f"{edit.title} was not patched: {report['reason']}")
                workload.check(program, edited)
            latencies, links = zip(*samples)
            figures = statistics.median(latencies), max(latencies), statistics.median(links)
            rows.append([edit.title, *map(format_time, figures)])
    return table([f"Edit of {workload.name}", "Write to runnable, median", "Worst", "The link alone"], rows)


def footprint(watcher: Watcher) -> list[str]:
    process = Path(f"/proc/{watcher.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return [status["VmRSS"].strip(), status["RssAnon"].strip(), str(len(list((process / "fd").iterdir())))]


def measure_memory(relinks: int) -> str:
    directory = empty_directory(CACHE / "watched")
    versions = []
    for answer in (0, 1):
        (directory / "main.c").write_text(f"int main(void) {{ return {answer}; }}")
        output_of(["gcc", "-g", "-c", "main.c"], directory)
        versions.append((directory / "main.o").read_bytes())
    output_of([REWELD, "run", "gcc", "main.o", "-o", "program"], directory)
    rows = []
    with watching(directory) as watcher:
        for number in range(1, relinks + 1):
            answer = (number + 1) % 2
            (directory / "main.o").write_bytes(versions[answer])
            await_link(watcher)
            if number in (10, 100, 1000, relinks):
                if subprocess.run(directory / "program").returncode != answer:
                    sys.exit(f"the program is stale after {number} relinks")
                rows.append([f"{number:,}", *footprint(watcher)])
    return table(["Relinks", "Resident", "Of that, private", "Open files"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.watch_latency", description=__doc__)
    parser.add_argument("--workload", choices=["gdb", "clang"], default="gdb")
    parser.add_argument("--rounds", type=int, default=10, help="how often each edit is made and undone")
    parser.add_argument("--memory", type=int, metavar="RELINKS", help="measure memory instead, on a small program")
    options = parser.parse_args()
    print(measure_memory(options.memory) if options.memory else measure_latency(options.workload, options.rounds))


if __name__ == "__main__":
    main()
