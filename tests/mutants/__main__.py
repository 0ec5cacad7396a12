"""Plants faults in the linker, one at a time, and reports which of them the tests catch and how."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.mutants.faults import FAULTS, Fault
from tests.mutants.scratch import REPOSITORY, Unplantable, build, read_sources, with_fault

# The same for every fault.
CHECKS = [
    "test_debugging.py::test_dead_function_does_not_end_its_files_list_of_ranges",
    "test_like_a_clean_link.py",
    "test_resolution.py",
    "test_versions.py",
    "test_random_edits.py::test_random_edits_are_patched_correctly[--seed=4 --steps=25]",
    "test_random_edits.py::test_random_edits_are_patched_correctly[--seed=0 --steps=25]",
]

# How each judge words its complaint. The first that fits counts.
JUDGES = {
    "verify's audits": r"the file is unsound|the placement is wrong|the database has wrong",
    "verify's comparison": r"the byte at \w+ is|the file has \d+ bytes|the merged strings",
    "the oracle": r"reweld has .*, GNU ld",
    "a program's behaviour": r" printed ['\"]|`(LD_LIBRARY_PATH=|\./).*` exited",
    "another check": r"",
}


def first_failure(reweld: Path) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run([sys.executable, "-m", "pytest", "--quiet", "--exitfirst", "--tb=line",
                               "-p", "no:cacheprovider", f"--basetemp={scratch}/tests",
                               *(f"tests/e2e/{check}" for check in CHECKS)],
                              cwd=REPOSITORY, env={**os.environ, "REWELD": str(reweld)}, capture_output=True, text=True)
    if done.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(f"the checks cannot be run:\n{done.stdout}{done.stderr}")
    return done.stdout if done.returncode else None


def plant(faults: list[Fault], verbose: bool) -> int:
    """Returns the number of misses."""
    sources = read_sources(REPOSITORY)
    mutants = [with_fault(sources, fault) for fault in faults]
    if failure := first_failure(build(sources)):
        sys.exit(f"the checks fail without any fault:\n{failure}")

    catches: Counter[str] = Counter()
    for fault, mutant in zip(faults, mutants):
        outcome = "MISSED"
        if failure := first_failure(build(mutant)):
            judge = next(judge for judge, wording in JUDGES.items() if re.search(wording, failure))
            catches[judge] += 1
            test = re.findall(r"(?m)^(?:FAILED|ERROR) .*?::(.+?)(?: - |$)", failure)[0]
            outcome = f"{judge}, in {test}"
        print(f"{fault.name:34}{outcome}", *([failure] if verbose and failure else []), sep="\n", flush=True)
    for judge, count in catches.most_common():
        print(f"{count:3} by {judge}")
    missed = len(faults) - catches.total()
    print(f"{catches.total()} caught, {missed} missed")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.mutants", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a fault of tests/mutants/faults.py; by default all")
    parser.add_argument("--verbose", action="store_true", help="show each failure")
    options = parser.parse_args()
    faults = {fault.name: fault for fault in FAULTS}
    if unknown := [name for name in options.names if name not in faults]:
        parser.error(f"there is no fault {unknown[0]}; choose from {', '.join(faults)}")
    try:
        return 1 if plant([faults[name] for name in options.names or faults], options.verbose) else 0
    except Unplantable as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    sys.exit(main())
