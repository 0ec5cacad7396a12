"""Symbol versions: version scripts, .symver, and what the loader makes of them."""

import re

import pytest

from workspace import PRINT_ANSWER

TWO_ANSWERS = """
    int old_answer(void) { return 1; }
    int new_answer(void) { return 2; }
    __asm__(".symver old_answer, answer@V1\\n .symver new_answer, answer@@V2");
"""
TWO_VERSIONS = "V1 { global: answer; local: *; }; V2 { answer; } V1;"


def exports(ws, output="lib.so"):
    """The library's exports with their versions, which must be those that GNU ld gives it."""
    def listed(directory):
        listing = ws.output_of(f"nm -DC --defined-only {directory}/{output}")
        rows = [line.split(maxsplit=2) for line in listing.splitlines()]
        return {name for _, kind, name in rows if kind != "A"}  # GNU ld adds an absolute symbol for each version.

    assert listed("out") == listed("gnu")
    return listed("out")


def library(ws, source, script, name="lib.c", flags=""):
    ws.write("lib.map", script)
    ws.link(f"-shared {ws.compile(name, source, '-fPIC')} -Wl,--version-script=lib.map,-soname=lib.so {flags}",
            "lib.so")


def functions(names):
    return "".join(f"void {name}(void) {{}}" for name in names.split())


def test_patterns_are_ranked_as_in_gnu_ld(ws):
    library(ws, functions("first far foo f hidden heap lab lad"),
            "A { global: first; f*; local: fa*; hidden; *; }; B { global: fo*; h*; l?[a-c]; local: f; } A;")
    assert exports(ws) == {"first@@A", "far@@A", "foo@@B", "heap@@B", "lab@@B"}
    assert re.search(r"Name: B\n.*Parent 1: A", ws.output_of("readelf -V out/lib.so"))


def test_anonymous_version_only_hides(ws):
    library(ws, functions("shown secret"), "{ global: shown; local: *; };")
    assert exports(ws) == {"shown"}
    assert "VERDEF" not in ws.output_of("readelf -d out/lib.so")
    assert " t secret\n" in ws.output_of("nm out/lib.so")


def test_cxx_names_are_matched_as_written(ws):
    library(ws, "namespace io { void get() {} void put(int) {} } void f(int, char*) {} void f(long) {}",
            'V { global: extern "C++" { io::g*; "f(int, char*)"; }; local: *; };', "lib.cc")
    assert exports(ws) == {"io::get()@@V", "f(int, char*)@@V"}


def test_old_program_keeps_its_version_and_a_new_one_gets_the_default(ws):
    ws.compile("main.c", PRINT_ANSWER)
    library(ws, "int answer(void) { return 1; }", "V1 { answer; };")
    ws.link("main.o {out}/lib.so", "old", prints="1")
    library(ws, TWO_ANSWERS, TWO_VERSIONS)
    assert exports(ws) == {"answer@V1", "answer@@V2"}
    ws.check_prints("1", "old")
    ws.link("main.o {out}/lib.so", "new", prints="2")
    ws.compile("pinned.c", PRINT_ANSWER + '__asm__(".symver answer, answer@V1");')
    ws.link("pinned.o {out}/lib.so", "pinned", prints="1")


def test_default_version_satisfies_plain_and_versioned_references_in_the_same_link(ws):
    ws.compile("plain.c", "int answer(void); int plain(void) { return answer(); }", "-fPIC")
    ws.compile("pins.c", """int one(void), two(void); int pins(void) { return 10 * one() + two(); }
        __asm__(".symver one, answer@V1\\n .symver two, answer@V2");""", "-fPIC")
    library(ws, TWO_ANSWERS, "V1 { }; V2 { plain; pins; } V1;", flags="plain.o pins.o -Wl,-z,defs")
    ws.compile("main.c", 'int printf(), plain(), pins(); int main() { printf("%d %d", plain(), pins()); }')
    ws.link("main.o {out}/lib.so", prints="2 12")


def test_hidden_version_does_not_satisfy_a_plain_reference(ws):
    library(ws, 'int old(void) { return 1; } __asm__(".symver old, answer@V1");', "V1 { };")
    ws.compile("main.c", PRINT_ANSWER)
    assert "answer" in ws.link_error("main.o {out}/lib.so")


