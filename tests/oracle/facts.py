"""What two links of the same inputs must have in common. A fact's key is its kind and what it is about."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from tests.oracle.link_map import Placed
from tests.oracle.output import Output, Target, offset_from, unversioned
from tests.oracle.readelf import Symbol
from tests.oracle.sframe import read_sframe

Fact = tuple[tuple[str, str], Any]
NAMED_TAGS = ("NEEDED", "SONAME", "RPATH", "RUNPATH", "AUXILIARY", "FILTER")
PRESENT_TAGS = ("TEXTREL", "HASH", "GNU_HASH", "PREINIT_ARRAY", "INIT_ARRAY", "FINI_ARRAY", "AARCH64_BTI_PLT",
                "AARCH64_PAC_PLT", "AARCH64_VARIANT_PCS")
FRAME_INDEX_FORMAT = bytes.fromhex("011b033b")  # The version, and the encodings that both linkers use.


class Entry(NamedTuple):
    type: str
    binding: str
    visibility: str
    size: int
    target: Target | str


def header_facts(output: Output) -> Iterator[Fact]:
    file = output.file
    yield ("header", "type"), (file.type, file.header["Machine"])
    if entry := int(file.header["Entry point address"], 16):
        yield ("header", "entry point"), output.target_at(entry)
    yield ("header", "interpreter"), re.findall(r"interpreter: (.*)\]", file.part("Program Headers:"))
    for segment in file.segments:
        if segment.type == "GNU_STACK":
            yield ("header", "stack"), (segment.permissions, segment.size)
        elif segment.type == "GNU_PROPERTY":
            yield ("header", segment.type), True


def dynamic_facts(output: Output) -> Iterator[Fact]:
    for tag in NAMED_TAGS:
        if names := [value.partition("[")[2][:-1] for other, value in output.file.dynamic if other == tag]:
            yield ("dynamic entry", tag), names
    for tag, value in output.file.dynamic:
        if tag in ("INIT", "FINI"):
            yield ("dynamic entry", tag), output.target_at(int(value, 16))
        elif tag in ("FLAGS", "FLAGS_1"):
            yield from ((("dynamic flag", flag), True) for flag in value.replace("Flags:", "").split())
        elif tag in ("SYMBOLIC", "BIND_NOW"):  # The older spelling of a flag.
            yield ("dynamic flag", tag), True
        elif tag in PRESENT_TAGS:
            yield ("dynamic entry", tag), True


def version_facts(output: Output) -> Iterator[Fact]:
    for library in output.file.part("Version needs").split("File: ")[1:]:
        for name, flags in re.findall(r"Name: (\S+) +Flags: (\w+)", library):
            yield ("version need", f"{name} of {library.split()[0]}"), flags
    for definition in output.file.part("Version definition").split("Rev: ")[1:]:
        name, *parents = re.findall(r"(?:Name|Parent \d+): (.*)", definition)
        yield ("version definition", name), sorted(parents)


def target_of_symbol(output: Output, symbol: Symbol) -> Target | str:
    if symbol.section == "UND":
        return "imported, with its PLT entry for an address" if symbol.value else "imported"
    if not symbol.section.isdigit():
        return f"{symbol.section} {symbol.value:#x}"
    is_thread_local = symbol.type == "TLS"
    address = symbol.value
    if is_thread_local:
        address += next(segment.address for segment in output.file.segments if segment.type == "TLS")
        part = next((part for part in output.thread_locals if 0 <= address - part.address < part.size), None)
    else:
        part = output.part_at(address)
    # A symbol without a size may mark the end of anything.
    if part and (symbol.size or part.address != address):
        return offset_from(part.name, address - part.address)
    if not symbol.size:
        return Target(("a marker", *([part.name] if part else [])))
    return "outside the input sections"


def entry_of(output: Output, symbol: Symbol) -> Entry:
    return Entry(symbol.type, symbol.binding, symbol.visibility, symbol.size, target_of_symbol(output, symbol))


def symbol_facts(output: Output) -> Iterator[Fact]:
    for symbol in output.file.dynamic_symbols:
        if symbol.type != "SECTION":
            yield ("dynamic symbol", symbol.name), entry_of(output, symbol)
    # .symtab tells which definition won where nothing is exported.
    definitions = defaultdict(set)
    for symbol in output.file.symbols:
        if symbol.size and symbol.section.isdigit() and "A" in output.file.sections[int(symbol.section)].flags:
            target = target_of_symbol(output, symbol)
            definitions[unversioned(symbol.name)].add((target, 0 if target.startswith("some member") else symbol.size))
    yield from ((("definition", name), sorted(places)) for name, places in definitions.items())


def protection_of(output: Output, part: Placed) -> str:
    section = output.sections.get(part.output)
    if not section or "A" not in section.flags:
        return "not loaded"
    if "T" in section.flags:
        return "thread-local"
    segments = [output.file.segment_at(address) for address in (part.address, part.address + part.size - 1)]
    if not all(segments):
        return "in no segment"
    return segments[0].permissions + (" until relocated" if output.file.segment_at(part.address, "GNU_RELRO") else "")


def section_facts(output: Output) -> Iterator[Fact]:
    survivors = defaultdict(list)
    in_order = defaultdict(list)
    for part in sorted(output.parts, key=lambda part: part.address):
        is_aligned = "A" not in part.header.flags or part.address % max(part.header.alignment, 1) == 0
        survivors[part.name].append((0 if part.is_members_copy else part.size, protection_of(output, part),
                                     "aligned" if is_aligned else "misaligned"))
        # Members come in the order of the archive here, and in that of their loading there. SHF_LINK_ORDER sections
        # follow the addresses of others.
        if re.fullmatch(r"\w+|\.(pre)?(init|fini)(_array)?|\.[cd]tors", part.output) and not part.is_member \
                and "L" not in part.header.flags:
            in_order[part.output].append(part.name)
    yield from ((("input section", name), sorted(found)) for name, found in survivors.items())
    yield from ((("order", name), parts) for name, parts in in_order.items())
    if table := output.sections.get(".dynamic"):
        last = output.sections.get(".got", table)
        yield ("RELRO", "the loader's tables"), [bool(output.file.segment_at(address, "GNU_RELRO")) for address in (
            table.address, last.address + last.size - 1 if last.size else table.address)]


def note_facts(output: Output) -> Iterator[Fact]:
    notes = defaultdict(list)
    for text in output.file.parts("Displaying notes"):
        section = output.sections.get(text.partition("found in: ")[2].partition("\n")[0])
        is_loaded = not section or "A" in section.flags
        for owner, kind, description in re.findall(r"^  (\S.*?) +0x\w+\t(.*?)\t(.*(?:\n {4}.*)*)", text, re.M):
            if "BUILD_ID" in kind:
                description = f"{len(description.split()[-1]) // 2} bytes"
            elif owner == "stapsdt" or not is_loaded:  # These hold addresses.
                description = re.sub(r"0x\w+|description data: .*", "", description)
            notes[f"{owner} {kind}"].append(" ".join(description.split()))
    yield from ((("note", name), sorted(set(found) if "BUILD_ID" in name else found)) for name, found in notes.items())


def table_relocation_facts(output: Output) -> Iterator[Fact]:
    """The relocations of the GOT and of copies. How many entries lead to one target is the linker's choice."""
    for relocation in output.file.relocations:
        addend = output.file.word_at(relocation.address) if relocation.addend is None else relocation.addend
        is_filler = relocation.type == "RELATIVE" and not addend
        if relocation.type == "IRELATIVE":  # GNU ld stores some results straight into the program's data.
            yield ("GOT entry", repr(output.target_of(relocation))), output.target_of(relocation)
        elif relocation.type != "NONE" and not is_filler and not output.part_at(relocation.address):
            if relocation.type == "COPY":
                names = (unversioned(symbol.name) for symbol in output.file.dynamic_symbols
                         if symbol.value == relocation.address and symbol.size)
                yield ("copy", min(names)), True
            elif output.section_at(relocation.address).startswith(".got"):
                target = output.target_of(relocation)
                yield ("GOT entry", repr(target)), target


