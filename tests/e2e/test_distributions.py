"""What the compilers and default flags of distributions, old and new, give a linker."""

import re
import struct

import pytest

from tests.oracle.readelf import ElfFile
from workspace import PRINT_ANSWER, needs

ALONE = {"reference": False, "compare": False}
NO_STACK = "-Wa,--noexecstack"
PACKAGE = '{"type":"rpm","name":"a b"}'


@pytest.mark.parametrize("flags", [
    pytest.param("-z,relro,-z,now,--as-needed,-Bsymbolic-functions,--package-metadata="
                 "%7B%22type%22:%22rpm%22%2C%22name%22:%22a%20b%22%7D", id="Debian"),
    pytest.param("-z,relro,--as-needed,-z,pack-relative-relocs,-z,now,--error-rwx-segments,--error-execstack,"
                 "--build-id=sha1,--no-add-needed,--hash-style=gnu,-z,mark-plt,--package-metadata="
                 "%[lbrace]%[quot]type%22:%22rpm%22%[comma]%22name%22:%22a%[space]b%22%[rbrace]", id="Fedora"),
    pytest.param("-z,noexecstack,-z,relro,-z,now,--no-undefined-version,--fatal-warnings,--build-id=md5,--icf=safe,"
                 "--no-demangle,--pack-dyn-relocs=none,--exclude-libs,libgcc.a,--gc-sections,--no-undefined,"
                 "--no-rosegment,-z,separate-code,--warn-shared-textrel,--apply-dynamic-relocs", id="Android")])
def test_default_flags_patch(ws, flags):
    ws.compile("main.c", PRINT_ANSWER)
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value)
        assert ws.link(f"main.o answer.o '-Wl,{flags}'", mode=mode, prints=str(value), **ALONE).stderr == ""
    assert (PACKAGE in ws.output_of("readelf -n out/app")) == ("package" in flags)


def test_package_note_from_a_script(ws):
    ws.compile("main.c", "int main(void) {}")
    ws.write("note.ld", """
        SECTIONS { .note.package (READONLY) : ALIGN(4) {
            LONG(4) LONG(4) LONG(0xcafe1a7e) LONG(0x4f4446) LONG(0x7d7b) } }
        INSERT AFTER .note.gnu.build-id;""")
    ws.link("main.o -Wl,-dT,note.ld")
    assert "Packaging Metadata: {}" in ws.output_of("readelf -n out/app")


