"""Where a link put its input sections. Both linkers write maps in the same format."""

import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

from tests.oracle.readelf import Section, read_input

ROW = re.compile(r"^( ?)([^\s*][^\n]*?)\s+0x([0-9a-f]+) +0x([0-9a-f]+)(?: (.*))?$", re.M)
COMPILED = "the compiler's output"


class Placed(NamedTuple):
    file: str
    header: Section  # In the input file.
    output: str
    address: int
    size: int
    is_member: bool

    @property
    def name(self) -> str:
        # Which member's copy of a group survives depends on the order of loading, which is not that of the archive.
        return f"{'some member' if self.is_members_copy else self.file}:{self.header.name}"

    @property
    def is_members_copy(self) -> bool:
        return "G" in self.header.flags and self.is_member


def open_input(directory: Path, file: str) -> tuple[str, dict[str, Section] | None]:
    """The file's name as both linkers would give it, and its sections unless it is gone."""
    path, member = file, ""
    if (parts := re.fullmatch(r"(.*?)\((.*)\)", file)) and (directory / parts[1]).is_file():
        path, member = parts.groups()
    if not (content := read_input(directory / path)):
        return COMPILED, None
    if content.is_thin_archive:
        return open_input(directory, member)
    return os.path.basename(path) + (f"({member})" if member else ""), content.sections.get(member, {})


def read_map(text: str, directory: Path) -> list[Placed]:
    placed, output = [], ""
    opened = functools.cache(functools.partial(open_input, directory))
    # The members of thin archives go by their own paths, so only this list tells them from other objects.
    loaded = text.partition("to satisfy reference by file (symbol)\n\n")[2].partition("\n\n")[0]
    members = {opened(file)[0] for file in re.findall(r"^\S+", loaded, re.M)}
    for indent, name, address, size, file in ROW.findall(text.partition("Linker script and memory map")[2]):
        if not indent:
            output = name
        elif file:
            file, sections = opened(file)
            # GNU ld also lists its own tables as sections of an input.
            if header := Section(name, "PROGBITS", 0, 0, 0, "", 1) if sections is None else sections.get(name):
                is_member = "(" in file or file in members
                placed.append(Placed(file, header, output, int(address, 16), int(size, 16), is_member))
    return placed
