"""What the builds of kernels and C libraries ask of a linker, besides scripts and -r."""

import re

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER

PROGRAM = """
    extern "C" int printf(const char *, ...); thread_local int own = 1; int order;
    [[gnu::constructor(200)]] void second() { order = order * 10 + 2; }
    [[gnu::constructor(101)]] void first() { order = 1; }
    extern "C" void *choose() { return (void *)+[] { return 4; }; }
    int chosen() __attribute__((ifunc("choose")));
    int main() { try { throw own; } catch (int n) { printf("%d %d %d", n, order, chosen()); } }
"""


def default_script(ws, flags):
    return ws.run(f"gcc -Bbin -nostdlib {flags} -Wl,--verbose").stdout.split("=" * 50)[1]


def loaded_sections(ws, path):
    return re.findall(r"\d+ (\S+) +0*[1-9a-f].*\n.*ALLOC", ws.output_of(f"objdump -h {path}"))


@pytest.mark.parametrize("compile_flag, flag", [*EXECUTABLE_KINDS.values(), ("-m32 -fPIE", "-m32 -pie")])
def test_default_script_gives_the_default_layout(ws, compile_flag, flag):
    ws.compile("main.cc", PROGRAM, compile_flag)
    ws.write("default.ld", default_script(ws, flag))
    ws.link(f"{flag} main.o -T default.ld -Wl,--gc-sections", mode="one-shot", prints="1 12 4")
    ws.link(f"{flag} main.o -Wl,--gc-sections,--no-incremental", "plain", reference=False, compare=False)
    named = [[name for name in loaded_sections(ws, path) if name.startswith(".") and name != ".tm_clone_table"]
             for path in ("out/app", "out/plain")]
    assert named[0] == named[1]


def test_default_script_takes_the_edits_of_glibcs_build(ws):
    script = default_script(ws, "-shared")
    script, count = re.subn(r".*\*\(\.jcr\).*", r"\g<0> PROVIDE(first_table = .); tables : { *(tables) }", script)
    script, more = re.subn(r".*\*\(\.dynbss\).*", r"\g<0> *(pointers)", script)
    assert (count, more) == (1, 1)
    ws.write("library.ld", script)
    ws.set_answer("first_table[0]", '__attribute__((section("tables"))) int table = 5; extern int first_table[];',
                  "-fPIC")
    ws.link("-shared answer.o -T library.ld", "libanswer.so")
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " -L{out} -lanswer", prints="5")


def test_version_line_reads_as_that_of_gnu_ld(ws):
    line = ws.output_of("bin/ld --version").splitlines()[0]
    assert line.split()[:2] == ["GNU", "ld"] and re.fullmatch(r"2\.\d\d", line.split()[-1])  # Linux, GHC
    assert re.search(r"GNU ld.* ([0-9][0-9]*\.[0-9.]*)", line)[1] == line.split()[-1]  # glibc
    assert re.search(r"GNU ld \([^)]+\) ([0-9.]+)", line)  # CMake
    assert not re.search(r" [01]\.| 2\.\d\.| 2\.1[012]\.", line)  # libtool


def warning(name, text):
    return f'__asm__(".section .gnu.warning{name}; .string \\"{text}\\"; .previous");'


def test_library_keeps_its_warnings(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for text, mode in (("unsafe", "full"), ("not to be used at all", "patched")):
        ws.set_answer(1, warning(".answer", text), "-fPIC")
        ws.link("-shared answer.o", "libanswer.so", mode=mode)
        assert text in ws.link("main.o -L{out} -lanswer", prints="1").stderr
    assert ".gnu.warning" not in ws.output_of("readelf -SW out/app")


def test_object_warns_whoever_links_it(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1, warning("", "this file is obsolete"))
    assert "this file is obsolete" in ws.link("main.o answer.o", prints="1").stderr
    ws.compile("main.c", PRINT_ANSWER + "int more;")
    assert "this file is obsolete" in ws.relink().stderr
