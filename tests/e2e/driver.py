"""Asks a compiler driver what it would pass to the linker, so that a test can call a linker directly."""

import re
import shlex
import subprocess
from pathlib import Path


def linker_invocation(driver_command: list[str], directory: Path) -> tuple[list[str], dict[str, str]]:
    """The linker's arguments, and the variables that the driver sets for its plugin.

    `driver_command` is a list such as ["gcc", "main.o", "-o", "app"]. Its inputs must exist."""
    plan = subprocess.run([*driver_command, "-###"], cwd=directory, capture_output=True, text=True, check=True)
    commands = [line for line in plan.stderr.splitlines() if line.startswith(" ")]
    # The driver also escapes dollar signs, for which shlex leaves the backslash in.
    variables = dict(re.findall(r"^(COLLECT_\w+)=(.*)", plan.stderr, re.M))
    return shlex.split(commands[-1].replace("\\$", "$"))[1:], variables


def linker_arguments(driver_command: list[str], directory: Path) -> list[str]:
    return linker_invocation(driver_command, directory)[0]