def relocated_words(output: Output) -> set[tuple[str, int]]:
    return {(part.name, address - part.address) for address in output.relocations if (part := output.part_at(address))}


def word_facts(output: Output, words: set[tuple[str, int]]) -> Iterator[Fact]:
    """`words` are those that either output relocates when it is loaded."""
    starts = defaultdict(list)
    for part in output.in_memory:
        starts[part.name].append(part)
    for name, offset in words:
        targets = [output.word_at(part.address + offset) for part in starts[name] if offset < part.size]
        if targets:
            yield ("relocated word", offset_from(name, offset)), Target(sum((one.names for one in targets), ()))


def interposition_facts(output: Output) -> Iterator[Fact]:
    """A pointer that leads to a library's own export may do so for good, or until another module defines the name."""
    exports = {symbol.name for symbol in output.file.dynamic_symbols
               if symbol.section != "UND" and symbol.visibility.startswith("DEFAULT") and not output.is_executable}
    for address, relocation in output.relocations.items():
        if relocation.symbol in exports and (part := output.part_at(address)):
            yield ("interposable word", offset_from(part.name, address - part.address)), True


def unwind_facts(output: Output) -> Iterator[Fact]:
    """Unwinders search .eh_frame_hdr by halves, and debuggers walk .eh_frame up to the first length of zero."""
    index, frames = output.sections.get(".eh_frame_hdr"), output.sections.get(".eh_frame")
    if not index or not frames or output.file.read(index.address, 4) != FRAME_INDEX_FORMAT:
        return
    count, = struct.unpack("<I", output.file.read(index.address + 8, 4))
    entries = list(struct.iter_unpack("<ii", output.file.read(index.address + 12, 8 * count)))
    unreached = {index.address + record for _, record in entries}
    at = frames.address
    while at < frames.address + frames.size and (length := int.from_bytes(output.file.read(at, 4), "little")):
        unreached.discard(at)
        at += 4 + length
    if any(before[0] > after[0] for before, after in zip(entries, entries[1:])):
        yield ("unwind table", index.name), "entries out of order"
    if unreached:
        yield ("unwind table", frames.name), "records that a walk does not reach"


