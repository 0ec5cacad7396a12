"""Edits to thread-locals, whose block every thread pays for."""

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER

# Each step declares `block`, whose first byte is 1 if it has a value.
BLOCK_STEPS = ["block[1]", "block[5000]", "block[3000] = {1}", "block[9] __attribute__((aligned(1024)))",
               "block[1 << 20]", "block[2] = {1}"]
ON_A_SMALL_STACK = """
    #include <pthread.h>
    void *idle(void *unused) { return 0; }
    int main(void) {
        pthread_t thread; pthread_attr_t small;
        pthread_attr_init(&small); pthread_attr_setstacksize(&small, 16384);
        __builtin_puts(pthread_create(&thread, &small, idle, 0) ? "refused" : "started");
    }"""
LOAD_PLUGINS = """
    #include <dlfcn.h>
    int main(int count, char **paths) {
        int sum = 0;
        for (int i = 1; i < count; i++) {
            void *plugin = dlopen(paths[i], RTLD_NOW);
            if (plugin) sum += ((int (*)(void))dlsym(plugin, "answer"))();
        }
        __builtin_printf("%d", sum);
    }"""


def test_thread_locals_appear_beside_existing_ones(ws):
    ws.compile("main.c", """
        #include <pthread.h>
        __thread int old = 3; int answer(void);
        void *show(void *unused) { __builtin_printf("%d %d ", old++, answer()); return 0; }
        int main(void) { pthread_t other; show(0); pthread_create(&other, 0, show, 0); pthread_join(other, 0); }""")
    ws.set_answer(0)
    ws.link("-pthread answer.o main.o", prints="3 0 3 0")
    ws.set_answer("filled++ + ++zeroed[5]", "__thread int filled = 70, zeroed[6];", "-fPIC")
    ws.relink(prints="3 71 3 71")


def test_first_thread_local_appears(linked):
    linked.set_answer("first + second", "__thread int first = 2, second;")
    linked.relink(prints="2")


@pytest.mark.parametrize("kind", [*EXECUTABLE_KINDS, "shared"])
def test_unchanged_files_follow_a_block_that_grows_and_shrinks(ws, kind):
    ws.compile("main.c", "void show(void); int main(void) { show(); }")
    ws.compile("owner.c", """
        __thread int filled = 20, zeroed; static __thread const char *volatile own = "3"; static __thread int count;
        int advance(void) { zeroed += 4; return *own - '0' + ++count; }""", "-fPIC -O2")
    ws.compile("user.c", """
        extern __thread int filled, zeroed __attribute__((tls_model("initial-exec"))); int advance(void), answer(void);
        void show(void) { int own = advance(); __builtin_printf("%d %d %d %d", own, filled, zeroed, answer()); }""",
               "-fPIC")
    for step, declaration in enumerate(BLOCK_STEPS):
        ws.set_answer("({ volatile long at = (long)block; block[0] + at % __alignof__(block); })",
                      f"__thread char {declaration};", "-fPIC")
        mode, expected = "patched" if step else "full", f"4 20 4 {int('=' in declaration)}"
        if kind == "shared":
            ws.link("-shared answer.o owner.o user.o", "libshow.so", mode=mode)
            ws.link("main.o -L{out} -lshow", prints=expected)
        else:
            ws.link(f"{EXECUTABLE_KINDS[kind][1]} main.o answer.o owner.o user.o", mode=mode, prints=expected)


def test_huge_block_of_zeros_does_not_stop_patches(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("huge.c", "__thread char huge[100 << 20];")
    ws.set_answer(1)
    ws.link("main.o answer.o huge.o")
    ws.set_answer(2)
    ws.relink(mode="patched", prints="2")


def test_block_is_packed_again_as_by_a_full_link(ws):
    ws.compile("main.c", "int answer(void); __thread char last = 1; int main(void) { return answer() - last; }")
    ws.set_answer(1)
    ws.link("answer.o main.o")
    # The padding before `wide` has room for `last`.
    ws.set_answer("first", "__thread char first = 1; __thread _Alignas(512) char wide[700] = {1};", "-fdata-sections")
    ws.relink()
    ws.link("answer.o main.o", "fresh", mode="full")
    patched, fresh = ws.symbols("out/app"), ws.symbols("out/fresh")
    assert all(patched[name] == fresh[name] for name in ("first", "wide", "last"))


@pytest.mark.parametrize("value", ["", "= {1}"])
def test_thread_fits_its_stack_again_once_a_thread_local_has_shrunk(ws, value):
    ws.compile("main.c", ON_A_SMALL_STACK)
    ws.set_answer("block[0]", f"__thread char block[50000] {value};")
    ws.link("-pthread main.o answer.o", prints="refused")
    ws.set_answer("block[0]", f"__thread char block[5] {value};")
    ws.relink(prints="started")


def test_libraries_without_thread_locals_cost_a_thread_nothing(ws):
    ws.compile("main.c", ON_A_SMALL_STACK)
    ws.set_answer(1, flags="-fPIC")
    ws.link("-shared answer.o", "lib.so")
    ws.run("for n in $(seq 40); do cp out/lib.so out/lib$n.so; cp gnu/lib.so gnu/lib$n.so; done")
    libraries = " ".join(f"-l{number}" for number in range(1, 41))
    ws.link("-pthread main.o -Wl,--no-as-needed -L{out} " + libraries, prints="started")


def test_plugins_take_no_more_static_room_than_they_need(ws):
    def plugins_that_load(size, mode, alignment=8):
        ws.set_answer("++block[0]", f"static __thread _Alignas({alignment}) char block[{size}];",
                      "-fPIC -ftls-model=initial-exec")
        ws.link("-shared answer.o", "plugin.so", mode=mode)
        copy_and_load = "for n in $(seq 20); do cp {0}/plugin.so {0}/copy$n.so; done; out/app {0}/copy*.so"
        return [int(ws.output_of(copy_and_load.format(directory))) for directory in ("gnu", "out")]

    ws.link(ws.compile("main.c", LOAD_PLUGINS) + " -ldl")
    assert plugins_that_load(8, "full") == [20, 20]
    assert plugins_that_load(50000, "patched") == [0, 0]
    assert plugins_that_load(8, "patched") == [20, 20]
    assert plugins_that_load(8, "patched", alignment=256) == [0, 0]
    assert plugins_that_load(8, "patched") == [20, 20]


@pytest.mark.parametrize("flag, word, function", [("-m64", ".quad", "__tls_get_addr"),
                                                  ("-m32", ".long", "___tls_get_addr")])
def test_offset_in_data_counts_from_the_block(ws, flag, word, function):
    ws.cflags = flag
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("pair.s", f".data; .globl pair; pair: {word} 1, value@dtpoff; .section .note.GNU-stack")
    ws.set_answer(f"*{function}(pair)", "__thread int before = 1, value = 42; extern long pair[];"
                  f"__attribute__((regparm(1))) int *{function}(long *);")
    ws.link(f"{flag} main.o answer.o pair.o", prints="42")


def test_local_dynamic_code_cannot_reach_another_library(ws):
    ws.link("-shared " + ws.compile("theirs.c", "__thread int value;", "-fPIC"), "libtheirs.so")
    ws.compile("offset.s", "lea value@dtpoff(%rax), %rax; .section .note.GNU-stack")
    assert "value" in ws.link_error("-shared offset.o -L{out} -ltheirs", "libanswer.so")
