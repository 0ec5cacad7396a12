"""ELF files as GNU readelf describes them. Nothing here shares code with the linker."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Section(NamedTuple):
    name: str
    type: str
    address: int
    offset: int
    size: int
    flags: str
    alignment: int


class Segment(NamedTuple):
    type: str
    offset: int
    address: int
    file_size: int
    size: int
    permissions: str

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.size


class Symbol(NamedTuple):
    value: int
    size: int
    type: str
    binding: str
    visibility: str  # And the target's marks, as in "DEFAULT [VARIANT_PCS]".
    section: str  # A number, UND, ABS or COM.
    name: str  # With its version.


class Relocation(NamedTuple):
    address: int
    type: str  # Without the machine's prefix.
    symbol: str
    addend: int | None  # None where it is kept in the relocated word.


SECTION = re.compile(r"^  \[ *\d+\] (.*?) +(\S+|SYMTAB SECTION INDICES) +([0-9a-f]{8,}) ([0-9a-f]+) ([0-9a-f]+) "
                     r"[0-9a-f]+ +([A-Za-z]*) +\d+ +\d+ +(\d+)$", re.M)
SEGMENT = re.compile(r"^  (\S+) +0x(\w+) 0x(\w+) 0x\w+ 0x(\w+) 0x(\w+) ([RWE ]{3}) ", re.M)
SYMBOL = re.compile(r"^ *\d+: (\w+) +(\w+) (<.*?>: \d+|\w+) +(<.*?>: \d+|\w+) +(\w+(?: \[\w+\])?) +(\w+) ?(.*?)"
                    r"(?: \(\d+\))?$", re.M)
# In place of an IFUNC's value stands "NAME()".
RELOCATION = re.compile(r"^(\w+) +\w+ R_(?:X86_64|386|AARCH64)_(\w+) *(?:(?:\w{8,}|\S+\(\)) +(\S+))?"
                        r" *(?:([+-]?) ?(\w+))? *$", re.M)
# readelf names these only in a file that is marked as using GNU extensions.
EXTENSIONS = {"type": {"<OS specific>: 10": "IFUNC"}, "binding": {"<OS specific>: 10": "UNIQUE"}}


def readelf(*arguments: str | Path) -> str:
    return subprocess.run(["readelf", "--wide", *arguments], capture_output=True, text=True, errors="replace",
                          env={**os.environ, "LC_ALL": "C"}).stdout


def sections_in(text: str) -> list[Section]:
    return [Section(name, kind, int(address, 16), int(offset, 16), int(size, 16), flags, int(alignment))
            for name, kind, address, offset, size, flags, alignment in SECTION.findall(text)]


def symbols_in(text: str) -> list[Symbol]:
    return [Symbol(int(value, 16), int(size, 0), EXTENSIONS["type"].get(kind, kind),
                   EXTENSIONS["binding"].get(binding, binding), visibility, section, name)
            for value, size, kind, binding, visibility, section, name in SYMBOL.findall(text) if name]


def relocations_in(text: str) -> list[Relocation]:
    if ".relr." in text.partition("\n")[0]:
        return [Relocation(int(address, 16), "RELATIVE", "", None)
                for address in re.findall(r"^(?:\d+: +\w+ | {20,})?([0-9a-f]{8,})\b", text, re.M)]
    return [Relocation(int(address, 16), kind, symbol, int(sign + addend, 16) if addend else None)
            for address, kind, symbol, sign, addend in RELOCATION.findall(text)]


class ElfFile:
    def __init__(self, path: Path) -> None:
        self.content = path.read_bytes()
        self._paragraphs = readelf("-hlSdrVns", path).split("\n\n")
        self.header = dict(re.findall(r"^  ([\w/ ]+): +(.*)", self._paragraphs[0], re.M))
        self.type = self.header["Type"].split()[0]
        self.word_size = 8 if self.header["Class"] == "ELF64" else 4
        self.sections = sections_in(self.part("Section Headers:"))
        self.segments = [Segment(kind, *(int(number, 16) for number in numbers), permissions.replace(" ", ""))
                         for kind, *numbers, permissions in SEGMENT.findall(self.part("Program Headers:"))]
        self.dynamic = re.findall(r"^ 0x\w+ \((\w+)\) +(.*)", self.part("Dynamic section"), re.M)
        self.dynamic_symbols = symbols_in(self.part("Symbol table '.dynsym'"))
        self.symbols = symbols_in(self.part("Symbol table '.symtab'"))
        # Those that --emit-relocs keeps are not loaded, and differ with each linker's relaxations.
        unloaded = {section.name for section in self.sections if "A" not in section.flags}
        self.relocations = [relocation for table in self.parts("Relocation section")
                            if self.type == "REL" or table.split("'")[1] not in unloaded
                            for relocation in relocations_in(table)]

    def parts(self, title: str) -> list[str]:
        return [text for text in self._paragraphs if text.startswith(title)]

    def part(self, title: str) -> str:
        return "\n".join(self.parts(title))

    def segment_at(self, address: int, kind: str = "LOAD") -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind and segment.holds(address)), None)

    def read(self, address: int, size: int) -> bytes:
        """What the loader puts at an address."""
        if not (segment := self.segment_at(address)):
            return b""
        start = address - segment.address
        stored = self.content[segment.offset + start:segment.offset + min(start + size, segment.file_size)]
        return stored.ljust(size, b"\0")

    def word_at(self, address: int) -> int:
        return int.from_bytes(self.read(address, self.word_size), "little")


@dataclass(frozen=True)
class InputFile:
    is_thin_archive: bool
    sections: dict[str, dict[str, Section]]  # By member, which is "" for an object, and by name.


def read_input(path: Path) -> InputFile | None:
    """None if the file is gone, as those are that a compiler makes during link-time optimisation."""
    if not path.is_file():
        return None
    status = path.stat()
    return _read_input(path, status.st_ino, status.st_size, status.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _read_input(path: Path, *_stamp: int) -> InputFile:
    with path.open("rb") as file:
        if file.read(8) == b"!<thin>\n":
            return InputFile(True, {})
    pieces = ["", *re.split(r"^File: .*?\((.*)\)$", readelf("-S", path), flags=re.M)]
    sections: dict[str, dict[str, Section]] = {}
    for member, text in zip(pieces[::2], pieces[1::2]):
        sections.setdefault(member, {}).update((section.name, section) for section in sections_in(text))
    return InputFile(False, sections)
