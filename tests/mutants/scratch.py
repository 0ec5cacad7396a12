"""A copy of the sources in which reweld is built with one fault at a time."""

import os
import re
import subprocess
from pathlib import Path

from tests.mutants.faults import Fault

REPOSITORY = Path(__file__).resolve().parents[2]
Files = dict[Path, bytes]  # By their paths from the top of the repository.


class Unplantable(Exception):
    pass


def read_sources(top: Path) -> Files:
    """All that meson reads."""
    folders = ("src", "include", "packaging", "docs", "tests/unit")
    paths = [*top.glob("meson*"), *top.glob("tests/meson.build"), *top.glob("LICENSE"), *top.glob("README.md"),
             *(path for folder in folders for path in (top / folder).rglob("*"))]
    return {path.relative_to(top): path.read_bytes() for path in paths if path.is_file()}


def with_fault(sources: Files, fault: Fault) -> Files:
    pattern = re.compile(rb"\s+".join(map(re.escape, fault.old.encode().split())))
    places = [(path, match) for path, text in sources.items() if path.parts[0] in ("src", "include")
              for match in pattern.finditer(text)]
    if len(places) != 1:
        raise Unplantable(f"{fault.name}: `{fault.old}` stands {len(places)} times in the sources instead of once")
    [(path, match)] = places
    return sources | {path: match.string[:match.start()] + fault.new.encode() + match.string[match.end():]}


def build(sources: Files) -> Path:
    """Returns the linker. Only files that differ are written, so a fault costs one folder's compilation."""
    top = REPOSITORY / "build-mutants"
    present = read_sources(top)
    for path in present.keys() - sources.keys():
        (top / path).unlink()
    for path, text in sources.items():
        if present.get(path) != text:
            (top / path).parent.mkdir(parents=True, exist_ok=True)
            (top / path).write_bytes(text)
    setup = [] if (top / "build/build.ninja").exists() else ["meson setup build -Doptimization=0 -Ddebug=false"]
    for command in [*setup, f"ninja -C build -j {len(os.sched_getaffinity(0))} reweld"]:
        done = subprocess.run(command.split(), cwd=top, capture_output=True, text=True)
        if done.returncode:
            raise Unplantable(f"`{command}` fails in {top}:\n{done.stdout}{done.stderr}")
    return top / "build/reweld"
