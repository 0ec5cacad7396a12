"""Runs a build under `reweld run`, and compares every link that it makes with GNU ld's."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.oracle.compare import GNU_LD, LinkCommand

REPOSITORY = Path(__file__).resolve().parents[2]
COMPARED = ("full", "patched", "unchanged", "one-shot")
ONLY_OURS, ONLY_THEIRS, NEITHER = "refused by GNU ld alone", "refused by reweld alone", "refused by both"


def judge(link: LinkCommand, mode: str | None) -> tuple[str, list[str]]:
    """The outcome and the differences of a link, whose `mode` is None if it failed."""
    differences = link.differences(is_incremental=mode not in (None, "one-shot"), also_one_shot=mode == "full")
    if differences is None:
        return ONLY_OURS if mode else NEITHER, []
    return (mode, differences) if mode else (ONLY_THEIRS, ["GNU ld accepts this link", *differences])


def link_and_compare(reweld: str, results: str, *arguments: str) -> int:
    """Takes the linker's place, since a link's inputs may be gone a moment later. The build sees only reweld."""
    with tempfile.NamedTemporaryFile() as report_file:
        status = subprocess.run(["ld", *arguments], executable=reweld, close_fds=False,
                                env=os.environ | {"REWELD_REPORT": report_file.name}).returncode
        line = report_file.read()
    if not line and status == 0:  # It was only asked a question, such as --version.
        return 0
    if builds_report := os.environ.get("REWELD_REPORT"):
        with open(builds_report, "ab") as file:
            file.write(line)

    named = [value for option, value in zip(arguments, arguments[1:]) if option == "-o"]
    report = json.loads(line) if line else {"output": named[-1] if named else "a.out", "mode": None}
    link = LinkCommand(Path(reweld), Path.cwd(), list(arguments), Path.cwd() / report["output"], dict(os.environ))
    try:
        outcome, differences = judge(link, report["mode"])
    except Exception:  # A build may hide a linker's messages, and take its failure for an answer.
        outcome, differences = "not understood by the oracle", [traceback.format_exc()]
    with tempfile.NamedTemporaryFile("w", dir=results, delete=False) as file:
        json.dump([str(link.output), outcome, differences], file)
    return status if status >= 0 else 128 - status


def copy_with_wrapper(reweld: Path, gnu_ld: str, scratch: Path, results: Path) -> Path:
    """A copy of reweld whose `run` hands links to link_and_compare. The original makes them, so state stays valid."""
    shutil.copytree(reweld.parent / "libexec/reweld/preload", scratch / "libexec/reweld/preload", symlinks=True)
    code = (f"import sys; sys.path.insert(0, {str(REPOSITORY)!r}); from tests.oracle.__main__ import link_and_compare; "
            "sys.exit(link_and_compare(*sys.argv[1:]))")
    words = shlex.join([sys.executable, "-I", "-c", code, str(reweld), str(results)])
    wrapper = scratch / "libexec/reweld/run/ld"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nGNU_LD={shlex.quote(gnu_ld)} exec {words} "$@"\n')
    wrapper.chmod(0o755)
    return Path(shutil.copy(reweld, scratch / "reweld"))


def summarise(results: Path) -> bool:
    """Whether links were compared, and none differs."""
    links = sorted(json.loads(path.read_text()) for path in results.iterdir())
    for output, outcome, differences in links:
        if differences or outcome == ONLY_OURS:
            print(f"{output} ({outcome})", *differences, sep="\n  ")
    outcomes = Counter(outcome for _, outcome, _ in links)
    for outcome, count in outcomes.most_common():
        print(f"{count:7}  {outcome}")
    compared = sum(outcomes[mode] for mode in COMPARED)
    differing = sum(bool(differences) for _, _, differences in links)
    print(f"{compared} of {len(links)} links compared; {differing} with differences")
    return compared > 0 and differing == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.oracle", description=__doc__)
    parser.add_argument("-C", dest="directory", type=Path, default=Path(), help="where to run the command")
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the build, behind --")
    options = parser.parse_args()
    reweld = Path(os.environ.get("REWELD", REPOSITORY / "build/reweld")).resolve()
    if not (reweld.parent / "libexec/reweld/preload").is_dir() or not reweld.is_file():
        parser.error(f"{reweld} is not a reweld in its build directory: build it, or set REWELD")
    if not (gnu_ld := shutil.which(GNU_LD)):
        parser.error(f"there is no {GNU_LD}: install it, or set GNU_LD")
    if not options.directory.is_dir():
        parser.error(f"there is no directory {options.directory}")

    with tempfile.TemporaryDirectory(prefix="reweld-oracle-") as name:
        results = Path(name) / "results"
        results.mkdir()
        copy = copy_with_wrapper(reweld, os.path.abspath(gnu_ld), Path(name), results)
        status = subprocess.run([copy, "run", "--", *options.command], cwd=options.directory).returncode
        agrees = summarise(results)
    if status:
        print(f"the command exited {status}")
    return 0 if agrees and status == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