def test_instruction_levels_are_joined_and_follow_edits(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for flags, mode, levels in (("", "full", "baseline, v2"),
                                ("-march=x86-64-v3 -mneeded", "patched", "baseline, v2, v3"),
                                ("", "patched", "baseline, v2")):
        ws.set_answer(1, flags=flags)
        ws.link("main.o answer.o -Wl,-z,x86-64-v4,-z,x86-64-v2", mode=mode)
        assert f"ISA needed: {levels}\n" in ws.output_of("readelf -n out/app").replace("x86-64-", "")
    ws.link("-r main.o -Wl,-z,x86-64-v3", "marked.o")
    report = ws.link("out/marked.o answer.o -Wl,-z,isa-level-report=needed", "reported", **ALONE).stderr
    assert "out/marked.o: x86 ISA needed: x86-64-v3\n" in report


def annotated(name, body):
    """A function in its own section, with the note that annobin would give it."""
    return f"""
        .section .text.{name}, "ax"
        .globl {name}
        {name}: {body}; ret
        1:
        .section .gnu.build.attributes.{name}, "o", @note, .text.{name}
        .balign 4
        .long 8, 16, 0x100
        .asciz "GA$\\0013p1"
        .quad {name}, 1b
        """


def test_build_notes_are_joined_and_go_with_their_code(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("last.s", annotated("last", "nop") + annotated("unused", "nop"), NO_STACK)
    for body, mode, names in (("mov $1, %eax", "full", ["answer"]),
                              ("call last; mov $1, %eax", "patched", ["answer", "last"])):
        ws.compile("answer.s", annotated("answer", body), NO_STACK)
        ws.link("main.o answer.o last.o -Wl,--gc-sections", mode=mode, prints="1")
        notes = [section for section in ElfFile(ws / "out/app").sections if "gnu.build" in section.name
                 and "A" not in section.flags]
        assert [section.name for section in notes] == [".gnu.build.attributes"]
        content = (ws / "out/app").read_bytes()[notes[0].offset:][:notes[0].size]
        assert [start for start, in struct.iter_unpack("<20xQ8x", content)] == [ws.symbols()[name] for name in names]


def link_once(value, has_table):
    """As g++ 3 wrote an inline function and its data."""
    table = '.section .gnu.linkonce.r.answer, "a"\n.long 1b - .' if has_table else ""
    return f"""
        .section .gnu.linkonce.t.answer, "ax"
        .globl answer, number
        answer: 1: mov number(%rip), %eax; ret
        {table}
        .section .gnu.linkonce.d.number, "aw"
        number: .long {value}
        .section .gnu.linkonce.lb.zeros, "awl", @nobits
        .zero 8
        .section .gnu.linkonce.note, ""
        .ascii "copy {value}"
        """


def test_first_link_once_section_wins(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("one.s", link_once(1, has_table=False), NO_STACK)
    ws.compile("two.s", link_once(2, has_table=True), NO_STACK)
    for objects, mode, value in (("one.o two.o", "full", "1"), ("two.o", "patched", "2")):
        ws.link(f"main.o {objects}", mode=mode, prints=value)
        assert re.findall(r"copy (\d)", ws.output_of("readelf -p .gnu.linkonce.note out/app")) == [value]
        assert "linkonce.lb" not in ws.output_of("readelf -SW out/app")
    ws.link("-r one.o two.o", "both.o")
    ws.link("main.o out/both.o two.o", "joined", prints="1")


@pytest.mark.parametrize("compiler, flags", [("gcc", "-fno-use-linker-plugin -fno-lto"),
                                             pytest.param("clang-19", "", marks=needs("clang-19"))])
def test_fat_objects_without_a_plugin_are_machine_code(ws, compiler, flags):
    ws.cc, ws.driver, ws.cflags = compiler, "gcc", "-g -O1 -flto -ffat-lto-objects"
    ws.compile("main.c", PRINT_ANSWER)
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value)
        ws.link(f"{flags} main.o answer.o", mode=mode, prints=str(value))
    assert "lto" not in ws.output_of("readelf -SW out/app")


def test_apx_relocations_are_relaxed_and_patched(ws):
    """Few processors run this code, so the instructions are only read."""
    ws.compile("main.c", "int main(void) {}")
    ws.compile("apx.s", """
        .globl apx
        apx: .byte 0xd5, 0x48, 0x8b, 0x05; .reloc ., R_X86_64_GOTPCREL, value - 4; .long 0
        .byte 0xd5, 0x48, 0x03, 0x0d; .reloc ., R_X86_64_GOTTPOFF, own - 4; .long 0
        """, f"-g0 {NO_STACK}")
    # Debian 12's assemblers have no names for the new types.
    table = next(section for section in ElfFile(ws / "apx.o").sections if section.name == ".rela.text")
    content = bytearray((ws / "apx.o").read_bytes())
    content[table.offset + 8], content[table.offset + 32] = 43, 44
    ws.write("apx.o", bytes(content))
    for before, mode in (("", "full"), ("int more[999] = {1}; __thread int first = 1;", "patched")):
        ws.compile("data.c", f"{before} int value = 1; __thread int own = 1;")
        ws.link("main.o apx.o data.o", mode=mode, **ALONE)
        file, symbols = ElfFile(ws / "out/app"), ws.symbols()
        block = next(segment for segment in file.segments if segment.type == "TLS")
        assert struct.unpack("<4si4si", file.read(symbols["apx"], 16)) == (
            b"\xd5\x48\x8d\x05", symbols["value"] - symbols["apx"] - 8,
            b"\xd5\x18\x81\xc1", symbols["own"] - block.size)


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_load_from_the_got_stays_if_its_symbol_is_too_far(ws, kind):
    ws.cflags = "-g -fPIC"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("huge.c", "char huge[2200000000];")
    ws.compile("far.c", "int far;")
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(f"far += {value}", "extern int far;")
        ws.link(f"{kind} main.o answer.o huge.o far.o", mode=mode, prints=str(value), reference=False)


def test_call_through_the_got_stays_if_its_function_is_too_far(ws):
    ws.compile("main.c", PRINT_ANSWER, "-fPIC -fno-plt")
    ws.compile("far.s", '.section .far, "ax"\n.globl answer\n.type answer, @function\nanswer: mov $5, %eax; ret',
               NO_STACK)
    ws.write("far.ld", "SECTIONS { .far 0x100000000 : { *(.far) } } INSERT AFTER .bss;")
    ws.link("-no-pie main.o far.o -T far.ld", prints="5", reference=False)
