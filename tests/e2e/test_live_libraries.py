"""Names and data that several modules of a running program share."""

import pytest

from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64

COMPILERS = pytest.mark.parametrize("cc, cxx", [("gcc", "g++"), pytest.param("clang", "clang++", marks=needs("clang"))])


def library(live, name, source, flags=""):
    """Compiles the one file of a library, and returns the keywords with which to link it."""
    stem = name.split(".")[0]
    live.ws.compile(name, source, "-fPIC")
    return {"arguments": f"-shared -Wl,-soname,lib{stem}.so {flags} {stem}.o", "output": f"lib{stem}.so"}


@COMPILERS
@pytest.mark.parametrize("flags", ["", "-Wl,-Bsymbolic"])
def test_the_programs_copy_of_a_librarys_data_takes_new_values(ws, live, cc, cxx, flags):
    ws.cc, ws.cxx = cc, cxx
    source = "const int limit = {}; int speed = {}, count = {}; int get(void) {{ return speed; }}"
    live.link(**library(live, "p.c", source.format(1, 10, 0), flags))
    ws.compile("step.c", "extern const int limit; extern int speed, count; int get(void);"
                         "int step(void) { return ++count * 1000 + limit + speed + get(); }", "-fno-pie")
    live.start("-no-pie main.o step.o out/libp.so")
    live.answers(1021)
    live.update(**library(live, "p.c", source.format(2, 20, 0), flags))
    live.answers(2042)
    live.refused("count", "the program has changed it", **library(live, "p.c", source.format(3, 30, 7), flags))
    live.answers(3042)
    ws.run("rm out/app")
    live.update(**library(live, "p.c", source.format(3, 30, 0), flags))
    live.answers(4063)


def test_the_programs_own_definition_is_no_copy(ws, live):
    source = "int speed = {}; int get(void) {{ return speed; }}"
    live.link(**library(live, "p.c", source.format(1)))
    ws.compile("step.c", "int speed = 1, get(void); int step(void) { return get(); }")
    live.start("main.o step.o out/libp.so")
    live.answers(1)
    live.update(**library(live, "p.c", source.format(2)))
    live.answers(1)


@pytest.mark.parametrize("definition", ["int n;", "int one(void) { return 2; }", "void hook(void) {}"])
def test_a_new_definition_cannot_hide_one_that_a_library_uses(ws, live, definition):
    live.link(**library(live, "p.c", """
        int n, idle; __attribute__((weak)) void hook(void); int one(void) { return 1; }
        int bump(void) { if (hook) hook(); return n += one(); }"""))
    source = "{} int bump(void); int step(void) {{ return bump() + {}; }}"
    ws.compile("step.c", source.format("", 0))
    live.start("main.o step.o out/libp.so")
    live.answers(1)
    ws.compile("step.c", source.format(definition, 100))
    live.refused("is new here", "libp.so")
    live.answers(2)
    ws.compile("step.c", source.format("int idle = 5; int warnx(void) { return 5; }", "idle + warnx()"))
    live.update()
    live.answers(13)


def test_a_plug_in_may_gain_a_name_that_the_program_imports(ws, live):
    live.link(**library(live, "p.c", "int get(void) { return 1; }"))
    ws.compile("step.c", """
        #include <dlfcn.h>
        int step(void) { return ((int (*)(void))dlsym(dlopen("libp.so", RTLD_LAZY), "get"))(); }""")
    live.start("main.o step.o")
    live.answers(1)
    live.update(**library(live, "p.c", "int getchar(void) { return 0; } int get(void) { return 2; }"))
    live.answers(2)


F = "int f(void) {{ return {}; }}"


def start_with_two_libraries(ws, live, in_q="", call="f()"):
    live.link(**library(live, "p.c", "int p;" + F.format(1)))
    live.link(**library(live, "q.c", "int q;" + in_q))
    ws.compile("step.c", f"int f(void); extern int p, q; int step(void) {{ return p + q + {call}; }}")
    live.start("main.o step.o out/libp.so out/libq.so")
    live.answers(1)


def test_a_function_that_is_in_use_cannot_move_to_another_library(ws, live):
    start_with_two_libraries(ws, live)
    live.update(**library(live, "p.c", "int p;"))
    live.refused("f (q.c:1)", "already bound", **library(live, "q.c", "int q;" + F.format(2)))


def test_a_function_that_is_not_in_use_can(ws, live):
    start_with_two_libraries(ws, live, call="1")
    live.update(**library(live, "p.c", "int p;"))
    live.update(**library(live, "q.c", "int q;" + F.format(2)))
    ws.compile("step.c", "int f(void); int step(void) { return f(); }")
    live.update()
    live.answers(2)


def test_a_removal_cannot_uncover_another_librarys_function(ws, live):
    start_with_two_libraries(ws, live, F.format(2))
    live.refused("f was removed", "libq.so", **library(live, "p.c", "int p;"))


def test_libraries_that_share_a_name_cannot_change_places(ws, live):
    start_with_two_libraries(ws, live, F.format(2))
    live.refused("f now comes from libq.so", arguments="main.o step.o out/libq.so out/libp.so")


