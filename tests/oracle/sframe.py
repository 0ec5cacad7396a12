"""Reads .sframe in all its versions, of which each release of readelf knows only some."""

import struct
from typing import NamedTuple

from tests.oracle.readelf import ElfFile

HEADER = struct.Struct("<HBBBbbBIIIII")
SORTED, FROM_ENTRY = 1, 4
ENTRIES = {1: struct.Struct("<iIIIB"), 2: struct.Struct("<iIIIB3x"), 3: struct.Struct("<qII")}
ATTRIBUTES = struct.Struct("<HB2x")


class Function(NamedTuple):
    address: int
    size: int
    rows: list[tuple[int, str]]  # The offset in the function, and the rest in hexadecimal.


class Table(NamedTuple):
    version: int
    flags: int
    functions: list[Function]


def read_rows(content: bytes, at: int, count: int, info: int) -> list[tuple[int, str]]:
    rows = []
    for _ in range(count):
        rest = at + (1 << (info & 15))
        end = rest + 1 + ((content[rest] >> 1 & 15) << (content[rest] >> 5 & 3))
        rows.append((int.from_bytes(content[at:rest], "little"), content[rest:end].hex()))
        at = end
    return rows


def read_sframe(file: ElfFile) -> Table | None:
    section = next((section for section in file.sections if section.name == ".sframe" and section.size), None)
    if not section:
        return None
    content = file.content[section.offset:section.offset + section.size]
    _, version, flags, _, _, _, extension, count, row_total, _, index, rows = HEADER.unpack_from(content)
    origin, entry = HEADER.size + extension, ENTRIES[version]
    functions = []
    for at in range(origin + index, origin + index + count * entry.size, entry.size):
        start, size, first_row, *details = entry.unpack_from(content, at)
        first_row += origin + rows
        if version == 3:
            details = list(ATTRIBUTES.unpack_from(content, first_row))
            first_row += ATTRIBUTES.size
        address = section.address + start + (at if flags & FROM_ENTRY else 0)
        functions.append(Function(address, size, read_rows(content, first_row, *details)))
    assert row_total == sum(len(function.rows) for function in functions)
    return Table(version, flags, functions)
