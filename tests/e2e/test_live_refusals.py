"""Edits that a running program cannot take. Each is named, and leaves the program as it was."""

import pytest

from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64

# A source whose step() counts from 1, with a gap; what fills the gap before and after; and what the reason says.
COUNT = "int count; int step(void) { return ++count; }"
CXX_COUNT = 'int count; extern "C" int step()'
REFUSED = {
    "struct": ("step.c", "struct account { @ int balance; }; void *p;"
               " int use(void) { return ((struct account *)p)->balance; }"
               + COUNT, "", "long id;", "the layout of struct account (step.c:1) changed"),
    "typedef": ("step.c", "typedef struct { @; } pair; int use(void *p) { return ((pair *)p)->a; }" + COUNT,
                "int a, b", "int b, a", "the layout of pair"),
    "bit-field": ("step.c", "union u { int a : @; } *p;" + COUNT, "3", "4", "union u"),
    "enum": ("step.c", "enum mode { @ RUN } mode;" + COUNT, "IDLE,", "IDLE, PAUSED,", "enum mode"),
    "enumerator": ("step.c", "enum { @ RUN }; int use(void) { return RUN; }" + COUNT, "IDLE,", "IDLE, PAUSED,", "RUN"),
    "variable": ("step.c", "@ level;" + COUNT, "int", "float", "the type of level (step.c:1)"),
    "array": ("step.c", "static int cells[@]; int *use(void) { return cells; }" + COUNT, "4", "8", "cells"),
    "initial-value": ("step.c", "int count = @; int step(void) { return ++count; }", "0", "50",
                      "the initial value of count (step.c:1) changed, but the program has changed it"),
    "thread-value": ("step.c", "__thread int own = @;" + COUNT, "1", "2", "own"),
    "new-thread-local": ("step.c", "@" + COUNT, "", "__thread int own;", "own"),
    "signature": ("step.c", "int count; @ step(void) { return ++count; }", "int", "double", "signature of step"),
    "callback": ("step.c", "static void f(@ n) {} void *kept = f;" + COUNT, "int", "double", "pointer"),
    "constructor": ("step.c", "int base; __attribute__((constructor)) static void set_up(void) { base = @; }" + COUNT,
                    "1", "2", "set_up (step.c:1)"),
    "new-constructor": ("step.c", "@ void set_up(void) {}" + COUNT, "", "__attribute__((constructor))", "set_up"),
    "lost-constructor": ("step.c", "@ void set_up(void) {}" + COUNT, "__attribute__((constructor))", "", "removed"),
    "registry": ("step.c", '__attribute__((section("registry"))) int first @;' + COUNT, "", ", second", "second"),
    "namesakes": ("step.c", "int f(void) { @ { static int n; return ++n; } }" + COUNT,
                  "", "{ static int n; n++; }", "f::n"),
    "labels": ("step.c",
               "int f(int n) { static void *to[] = {&&a, &&b}; goto *to[n]; a: return @; b: return 0; }" + COUNT,
               "1", "2", "labels of f"),
    "array-end": ("step.c", "static int a[8] = {1}; @ static int b[8] = {2}; void use(int *p, int *q) {}"
                  "int count; int step(void) { use(a, a + 8); use(b, 0); return ++count; }",
                  "", "static int c[8] = {3}; int *g(void) { return c; }", "-fdata-sections"),
    "initialiser": ("step.cc", "int f(int n) { return n; } int base = f(@);" + CXX_COUNT + "{ return ++count; }",
                    "1", "2", "static initialiser"),
    "object": ("step.cc", "struct Config { int n; Config() : n(@) {} } config;" + CXX_COUNT + "{ return ++count; }",
               "1", "2", "Config::Config"),
    "local-static": ("step.cc",
                     "int f(int n) { return n; }" + CXX_COUNT + "{ static int base = f(@); return ++count; }",
                     "1", "2", "the initialiser of step::base"),
    "virtual": ("step.cc", "struct Shape { @ virtual int area() { return 1; } }; Shape *make() { return new Shape; }"
                + CXX_COUNT + "{ return ++count; }", "", "virtual int sides() { return 3; }", "struct Shape"),
    "capture": ("step.cc", "template <class F> void *keep(F f) { static auto call = [](void *p) { (*(F *)p)(); };"
                "void (*volatile kept)(void *) = call; return new F(f); }"
                "void *make(int a, long b) { return keep([@] { return 1; }); }" + CXX_COUNT + "{ return ++count; }",
                "a", "a, b", "the layout of a lambda or unnamed type in make"),
    "lambdas": ("step.cc",
                "int (*kept)(); void make() { @ kept = [] { return 1; }; }" + CXX_COUNT + "{ return ++count; }",
                "", "kept = [] { return 2; };", "closures"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_until_it_is_undone(ws, live, case):
    name, source, before, after, reason = REFUSED[case]
    ws.compile(name, source.replace("@", before))
    live.start("main.o step.o")
    live.answers(1)
    ws.compile(name, source.replace("@", after).replace("++count", "count += 1000"))
    live.refused(reason)
    live.answers(2)
    ws.compile(name, source.replace("@", before).replace("++count", "count += 10"))
    assert live.update()["functions"] == ["step"]
    live.answers(12)


@pytest.mark.parametrize("before, after, reason", [
    ("", "-g", "compile it with -g"), ("-g", "", "compile it with -g"), ("-g1", "-g1", "compile it with -g"),
    ("-ggdb1", "-ggdb1", "compile it with -g"), ("-g -gsplit-dwarf", "-g -gsplit-dwarf", "-gsplit-dwarf")])
def test_what_cannot_be_checked_names_the_flag(ws, live, before, after, reason):
    ws.cflags = ""
    ws.compile("step.c", COUNT, before)
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.c", COUNT.replace("++count", "count += 10"), after)
    live.refused("step.o", reason)
    live.answers(2)


@pytest.mark.parametrize("before, after, reason", [
    ("-static", "-static", "link it dynamically"), ("-s", "-s", "leave out -s"), ("-Wl,-x", "-Wl,-x", "leave out -x"),
    ("", "-Wl,--no-incremental", "kept no state"),
    ("-Wl,--no-incremental", "", "not from the previous incremental link"),
    ("", "-Wl,--wrap=getpid", "options changed")])
def test_links_that_cannot_be_followed(ws, live, before, after, reason):
    ws.compile("step.c", COUNT)
    live.start(f"main.o step.o {before}")
    live.answers(1)
    ws.compile("step.c", COUNT.replace("++count", "count += 10"))
    live.refused(reason, arguments=f"main.o step.o {after}")
    live.answers(2)


def test_a_definition_that_takes_the_place_of_an_import(ws, live):
    ws.compile("step.c", 'int atoi(const char *); int step(void) { return atoi("1"); }')
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("own.c", "int atoi(const char *text) { return 2; }")
    live.refused("atoi", arguments="main.o step.o own.o")
    live.answers(1)


def test_state_that_the_optimiser_would_fold_away(ws, live):
    ws.compile("step.c", "static int count; int step(void) { return ++count; }", "-O2")
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.c", "static int count; int step(void) { return count + 10; }", "-O2")
    live.refused("count")


def test_functions_with_no_room_for_a_jump(ws, live):
    source = "int step(void) {{ return {}; }} int next(int n) {{ return n * n; }}"
    ws.compile("step.c", source.format(0), "-Os")
    live.start("main.o step.o")
    live.answers(0)
    ws.compile("step.c", source.format(1), "-Os")
    live.refused("step (step.c:1) is too short")


def test_an_optimised_frame_never_calls_what_it_was_not_compiled_for(ws, live):
    source = """
        #include <stdio.h>
        __attribute__((noinline)) static int step(int n) {{ {} }}
        int main(void) {{ for (int n = 0, m; (m = getchar()) != EOF; fflush(stdout))
            n = step(n) + m, printf("%d\\n", n); }}"""
    ws.cflags = "-g -O2"
    live.start("main.o", main=source.format("return n + 1;"))
    live.answers(11)
    ws.compile("main.c", source.format('fprintf(stderr, "%d %f", n, 1.0); return n + 2;'))
    live.refused("main", "is running", "step")
    live.answers(22)


def test_an_old_frame_that_would_miss_an_exception(ws, live):
    source = """
        #include <cstdio>
        static int step() {{ {} }}
        int main() {{ while (getchar() != EOF) {{
          int n; try {{ n = step(); }} catch (int thrown) {{ n = thrown; }} printf("%d\\n", n); fflush(stdout); }} }}"""
    ws.compile("main.cc", source.format("return 1;"))
    live.start("main.o -Wl,--no-as-needed", main=None)
    live.answers(1)
    ws.compile("main.cc", source.format("throw 2;"))
    live.refused("main", "is running", "step")
    live.answers(1)


def test_a_program_waits_for_its_library(ws, live):
    library = "-shared -Wl,-soname,libget.so get.o"
    ws.compile("get.c", "int get(int n) { return n; }", "-fPIC")
    live.link(library, "libget.so")
    ws.compile("step.c", "int get(int); int step(void) { return get(1); }")
    live.start("main.o step.o out/libget.so")
    live.answers(1)
    ws.compile("get.c", "int get(double n) { return n; }", "-fPIC")
    live.refused("signature of get", arguments=library, output="libget.so")
    ws.compile("step.c", "int get(); int step(void) { return get(2); }")
    live.refused("libget.so")
    live.answers(1)
    ws.compile("get.c", "int get(int n) { return n * 10; }", "-fPIC")
    live.update(arguments=library, output="libget.so")
    assert live.next_report()["mode"] == "live"
    live.answers(20)


@needs("clang")
def test_clang_gives_the_source_line_too(ws, live):
    ws.cc = "clang"
    source = "\nstruct account {{ {0} int balance; }} kept; int step(void) {{ return ++kept.balance; }}"
    ws.compile("step.c", source.format(""), "-gdwarf-5")
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.c", source.format("int owner;"), "-gdwarf-5")
    live.refused("struct account (step.c:")