def test_a_new_import_is_not_bound_to_what_was_removed(ws, live):
    start_with_two_libraries(ws, live, F.format(2), call="1")
    live.update(**library(live, "p.c", "int p;"))
    ws.compile("step.c", "int f(void); int step(void) { return f(); }")
    live.refused("libp.so no longer has")


def test_an_inline_function_cannot_change_once_the_instance_in_use_is_removed(ws, live):
    source = "inline int f() {{ return {}; }} int get() {{ return f(); }}"
    live.link(**library(live, "p.cc", source.format(1)))
    step = 'inline int f() {{ return 1; }} int get(); extern "C" int step() {{ return get() + {}; }}'
    ws.compile("step.cc", step.format("f()"))
    live.start("main.o step.o out/libp.so")
    live.answers(2)
    ws.compile("step.cc", step.format(10))
    live.update()
    live.answers(11)
    live.refused("app no longer has", **library(live, "p.cc", source.format(2)))


COUNTER = "inline int &counter() { static int n; return n; }"


@COMPILERS
def test_a_library_cannot_get_a_twin_of_the_programs_inline_static(ws, live, cc, cxx):
    ws.cc, ws.cxx = cc, cxx
    live.link(**library(live, "p.cc", "int peek() { return 0; }"))
    ws.compile("step.cc", COUNTER + 'int peek(); extern "C" int step() { return ++counter() + peek(); }')
    live.start("main.o step.o out/libp.so")
    live.answers(1)
    live.refused("counter", "app has it too", **library(live, "p.cc", COUNTER + "int peek() { return counter(); }"))
    live.answers(2)
    own = "inline int &own() { static int n = 10; return n; } int peek() { return own(); }"
    live.update(**library(live, "p.cc", own))
    live.answers(13)


@COMPILERS
def test_a_library_may_get_a_twin_of_the_programs_vtable(ws, live, cc, cxx):
    ws.cc, ws.cxx = cc, cxx
    shape = "struct Shape { virtual int sides() { return 3; } };"
    live.link(**library(live, "p.cc", "int peek() { return 0; }"))
    ws.compile("step.cc", shape + 'int peek(); extern "C" int step() { return (new Shape)->sides() + peek(); }')
    live.start("main.o step.o out/libp.so")
    live.answers(3)
    live.update(**library(live, "p.cc", shape + "int peek() { return (new Shape)->sides(); }"))
    live.answers(6)
    live.update()
    live.answers(6)


def test_a_new_library_cannot_bring_a_twin_of_an_inline_static(ws, live):
    live.link(**library(live, "p.cc", COUNTER + "int peek() { return counter(); }"))
    ws.compile("step.cc", COUNTER + 'extern "C" int step() { return ++counter(); }')
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.cc", COUNTER + 'int peek(); extern "C" int step() { ++counter(); return peek(); }')
    live.refused("counter", "does not export", arguments="main.o step.o out/libp.so")


HOLDING = """
    #include <pthread.h>
    #include <unistd.h>
    static volatile int is_held;
    static void hold({} n) {{ for (is_held = 1;;) pause(); }}
    static void *run(void *p) {{ hold(0); }}
    int step(void) {{ pthread_t t; if (!is_held) pthread_create(&t, 0, run, 0); while (!is_held);
                      return SEEN + {}; }}"""


@pytest.mark.parametrize("before, after, reason", [
    ("int n = 1; int step(void) { n++; return SEEN; }",
     "int n = 5; int step(void) { n++; return SEEN + g(); }", "initial value"),
    ("int step(void) { return SEEN; }",
     "extern __thread int own; int step(void) { g(); return SEEN + own; }", "thread-local"),
    (HOLDING.format("int", 0), HOLDING.format("long", "g()"), "is running"),
], ids=["value", "code", "frame"])
def test_a_refused_update_loads_no_library(ws, live, before, after, reason):
    live.link(**library(live, "p.c", """
        #include <stdlib.h>
        __attribute__((constructor)) static void start(void) { setenv("SEEN", "1", 1); }
        __thread int own; int g(void) { return 10; }"""))
    head = '#include <stdlib.h>\n#define SEEN !!getenv("SEEN")\nint g(void);'
    ws.compile("step.c", head + before)
    live.start("main.o step.o")
    live.answers(0)
    ws.compile("step.c", head + after)
    live.refused(reason, arguments="main.o step.o out/libp.so")
    live.answers(0)


@pytest.mark.parametrize("flags", ["", "-fcommon"])
def test_new_variables_may_be_aligned_to_more_than_a_page(ws, live, flags):
    ws.compile("step.c", "int step(void) { return 0; }")
    live.start("main.o step.o")
    live.answers(0)
    for size in (8192, 65536, 1 << 21):
        ws.compile("step.c", f"_Alignas({size}) char a{size}[8]; int step(void) "
                             f"{{ char *volatile p = a{size}; return (long)p % {size} + {size}; }}", flags)
        live.update()
        live.answers(size)
