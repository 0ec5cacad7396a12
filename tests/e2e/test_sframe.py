""".sframe, from which profilers and the kernel trace stacks."""

import re

import pytest

from tests.oracle.readelf import ElfFile
from tests.oracle.sframe import FROM_ENTRY, SORTED, read_sframe
from workspace import PRINT_ANSWER, additions

ALONE = {"reference": False, "compare": False}
NO_STACK = "-Wa,--noexecstack"
# Those of `push %rbp; pop %rbp; ret`.
ROWS = [(0, "0308"), (1, "0510f0"), (2, "0308")]


def assemble(ws, name, version, flags=FROM_ENTRY, abi=3, size=3, row_count=3):
    """An object with the function `name`, as the assemblers that write that version make it."""
    entry = f".quad {name} - .\n.long {size}, 0\n.short {row_count}\n.byte 0, 0, 0" if version == 3 \
        else f".long {name} - ., {size}, 0, {row_count}, 0"
    return ws.compile(f"{name}.s", f"""
        .globl {name}; .type {name}, @function; .size {name}, 3
        {name}: push %rbp; pop %rbp; ret
        .section .sframe, "a", @{"0x6ffffff4" if flags else "progbits"}
        .short 0xdee2; .byte {version}, {flags}, {abi}, 0, -8, 0
        .long 1, 3, {15 if version == 3 else 10}, 0, {16 if version == 3 else 20}
        {entry}
        .byte 0, 3, 8, 1, 5, 16, -16, 2, 3, 8""", NO_STACK)


def traced(ws, output="out/app"):
    """The rows of each function, by name. Every entry must be a function or a part of the PLT."""
    file = ElfFile(ws / output)
    table = read_sframe(file)
    assert table.flags & SORTED and table.functions == sorted(table.functions)
    names = {(symbol.value, symbol.size): symbol.name for symbol in file.symbols if symbol.type == "FUNC"}
    for section in file.sections:
        if section.name == ".plt":
            names[section.address, 16], names[section.address + 16, section.size - 16] = "PLT header", "PLT"
        elif section.name == ".plt.sec":
            names[section.address, section.size] = "PLT calls"
    return {names[address, size]: rows for address, size, rows in table.functions}


@pytest.fixture
def sf(ws):
    ws.cflags = "-g -Wa,--gsframe"
    ws.compile("main.c", PRINT_ANSWER)
    return ws


def test_table_follows_edits(sf):
    sf.set_answer(1)
    sf.compile("last.c", 'void last(void) {} __attribute__((section("own"))) void apart(void) {}')
    sf.link("answer.o main.o last.o", mode="full", prints="1")
    usual = {"PLT header", "PLT", "main", "answer", "last", "apart"}
    assert set(traced(sf)) == usual
    before = '__attribute__((section("own"))) int before(void) { return 2; }'
    for expression, declarations, prints, more in (
            ("before()", before, "2", {"before"}),
            (additions(60), "", "60", set()),  # It moves behind the others, and its rows get wider offsets.
            ('atoi("4")', "int atoi(const char *);", "4", set())):
        sf.set_answer(expression, declarations)
        sf.relink(prints=prints)
        assert set(traced(sf)) == usual | more
    sf.link("answer.o main.o", mode="patched", prints="4")
    assert set(traced(sf)) == usual - {"last", "apart"}
    listed = sf.run("readelf --sframe out/app")
    assert listed.stderr == "" and f"pc = {sf.symbols()['answer']:#x}," in listed.stdout


def test_aarch64_table_follows_an_edit(arm):
    arm.compile("main.c", PRINT_ANSWER, "-Wa,--gsframe")
    for count, mode in ((1, "full"), (40, "patched")):
        arm.set_answer(additions(count), flags="-Wa,--gsframe")
        arm.link("answer.o main.o", mode=mode, prints=str(count))
        assert set(traced(arm)) == {"main", "answer"}


def test_only_live_functions_are_listed(sf):
    sf.cflags += " -ffunction-sections"
    shared = "inline int shared() { return 1; }"
    sf.compile("other.cc", f"{shared} int other() {{ return shared(); }} void unused() {{}}")
    for expression, mode, more in (("shared()", "full", set()), ("other()", "patched", {"_Z5otherv"})):
        sf.compile("answer.cc", f'{shared} int other(); extern "C" int answer() {{ return {expression}; }}')
        sf.link("main.o answer.o other.o -Wl,--gc-sections", mode=mode, prints="1")
        assert set(traced(sf)) == {"PLT header", "PLT", "main", "answer", "_Z6sharedv"} | more


