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
