"""Planting faults takes too long for every run, so these keep it from going stale unnoticed."""

import subprocess
import sys

from tests.mutants.__main__ import CHECKS
from tests.mutants.faults import FAULTS
from tests.mutants.scratch import REPOSITORY, read_sources, with_fault


def test_every_fault_can_be_planted():
    sources = read_sources(REPOSITORY)
    assert [fault.name for fault in FAULTS if with_fault(sources, fault) == sources] == []


def test_every_check_names_a_test():
    done = subprocess.run([sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider",
                           *(f"tests/e2e/{check}" for check in CHECKS)], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