def test_versioned_definition_is_pulled_from_an_archive(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.archive("libv.a", ws.compile("v.c", TWO_ANSWERS))
    ws.link("main.o libv.a", prints="2")


def test_symbol_may_have_its_own_name_and_a_version(ws):
    library(ws, 'int answer(void) { return 1; } __asm__(".symver answer, answer@V1");', "V1 { answer; };")
    assert exports(ws) == {"answer@V1"}


def test_local_pattern_of_its_own_version_hides_a_symver(ws):
    library(ws, TWO_ANSWERS, "V1 { local: *; }; V2 { answer; } V1;")
    assert exports(ws) == {"answer@@V2"}


def test_versioned_variable_is_copied(ws):
    library(ws, "int value = 7;", "V1 { value; };")
    ws.compile("main.c", PRINT_ANSWER + "extern int value; int answer(void) { return value; }", "-fno-pie")
    ws.link("-no-pie main.o {out}/lib.so", prints="7")
    assert "value@V1" in ws.output_of("nm -D out/app")


def test_executable_exports_versions(ws):
    ws.compile("main.c", "int main(void) { return 0; }" + functions("hook other"))
    ws.write("app.map", "APP { global: hook; local: *; };")
    ws.link("main.o -rdynamic -Wl,--version-script=app.map", prints="")
    assert exports(ws, "app") == {"hook@@APP"}


def test_local_pattern_hides_a_version_that_the_script_lacks(ws):
    ws.compile("main.c", 'int main(void) {} __asm__(".symver one, hook@@OWN; .symver two, secret@@OTHER");'
               + functions("one two"))
    ws.write("app.map", "APP { global: hook*; local: *; };")
    ws.link("main.o -rdynamic -Wl,--version-script=app.map")
    assert exports(ws, "app") == {"hook@@OWN"}


def test_hidden_namesake_of_a_versioned_import_is_collected(ws):
    ws.compile("own.c", 'int atoi(const char *text) { return 1; } void run(void) { __builtin_puts("run"); }',
               "-fPIC -ffunction-sections")
    ws.write("own.map", "V1 { global: run; local: *; };")
    ws.link("-shared own.o -Wl,--gc-sections,--version-script=own.map", "lib.so")
    assert "atoi" not in ws.symbols("out/lib.so")


def test_hidden_namesake_of_a_plain_import_is_kept(ws):
    ws.compile("other.c", functions("twin"), "-fPIC")
    ws.run("gcc -shared other.o -o libother.so")
    ws.compile("main.c", "int main(void) {}" + functions("twin"), "-fvisibility=hidden -ffunction-sections")
    ws.link("main.o -Wl,--gc-sections,--no-as-needed ./libother.so")
    assert "twin" in ws.symbols()


def test_default_symver_uses_the_soname(ws):
    library(ws, functions("named rest"), "V { named; };", flags="-Wl,--default-symver")
    assert exports(ws) == {"named@@V", "rest@@lib.so"}


@pytest.mark.parametrize("source, flags, message", [
    (TWO_ANSWERS, "", "V2"),
    (functions("other"), "-Wl,--no-undefined-version", "answer"),
])
def test_script_and_objects_must_agree(ws, source, flags, message):
    ws.write("lib.map", "V1 { answer; };")
    ws.compile("lib.c", source, "-fPIC")
    assert message in ws.link_error(f"-shared lib.o -Wl,--version-script=lib.map {flags}", "lib.so")


def test_edited_script_is_patched(ws):
    library(ws, functions("one two"), "V1 { global: one; local: *; };")
    ws.write("lib.map", "V1 { global: one; local: *; }; V2 { two; } V1;")
    ws.relink("lib.so")
    assert exports(ws) == {"one@@V1", "two@@V2"}


def test_empty_version_script_is_refused(ws):
    ws.set_answer(1, flags="-fPIC")
    ws.write("exports.map", "")
    assert "exports.map" in ws.link_error("-shared answer.o -Wl,--version-script=exports.map")