def sframe_facts(output: Output) -> Iterator[Fact]:
    """The PLT's entries are left out, since its parts are the linker's choice."""
    if not (table := read_sframe(output.file)):
        return
    addresses = [function.address for function in table.functions]
    is_found = bool(output.file.segment_at(output.sections[".sframe"].address, "GNU_SFRAME"))
    yield ("stack trace table", "header"), (table.version, table.flags, addresses == sorted(addresses), is_found)
    functions = defaultdict(list)
    for address, size, rows in table.functions:
        if size and not output.section_at(address).startswith(".plt"):
            part = output.part_at(address)
            functions[offset_from(part.name, address - part.address) if part else "elsewhere"].append((size, rows))
    yield from ((("stack trace rows", name), sorted(found)) for name, found in functions.items())


def object_facts(output: Output) -> Iterator[Fact]:
    """For the output of -r, which has no addresses."""
    for section in output.file.sections:
        if section.size and section.type not in ("RELA", "REL", "STRTAB", "SYMTAB", "GROUP"):
            yield ("section", re.sub(r"(\.gnu\.lto_.*)\.\w+", r"\1", section.name)), set(section.flags) & set("WAXTE")
    for symbol in output.file.symbols:
        if symbol.binding != "LOCAL":
            section = output.file.sections[int(symbol.section)].name if symbol.section.isdigit() else symbol.section
            yield ("symbol", symbol.name), Entry(symbol.type, symbol.binding, symbol.visibility, symbol.size, section)


def facts_of(output: Output, other: Output) -> dict[tuple[str, str], Any]:
    if output.file.type == "REL":
        return dict([*object_facts(output), *note_facts(output)])
    return dict([*header_facts(output), *dynamic_facts(output), *version_facts(output), *symbol_facts(output),
                 *section_facts(output), *note_facts(output), *table_relocation_facts(output),
                 *interposition_facts(output), *unwind_facts(output), *sframe_facts(output),
                 *word_facts(output, relocated_words(output) | relocated_words(other))])
