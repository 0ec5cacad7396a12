"""Patches after a header was edited: many objects change at once, and most of their bytes are shared debug strings."""

import random
import re
import shutil

import pytest

from workspace import needs

COUNT = 10
NAMES = [f"part{n}" for n in range(COUNT)]
OBJECTS = " ".join(f"{name}.o" for name in NAMES)
# The section is left out of the output. It only makes the object count as large.
BALLAST = '__asm__(".pushsection ballast, \\"e\\"; .skip 1500000; .popsection");'


def source_of(number, version):
    fields = "".join(f"int a_field_with_a_rather_long_name_that_every_file_has_{n};" for n in range(1000 + version))
    functions = "".join(f"int f{number}_{n}(int x) {{ int y = x * {n + 2}; return other(y) + other(x) + y; }}\n"
                        for n in range((number * 7 + version * 11) % 23 + 1))
    return f"""{BALLAST} struct header {{ {fields} }} shared{number}; int other(int);
        __thread int own{number} = {version}; {functions}
        int part{number}(void) {{ return own{number} + *(int *)&shared{number}; }}"""


def prepare(ws, flags):
    for number, name in enumerate(NAMES):
        for version in range(3):
            ws.compile(f"{name}_{version}.c", source_of(number, version), flags)
    calls = "".join(f'int {name}(void); printf("%d", {name}());' for name in NAMES)
    ws.compile("main.c", f"int printf(const char *, ...); int other(int x) {{ return x; }} int main() {{ {calls} }}")


def install(ws, versions):
    for name, version in zip(NAMES, versions):
        shutil.copy(ws / f"{name}_{version}.o", ws / f"{name}.o")
    return "".join(map(str, versions))


def section_size(ws, name, path="out/app"):
    return int(re.search(rf" {name} +\w+ +\w+ \w+ (\w+)", ws.output_of(f"readelf -SW {path}"))[1], 16)


@pytest.mark.parametrize("compiler, flags, link_flags", [
    ("gcc", "-O2", ""), pytest.param("clang", "-O1 -ffunction-sections", "-Wl,--gc-sections", marks=needs("clang"))])
def test_header_edits_are_patched_alike_by_any_number_of_threads(ws, compiler, flags, link_flags):
    ws.cc = compiler
    prepare(ws, flags)
    dice, versions = random.Random(1), [0] * COUNT
    for step, count in enumerate([0, 4, 10, 1, 6, 3, 10, 5]):
        for number in dice.sample(range(COUNT), count):
            versions[number] = (versions[number] + dice.choice([1, 2])) % 3
        printed, mode = install(ws, versions), "patched" if step else "full"
        for output, threads in (("app", 4), ("alone", 1)):
            ws.link(f"main.o {OBJECTS} {link_flags} -Wl,--threads={threads}", output, mode=mode, prints=printed,
                    reference=False, compare=threads == 4 and step % 3 == 1)
        assert (ws / "out/app").read_bytes() == (ws / "out/alone").read_bytes()
    ws.link(f"main.o {OBJECTS} {link_flags} -Wl,--no-incremental", "compact", reference=False, compare=False)
    assert section_size(ws, ".debug_info") < 1.6 * section_size(ws, ".debug_info", "out/compact")
    assert section_size(ws, ".debug_str") < 3 * section_size(ws, ".debug_str", "out/compact")
    assert ws.run("readelf --debug-dump=info,line,aranges,Ranges out/app").stderr == ""
    described = ws.output_of("gdb -batch -ex 'ptype shared3' -ex 'info line part7' out/app")
    assert described.count("every_file_has") == 1000 + versions[3] and f"part7_{versions[7]}.c" in described


def test_patches_compact_the_filler_that_removed_objects_leave(ws):
    prepare(ws, "")
    install(ws, [0] * COUNT)
    for value in range(8):
        ws.compile("start.c", f"int other(int x) {{ return x; }} int main() {{ return {value} * other(0); }}")
        objects = OBJECTS if value == 0 else "part0.o part4.o part9.o"
        ws.link(f"start.o {objects}", mode="patched" if value else "full", prints="", reference=False)
    ws.link(f"start.o {objects} -Wl,--no-incremental", "compact", reference=False, compare=False)
    assert section_size(ws, ".debug_info") < 1.4 * section_size(ws, ".debug_info", "out/compact")
    assert section_size(ws, ".debug_str") < 1.2 * section_size(ws, ".debug_str", "out/compact")
