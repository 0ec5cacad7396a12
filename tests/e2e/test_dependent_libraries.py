"""Libraries that an object names in .deplibs. GNU ld ignores the section, so lld is the model."""

import pytest

from workspace import PRINT_ANSWER, needs

pytestmark = needs("clang")
ALONE = {"reference": False, "compare": False}


def naming(*libraries):
    return "".join(f'#pragma comment(lib, "{library}")\n' for library in libraries)


@pytest.fixture
def libs(ws):
    """lib/libone.a and lib/libtwo.a, whose function `value` returns 1 and 2."""
    ws.cc = "clang"
    ws.compile("main.c", PRINT_ANSWER)
    for value, name in enumerate(("one", "two"), 1):
        ws.archive(f"lib/lib{name}.a", ws.compile(f"lib/{name}.c", f"int value(void) {{ return {value}; }}"))
    return ws


def test_named_library_follows_edits(libs):
    libs.set_answer("value()", naming("one") + "int value(void);")
    libs.link("main.o answer.o -Llib", mode="full", prints="1", **ALONE)
    for name, prints in (("libtwo.a", "2"), ("lib/libone.a", "1"), ("two", "2")):
        libs.set_answer("value()", naming(name) + "int value(void);")
        libs.link("main.o answer.o -Llib", mode="patched", prints=prints, **ALONE)
    libs.archive("lib/libtwo.a", libs.compile("lib/two.c", "int value(void) { return 22; }"))
    libs.link("main.o answer.o -Llib", mode="patched", prints="22", **ALONE)
    assert ".deplibs" not in libs.output_of("readelf -S out/app")
    libs.set_answer("value()", "int value(void);")
    assert "undefined symbol: value" in libs.link_error()


def test_command_line_comes_first_and_can_switch_it_off(libs):
    libs.set_answer("value()", naming("one") + "int value(void);")
    libs.link("main.o answer.o -Llib -ltwo", prints="2")
    message = libs.link_error("main.o answer.o -Llib -Wl,--no-dependent-libraries", reference=False)
    assert "undefined symbol: value" in message


@pytest.mark.parametrize("kind", ["-pie", "-static"])
def test_library_names_further_ones(libs, kind):
    libs.archive("lib/libroot.a", libs.compile(
        "root.c", naming("m", "root") + "double cbrt(double); int root(int n) { return cbrt(n) + 0.5; }"))
    libs.set_answer("root(27)", naming("root") + "int root(int);")
    libs.link(f"{kind} main.o answer.o -Llib", prints="3", **ALONE)
    assert ("libm.so" in libs.output_of("readelf -d out/app")) == (kind == "-pie")


def test_missing_library_matters_only_if_the_link_fails(libs):
    libs.archive("lib/libspare.a", libs.compile("spare.c", naming("absent", "m") + "int spare(void) { return 4; }"))
    libs.set_answer(3)
    libs.link("main.o answer.o lib/libspare.a", prints="3")
    libs.set_answer("spare()", "int spare(void);")
    assert libs.relink(prints="4").stderr == ""
    libs.set_answer("spare() + lacking()", "int spare(void), lacking(void);")
    message = libs.link_error()
    assert "cannot find the library absent" in message and "lib/libspare.a(spare.o)" in message


def test_partial_link_passes_the_names_on(libs):
    libs.set_answer("value()", naming("one") + "int value(void);")
    libs.compile("other.c", naming("m") + "double cbrt(double); double root(double x) { return cbrt(x); }")
    libs.link("-r main.o answer.o other.o", "both.o")
    libs.link("out/both.o -Llib", prints="1", **ALONE)


def test_intermediate_code_names_libraries_too(libs):
    libs.set_answer("value()", naming("two") + "int value(void);", "-flto")
    libs.link("-flto main.o answer.o -Llib", mode="one-shot", prints="2", **ALONE)


@pytest.mark.parametrize("content, message", [('.ascii "m"', "ends within a library's name"),
                                              (".fill 10001, 2, 'm'", "names more than 10000 libraries"),
                                              (".fill 5000, 1, 'm'\n.byte 0", "more than 4096 bytes")])
def test_bad_section_is_refused(ws, content, message):
    ws.compile("bad.s", f'.section .deplibs, "", @0x6fff4c04\n{content}')
    error = ws.run("bin/ld bad.o", status=1).stderr
    assert "bad.o: " in error and message in error
