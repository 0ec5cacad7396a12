"""What all benchmarks share: timing a link, and writing tables."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

REWELD = Path(os.environ.get("REWELD", Path(__file__).resolve().parents[1] / "build/reweld")).absolute()
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "reweld-bench"
Command = Sequence[str | Path]


def installed_peers() -> dict[str, str]:
    programs = {"mold": "mold", "lld": "ld.lld", "gold": "ld.gold", "GNU ld": "ld.bfd"}
    return {name: path for name, program in programs.items() if (path := shutil.which(program))}


def output_of(command: Command, directory: Path | None = None) -> str:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{command[0]} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def milliseconds(command: Command, directory: Path, **variables: str) -> float:
    """The wall time of a whole process."""
    environment = os.environ | variables
    began = time.perf_counter()
    done = subprocess.run(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    elapsed = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{command[0]} exited {done.returncode}:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return elapsed * 1000


def time_link(command: Command, directory: Path, mode: str | None = None) -> float:
    """Times a link. A `mode` says that the linker is reweld, and what it must report."""
    time.sleep(0.3)  # mold returns before its child has exited.
    report = CACHE / f"report-{os.getpid()}.jsonl"
    elapsed = milliseconds(command, directory, REWELD_REPORT=str(report))
    if mode:
        said = take_reports(report)[-1]
        if said["mode"] != mode:
            sys.exit(f"expected a {mode} link, but it was {said['mode']}: {said['reason']}")
    return elapsed


def take_reports(path: Path) -> list[dict[str, Any]]:
    """Reads and removes a file of link reports."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return [json.loads(line) for line in lines]


def empty_directory(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def driver_flag(linker: str | Path, directory: Path) -> str:
    """The flag that makes gcc use `linker`, through a link in `directory`."""
    (empty_directory(directory) / "ld").symlink_to(linker)
    return f"-B{directory}"


def format_time(value: float) -> str:
    return f"{value:.1f} ms" if value < 100 else f"{value:,.0f} ms"


def format_size(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def outcome_table(reports: Iterable[dict[str, Any]]) -> str:
    outcomes = Counter(f"full: {report['reason']}" if report["mode"] == "full" else report["mode"]
                       for report in reports)
    return table(["Link", "Edits"], [[outcome, str(count)] for outcome, count in outcomes.most_common()])
