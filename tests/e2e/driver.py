"""Asks a compiler driver what it would pass to the linker, so that a test can call a linker directly."""

import shlex
import subprocess
from pathlib import Path


def linker_arguments(driver_command: list[str], directory: Path) -> list[str]:
    """`driver_command` is a list such as ["gcc", "main.o", "-o", "app"]. Its inputs must exist."""
    plan = subprocess.run([*driver_command, "-###"], cwd=directory, capture_output=True, text=True, check=True)
    commands = [line for line in plan.stderr.splitlines() if line.startswith(" ")]
    return shlex.split(commands[-1])[1:]
