"""Runs reweld beside other linkers on real programs, checks every output, and writes a page with a chart."""

import argparse
import os
import re
import shutil
from pathlib import Path

from bench import cargo_relink, first_breakpoint, workloads
from bench.chart import bar_chart
from bench.contest import Contest
from bench.measure import CACHE, REWELD, format_time, installed_peers, output_of, table


def describe_setting(peers: dict[str, str], rounds: int) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = [re.findall(r"\d+\.\d+[.\d]*", output_of([linker, "--version"]))[0] for linker in peers.values()]
    return (f"Measured by `scripts/bench` on {len(os.sched_getaffinity(0))} cores ({processor}) with a warm cache, "
            f"beside {', '.join(f'{name} {version}' for name, version in zip(peers, versions))}.\n"
            f"Times are medians over {rounds} rounds, of whole processes. Every linked program is run and checked.\n"
            "The other linkers do the same work whatever the edit; a speed-up is over the fastest of them.\n\n"
            "Links through `g++` are timed in a series of their own, so compare them only with each other.\n"
            "The serial share is the part of a one-shot link's processor time during which the other cores rest.\n")


def measure(contest: Contest, times: dict[str, float]) -> str:
    fastest = min(times[name] for name in contest.peers)
    footprints = contest.footprints()
    through_driver, delay = contest.in_use()
    rows = [[label, format_time(value), f"{fastest / value:.{2 if fastest < 10 * value else 0}f}×",
             format_time(through_driver[label]) if label in through_driver else "", *footprints.get(label, [""] * 4)]
            for label, value in times.items()]
    header = ["Link", "Time", "Speed-up", "Through `g++`", "Peak memory", "Output", "State", "The program's run"]
    return (f"{table(header, rows)}\nWhile the previous program runs, the first edit takes {delay:+.1f} ms."
            f"{contest.serial_share()}\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=["gdb", "clang", "cargo", "gdb-aarch64"],
                        default=["gdb", "clang", "cargo"], help="gdb-aarch64 needs --peers mold lld")
    parser.add_argument("--peers", nargs="+", choices=installed_peers(), default=installed_peers(),
                        help="the first of each on PATH is used")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--gdb-tree", type=Path,
                        help="copy GDB's source and its finished build from gdb/ and build/ here, instead of building")
    parser.add_argument("--output", type=Path, default=REWELD.parent,
                        help="the directory for benchmarks.md and benchmarks.svg")
    options = parser.parse_args()
    peers = {name: installed_peers()[name] for name in options.peers}

    page, chart = [], {}

    def add(text: str) -> None:
        print(text, flush=True)
        page.append(text)

    add(f"# Benchmarks\n\n{describe_setting(peers, options.rounds)}\n![Link times](benchmarks.svg)\n")
    for name in options.workloads:
        if name == "cargo":
            if shutil.which("cargo"):
                add(f"## A cargo debug build after a one-line edit\n\n{cargo_relink.measure(options.rounds)}")
            continue
        contest = Contest(workloads.load(name, options.gdb_tree), peers, options.rounds)
        chart[contest.workload.name] = times = contest.link_times()
        add(f"## {contest.workload.name}\n\n{measure(contest, times)}")
        if name == "gdb":
            add("### From a saved edit to the first breakpoint\n\n"
                + first_breakpoint.measure(contest.workload, peers, options.rounds))
    shutil.rmtree(CACHE / "outputs", ignore_errors=True)
    (options.output / "benchmarks.md").write_text("\n".join(page))
    (options.output / "benchmarks.svg").write_text(bar_chart(chart))


if __name__ == "__main__":
    main()
