"""Builds each commit of a git repository in turn with reweld, and reports how many links were patches."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.measure import REWELD, output_of, table, take_reports

Report = dict[str, Any]


@dataclass
class Replay:
    relinks: list[Report] = field(default_factory=list)  # All links but each output's first.
    built: int = 0
    failed: list[str] = field(default_factory=list)


def replay(repository: str, commits: str, build: str, scratch: Path) -> Replay:
    clone, report_file = scratch / "clone", scratch / "report.jsonl"
    output_of(["git", "clone", "--quiet", repository, clone])
    environment = os.environ | {"REWELD_REPORT": str(report_file), "REWELD_VERIFY": "1"}
    result, seen = Replay(), set()
    for commit in output_of(["git", "rev-list", "--reverse", "--first-parent", commits], clone).split():
        output_of(["git", "checkout", "--quiet", "--force", commit], clone)
        done = subprocess.run([str(REWELD), "run", "--", "sh", "-c", build], cwd=clone, env=environment, text=True,
                              errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        reports = [report for report in take_reports(report_file) if report["mode"] != "one-shot"]
        print(commit[:10], " ".join(report["mode"] for report in reports) or "no link", file=sys.stderr)
        if done.returncode:
            print(f"the build failed:\n{done.stdout[-1000:]}", file=sys.stderr)
            result.failed.append(commit[:10])
        else:
            result.built += 1
        for report in reports:
            if report["output"] in seen:
                result.relinks.append(report)
            seen.add(report["output"])
    return result


def share(good: int, bad: int) -> str:
    return f"{good / (good + bad):.1%}" if good + bad else ""


def summarise(relinks: list[Report]) -> str:
    modes = Counter(report["mode"] for report in relinks)
    patched, unchanged, full = (modes[mode] for mode in ("patched", "unchanged", "full"))
    reasons = Counter(report["reason"] for report in relinks if report["mode"] == "full")
    return "\n".join([
        table(["Patched", "Unchanged", "Full", "Without a full link", "The same, unchanged links aside"],
              [[str(patched), str(unchanged), str(full), share(patched + unchanged, full), share(patched, full)]]),
        table(["Reason for a full link", "Links"], [[reason, str(count)] for reason, count in reasons.most_common()])])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.replay", description=__doc__)
    parser.add_argument("repository", help="is cloned, and never touched")
    parser.add_argument("build", help="a shell command that configures if need be, and builds")
    parser.add_argument("--commits", default="HEAD", help="a range such as HEAD~50..HEAD; all by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="reweld-replay-") as scratch:
        result = replay(options.repository, options.commits, options.build, Path(scratch))
    print(summarise(result.relinks))
    print(f"{result.built} commits built, {len(result.failed)} failed", *result.failed)
    if not result.relinks:
        sys.exit("no output was linked twice, so there is nothing to judge")


if __name__ == "__main__":
    main()
