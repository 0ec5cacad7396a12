"""The quick run of the property test in tests/property."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from workspace import NEEDS_AARCH64, needs


@needs("clang", "llvm-dwarfdump", "eu-elflint")
@pytest.mark.parametrize("arguments", [
    *(f"--seed={seed} --steps=25" for seed in range(10)),
    *(f"--seed={seed} --steps=10 --together=5" for seed in range(10, 13)),
    *(pytest.param(f"--seed={seed} --steps=10 --aarch64", marks=NEEDS_AARCH64) for seed in range(5))])
def test_random_edits_are_patched_correctly(reweld, arguments):
    done = subprocess.run([sys.executable, "-m", "tests.property", *arguments.split()], text=True,
                          cwd=Path(__file__).parents[2], env={**os.environ, "REWELD": str(reweld)}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