@pytest.mark.parametrize("flags", ["", "-Wl,-z,ibtplt"])
def test_plt_rows_change_behind_each_push(sf, flags):
    sf.set_answer(1)
    sf.link(f"main.o answer.o {flags}", prints="1", compare=not flags)  # GNU ld 2.40 misplaces .plt.sec's.
    code = sf.output_of("objdump -d -j .plt out/app")
    header, entry = (int(behind, 16) % 16 for behind in re.findall(r"push.*\n +(\w+):", code)[:2])
    rows = traced(sf)
    assert rows["PLT header"] == [(0, "0310"), (header, "0318")] and rows["PLT"] == [(0, "0308"), (entry, "0310")]
    assert rows.get("PLT calls") == ([(0, "0308")] if flags else None)


def test_table_has_the_newest_version_of_its_inputs(sf):
    sf.set_answer(1)
    sf.link("main.o answer.o", mode="full")
    first = traced(sf)
    objects = []
    for name, version, flags in (("two", 2, 0), ("later", 2, FROM_ENTRY), ("three", 3, FROM_ENTRY)):
        objects.append(assemble(sf, name, version, flags))
        sf.link(f"main.o answer.o {' '.join(objects)}", mode="patched", prints="1", **ALONE)
        assert read_sframe(ElfFile(sf / "out/app"))[:2] == (version, flags | SORTED)
        assert traced(sf) == first | {name[:-2]: ROWS for name in objects}
    sf.link("main.o answer.o", mode="patched")
    assert traced(sf) == first


def test_table_can_go_and_come_back(ws):
    ws.compile("main.c", "int main(void) {}")
    assemble(ws, "three", 3)
    for objects, mode in (("three.o", "full"), ("", "patched"), ("three.o", "patched")):
        ws.link(f"main.o {objects}", mode=mode, **ALONE)
        assert ("GNU_SFRAME" in ws.output_of("readelf -l out/app")) == bool(objects)
    assert traced(ws)["three"] == ROWS


@pytest.mark.parametrize("version", [1, 3])
def test_partial_link_joins_the_tables(sf, version):
    sf.compile("a.cc", "inline int shared() { return 1; } int a() { return shared(); }")
    sf.compile("b.cc", 'inline int shared() { return 1; } extern "C" int answer() { return shared(); }')
    objects = "main.o a.o b.o " + (assemble(sf, "three", 3) if version == 3 else "")
    sf.link(objects, "direct", **ALONE)
    sf.link(f"-r {objects}", "both.o", **ALONE)
    sf.link("out/both.o", prints="1", reference=version == 1, compare=version == 1)
    assert traced(sf) == traced(sf, "out/direct")


def test_table_is_left_out_on_request(sf):
    sf.set_answer(1)
    sf.write("discard.ld", "SECTIONS { /DISCARD/ : { *(.sframe) } } INSERT AFTER .text;")
    for flags in ("--discard-sframe", "-T,discard.ld"):
        sf.link(f"main.o answer.o -Wl,{flags}", prints="1", **ALONE)
        assert "sframe" not in sf.output_of("readelf -lS out/app").lower()


def test_table_that_cannot_be_used_is_left_out_with_a_warning(sf):
    sf.set_answer(1)
    objects = [assemble(sf, "future", 9), assemble(sf, "foreign", 3, abi=4)]
    warnings = sf.link(f"main.o answer.o {' '.join(objects)}", prints="1", **ALONE).stderr
    assert all(f"{name}: .sframe is left out" in warnings for name in objects)
    assert set(traced(sf)) == {"PLT header", "PLT", "main", "answer"}


@pytest.mark.parametrize("damage, message", [({"row_count": 4}, "is truncated or damaged"),
                                             ({"size": 4}, "describes a function outside section .text")])
def test_damaged_table_is_refused(ws, damage, message):
    assert f"bad.o: .sframe {message}" in ws.run(f"bin/ld {assemble(ws, 'bad', 3, **damage)}", status=1).stderr
