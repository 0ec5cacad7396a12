"""Edits that look harmless, or like no edit at all, beside ones that really are harmless."""

import pytest

from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64

STEP = 'extern "C" int step()'
HELPERS = "int f(int n) { return n; } int g(int n) { return -n; } int left = 1, right = 2;"
DECLARATIONS = "int f(int), g(int); extern int left, right;"


@pytest.fixture(params=[pytest.param(f"{compiler} {level}", marks=needs(compiler))
                        for compiler in ("g++", "clang++") for level in ("-O0", "-O2")])
def edit(request, ws, live):
    """Compiles step.cc with its gap filled. The first call also starts the program."""
    ws.cxx = request.param.split()[0]

    def compile_step(source, filling, flags=""):
        ws.compile("step.cc", DECLARATIONS + source.replace("@", filling), f"{request.param.split()[1]} {flags}")
        if not live.process:
            ws.compile("helpers.cc", HELPERS)
            live.start("main.o step.o helpers.o")
    return compile_step


def test_a_class_that_is_passed_in_another_way(edit, live):
    source = "struct S { int x; S(int n) : x(n) {} @ }; S make() { return 7; }" + STEP + "{ return make().x; }"
    edit(source, "")
    live.answers(7)
    for member in "~S() {}", "S(const S &s) : x(s.x) {}", "S(S &&) = delete;":
        edit(source, member, "-std=c++17")
        live.refused("the way of passing or destroying struct S")
    edit(source.replace("7", "8"), "~S() = default; S(const S &) = default; S(S *) {}")
    live.update()
    live.answers(8)


def test_an_unnamed_struct_behind_a_typedef(ws, live):
    source = """
        typedef struct { @ } *handle;
        typedef const struct { @ } pair[2];
        int use(void *p) { return ((handle)p)->a + (*(pair *)p)[1].a; }
        int step(void) { return 1; }"""
    ws.compile("step.c", source.replace("@", "int a, b;"))
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.c", source.replace("@", "int b, a;"))
    live.refused("the layout of handle", "the layout of pair")


@pytest.mark.parametrize("flags", ["", "-Os"])
def test_a_table_that_comes_to_end_in_zeros(edit, live, flags):
    source = "volatile int i = 2;" + STEP + "{ int table[] = {@}; return table[i]; }"
    edit(source, "1000, 5, 6, 7, 8, 9", flags)
    live.answers(6)
    edit(source, "1000, 0, 0, 0, 0, 0", flags)
    live.update()
    live.answers(0)


HELD = "int (*held)(); __attribute__((noinline)) void set_up() { @ }" + STEP + "{ if (!held) set_up(); return held(); }"


def test_a_lambda_that_one_of_another_signature_renumbers(edit, live):
    edit(HELD, "held = [] { return 1; };")
    live.answers(1)
    edit(HELD, "int (*volatile twice)(int) = [](int n) { return 2 * n; }; held = [] { return 1; };")
    live.refused("closures")


@pytest.mark.parametrize("body", ["return %d;", 'return *(volatile char *)"%d" - 48;'])
def test_lambdas_that_change_places(edit, live, body):
    source = "int (*other)();" + HELD
    first, second = "held = [] { %s };" % body, "other = [] { %s };" % body
    edit(source, first % 1 + second % 2)
    live.answers(1)
    edit(source, second % 2 + first % 1)
    live.refused("closures")
    edit(source, first % 3 + second % 4)
    live.update()
    live.answers(3)


def test_lambdas_with_captures_that_change_places(edit, live):
    source = """
        #include <functional>
        std::function<int()> held, other;
        void set_up(int a, long b) { @ }""" + STEP + "{ if (!held) set_up(f(1), f(2)); return held(); }"
    first, second = "held = [a] { return a; };", "other = [b] { return int(b * 5); };"
    edit("\n" + source, first + second)
    live.answers(1)
    edit("\n" + source, second + first)
    live.update("needs-restart")


@pytest.mark.parametrize("before, after", [("0", "f(0)"), ("f(0)", "0")])
def test_a_static_that_gains_or_loses_its_guard(edit, live, before, after):
    source = STEP + "{ static int n = @; return ++n; }"
    edit(source, before)
    live.answers(1, 2)
    edit(source, after)
    live.refused("the initialiser of step::n")
    live.answers(3)


@pytest.mark.parametrize("flags", ["", "-fPIC"])
@pytest.mark.parametrize("storage", ["static", "static thread_local"])
def test_the_initialiser_of_a_static_and_the_code_around_it(edit, live, storage, flags):
    source = ("struct Size { int w, h; } size{10, 20};"
              "__attribute__((noinline)) int use(Size *p) { %s int n = @; return %%s; }" % storage
              + STEP + "{ return use(&size); }")
    initialiser = "f(p->w) + f(left) + f(3)"
    edit(source % "g(n)", initialiser, flags)
    live.answers(-14)
    for body, answer in ("g(n) + 100", 86), ("g(n) + f(p->h) * f(2)", 26):
        edit(source % body, initialiser, flags)
        live.update()
        live.answers(answer)
        for old, new in ("->w", "->h"), ("left", "right"), ("3", "4"):
            edit(source % "g(n)", initialiser.replace(old, new), flags)
            live.refused("the initialiser of use")


def test_an_initialiser_that_takes_another_parameter(ws, live):
    source = "int use(int a, int b) { static int n = @; return n; }" + STEP + "{ return use(1, 2); }"
    ws.compile("step.cc", source.replace("@", "a"))
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.cc", source.replace("@", "b"))
    live.refused("the initialiser of use")


@pytest.mark.parametrize("linkage", ["static", "inline"])
def test_a_thread_local_initialiser_in_a_library(ws, live, linkage):
    source = DECLARATIONS + linkage + " int use() { static thread_local int n = f(%d); return g(n) + %d; }"
    source += STEP + "{ return use(); }"
    library = "-shared step.o helpers.o"
    ws.compile("helpers.cc", HELPERS, "-fPIC")
    ws.compile("step.cc", source % (1, 10), "-fPIC -O2")
    live.link(library, "libstep.so")
    live.start("main.o -Lout -lstep")
    live.answers(9)
    for added in 20, 30:
        ws.compile("step.cc", source % (1, added), "-fPIC -O2")
        live.update(arguments=library, output="libstep.so")
        live.answers(added - 1)
    ws.compile("step.cc", source % (2, 40), "-fPIC -O2")
    live.refused("the initialiser of use", arguments=library, output="libstep.so")
