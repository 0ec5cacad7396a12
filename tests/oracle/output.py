"""A linker's output, with names for its addresses that do not depend on the layout."""

import re
import struct
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.oracle.link_map import COMPILED, Placed, read_map
from tests.oracle.readelf import ElfFile, Relocation

# Input sections that a linker takes apart, or replaces with its own.
REBUILT = re.compile(r"\.eh_frame|\.sframe|\.note\.gnu\.property|\.rela?\..*|\.group")
# These mark where code or data begins, and so tell no two places apart.
MAPPING_SYMBOL = re.compile(r"\$[xd](\..*)?")
# How far outside its section a pointer may lead, as `array - 1` does.
REACH = 64
PLT_ENTRY_SIZE = 16
AARCH64_LANDING_PAD = bytes.fromhex("5f2403d5")


@dataclass(frozen=True, eq=False)
class Target:
    """What an address or a relocated word stands for. One section's end may be another's start, so it has several
    names, and two targets agree if they share one."""
    names: tuple[str, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and not set(self.names).isdisjoint(other.names)

    def __repr__(self) -> str:
        return self.names[0]


def offset_from(name: str, offset: int) -> str:
    return f"{name}{offset:+#x}" if offset else name


def unversioned(name: str) -> str:
    return name.partition("@")[0]


class Output:
    def __init__(self, path: Path, link_map: Path, directory: Path, is_collected: bool = False) -> None:
        self.file = ElfFile(path)
        self.is_aarch64 = self.file.header["Machine"] == "AArch64"
        self.is_collected = is_collected  # By --gc-sections.
        self.is_executable = self.file.type == "EXEC" or any("PIE" in value for _, value in self.file.dynamic)
        placed = read_map(link_map.read_text(errors="replace"), directory)
        self.is_compiled_at_link_time = any(part.file == COMPILED for part in placed)
        self.parts = [part for part in placed if part.size and "M" not in part.header.flags and part.file != COMPILED
                      and not REBUILT.fullmatch(part.header.name)]
        self.sections = {section.name: section for section in self.file.sections}
        # .tbss has addresses, but shares them with what follows it.
        self.in_memory = sorted((part for part in self.parts if "A" in part.header.flags and not self.is_tbss(part)),
                                key=lambda part: part.address)
        self.thread_locals = [part for part in self.parts if "T" in part.header.flags]
        self._starts = [part.address for part in self.in_memory]
        self.relocations = {relocation.address: relocation for relocation in self.file.relocations}
        self._symbols = sorted((symbol.value, symbol.size, unversioned(symbol.name))
                               for symbol in self.file.symbols + self.file.dynamic_symbols
                               if symbol.section != "UND" and symbol.type not in ("TLS", "FILE", "SECTION")
                               and not MAPPING_SYMBOL.fullmatch(symbol.name))
        self._thread_locals: dict[int, list[str]] = defaultdict(list)
        for symbol in self.file.symbols:
            if symbol.type == "TLS" and symbol.section != "UND" and not MAPPING_SYMBOL.fullmatch(symbol.name):
                self._thread_locals[symbol.value].append(symbol.name)

    @staticmethod
    def is_tbss(part: Placed) -> bool:
        return "T" in part.header.flags and part.header.type == "NOBITS"

    def part_at(self, address: int) -> Placed | None:
        index = bisect_right(self._starts, address) - 1
        return self.in_memory[index] if index >= 0 and address < self._starts[index] + self.in_memory[index].size \
            else None

    def section_at(self, address: int) -> str:
        return next((section.name for section in self.file.sections if "A" in section.flags and "T" not in section.flags
                     and section.address <= address < section.address + section.size), "")

    def symbols_at(self, address: int) -> list[str]:
        """Those that begin there, and the one before it if that covers or ends at the address."""
        end = bisect_left(self._symbols, (address + 1,))
        first = bisect_left(self._symbols, self._symbols[max(bisect_left(self._symbols, (address,)) - 1, 0)][:1]) \
            if self._symbols else 0
        return [offset_from(name, address - value) for value, size, name in self._symbols[first:end]
                if address <= value + size]

    def target_at(self, address: int) -> Target:
        if address == 0 and self.file.type == "EXEC":
            return Target(("the constant 0x0",))
        part = self.part_at(address)
        names = [offset_from(part.name, address - part.address)] if part else []
        if not part and (called := self.called_through_plt(address)):
            return called
        nearby = self.in_memory[max(bisect_left(self._starts, address - REACH) - 1, 0):
                                bisect_right(self._starts, address + REACH)]
        names += self.symbols_at(address)
        if not part:
            text = self.file.read(address, REACH).partition(b"\0")[0]
            names.append(f"the merged piece {text!r}" if self.section_at(address) else f"the constant {address:#x}")
        names += [offset_from(other.name, address - other.address) for other in nearby]
        names += [f"{edge} of {section.name}" for section in self.file.sections if not part or part.address == address
                  for edge, at in (("start", section.address), ("end", section.address + section.size))
                  if at == address and "A" in section.flags]
        return Target(tuple(names))

    def called_through_plt(self, address: int) -> Target | None:
        if not self.section_at(address).startswith((".plt", ".iplt")):
            return None
        slot = self._aarch64_slot_of(address) if self.is_aarch64 else self._x86_slot_of(address)
        return self.target_of(self.relocations[slot]) if slot in self.relocations else None

    def _aarch64_slot_of(self, entry: int) -> int | None:
        entry += 4 * (self.file.read(entry, 4) == AARCH64_LANDING_PAD)
        adrp, load = struct.unpack("<II", self.file.read(entry, 8))
        if adrp & 0x9f00001f != 0x90000010:
            return None
        pages = (adrp >> 5 & 0x7ffff) << 2 | adrp >> 29 & 3
        return ((entry >> 12) + pages - (pages >> 20 << 21) << 12) + 8 * (load >> 10 & 0xfff)

    def _x86_slot_of(self, address: int) -> int | None:
        jump = re.search(rb"\xff([\x25\xa3\xa1])(....)", self.file.read(address, PLT_ENTRY_SIZE), re.S)
        if not jump:
            return None
        slot = int.from_bytes(jump[2], "little", signed=True)
        if self.file.word_size == 8:
            slot += address + jump.end()
        elif jump[1] == b"\xa3":  # From %ebx.
            slot += self.sections.get(".got.plt", self.sections.get(".got")).address
        elif jump[1] == b"\xa1":  # From the address that a call has just pushed.
            slot += address + jump.start() - 1
        return slot

    def target_of(self, relocation: Relocation) -> Target:
        kind, addend = relocation.type, relocation.addend
        if addend is None:
            is_second = kind == "TLS_DESC"
            has_none = kind in ("JUMP_SLOT", "GLOB_DAT", "COPY", "TLS_DTPMOD32")
            addend = 0 if has_none else self.file.word_at(relocation.address + is_second * self.file.word_size)
        if kind == "RELATIVE":
            return self.target_at(addend)
        if kind == "IRELATIVE":
            return Target(tuple(f"the result of {name}" for name in self.target_at(addend).names))
        what = "" if kind in ("JUMP_SLOT", "GLOB_DAT", "64", "32", "ABS64") else f"{kind} of "
        if relocation.symbol:
            return Target((what + offset_from(unversioned(relocation.symbol), addend),))
        offset = -addend % (1 << 32) if kind == "TLS_TPOFF32" else addend
        own = [] if "DTPMOD" in kind else self._thread_locals[offset]
        return Target(tuple(f"{what}the output's own {name}" for name in own or ["thread-locals"]))

    def word_at(self, address: int) -> Target:
        """What the running program finds in a pointer."""
        if address in self.relocations:
            return self.target_of(self.relocations[address])
        value = self.file.word_at(address)
        return self.target_at(value) if self.file.type == "EXEC" else Target((f"the constant {value:#x}",))
