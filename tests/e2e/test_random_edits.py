"""The quick run of the property test in tests/property."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from workspace import needs


@needs("clang", "llvm-dwarfdump", "eu-elflint")
@pytest.mark.parametrize("seed", range(10))
def test_random_edits_are_patched_correctly(reweld, seed):
    done = subprocess.run([sys.executable, "-m", "tests.property", f"--seed={seed}", "--steps=25"], text=True,
                          cwd=Path(__file__).parents[2], env={**os.environ, "REWELD": str(reweld)}, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
