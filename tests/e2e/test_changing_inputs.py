"""Changes to the set of files, to archives and to shared libraries. Each must be a patch."""

import time

import pytest

from workspace import PRINT_ANSWER, additions

GREETER = '__attribute__((constructor)) static void greet(void) { __builtin_puts("hello"); }'


def test_object_joins_and_leaves(linked):
    linked.compile("greeter.c", GREETER)
    linked.link("main.o greeter.o answer.o", mode="patched", prints="hello 1")
    linked.link("main.o answer.o", mode="patched", prints="1")


def test_every_object_is_renamed_and_one_is_edited(linked):
    linked.set_answer(2)
    linked.run("mv main.o unit.83f1.o && mv answer.o unit.07ac.o")
    linked.link("unit.83f1.o unit.07ac.o", mode="patched", prints="2")


def test_objects_swap_their_names(linked):
    linked.run("mv main.o held && mv answer.o main.o && mv held answer.o")
    linked.relink(mode=None, prints="1")


def test_same_object_twice_on_the_command(linked):
    linked.compile("greeter.c", GREETER)
    for count in (1, 2, 1):
        linked.link("main.o answer.o" + " greeter.o" * count, mode="patched", prints="hello " * count + "1")


def test_members_are_loaded_and_dropped_transitively(linked):
    linked.compile("ping.c", "int pong(int); int ping(int n) { return n ? pong(n - 1) : 6; }")
    linked.compile("pong.c", "int ping(int); int pong(int n) { return ping(n) + 10; }" + GREETER)
    linked.archive("libgame.a", "ping.o pong.o")
    linked.compile("main.c", """
        int answer(void); __attribute__((weak)) int pong(int);
        int main(void) { __builtin_printf("%d %s", answer(), pong ? "present" : "absent"); }""")
    linked.link("main.o answer.o libgame.a", mode="patched", prints="1 absent")
    linked.set_answer("ping(2)", "int ping(int);")
    linked.relink(prints="hello 26 present")
    linked.set_answer(3)
    linked.relink(prints="3 absent")


@pytest.mark.parametrize("thin", [False, True])
def test_archive_is_rebuilt_with_one_of_two_namesakes_changed(ws, thin):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("front/util.c", "int back(void); int answer(void) { return back(); }")
    for value, mode in ((1, "full"), (2, "patched"), (2, "unchanged")):
        ws.compile("back/util.c", f"int back(void) {{ return {value}; }}")
        ws.archive("libutil.a", "front/util.o back/util.o", thin)
        ws.link("main.o -L. -lutil", mode=mode, prints=str(value))


def test_member_of_a_thin_archive_changes_behind_its_back(linked):
    linked.archive("libthin.a", "answer.o", thin=True)
    linked.link("main.o libthin.a", prints="1")
    linked.set_answer(2)
    linked.relink(prints="2")


def test_new_library_earlier_in_the_search_path_wins(linked):
    linked.run("mkdir preferred fallback")
    linked.archive("fallback/libanswer.a", "answer.o")
    linked.link("main.o -Lpreferred -Lfallback -lanswer", prints="1")
    linked.set_answer(2)
    linked.archive("preferred/libanswer.a", "answer.o")
    linked.relink(prints="2")


def test_library_becomes_needed_and_then_is_not(linked):
    linked.link("main.o answer.o -Wl,--as-needed -lm", prints="1")
    for expression, value, needed in (("hypot(side, 12)", 13, True), ("side", 5, False)):
        linked.set_answer(expression, "double hypot(double, double), side = 5;")
        linked.relink(prints=str(value))
        assert ("libm.so" in linked.output_of("readelf -d -V out/app")) == needed


def test_library_joins_with_its_run_path_and_moves(linked):
    linked.run("mkdir first second")
    for value, directory in ((2, "first"), (3, "second")):
        linked.set_answer(value, flags="-fPIC")
        linked.run(f"gcc -shared answer.o -o {directory}/libanswer.so")
    for value, directory in ((2, "first"), (3, "second")):
        linked.link(f"main.o -Lfirst -lanswer -Wl,-rpath,$PWD/{directory}", mode="patched", prints=str(value))
    linked.link("main.o answer.o", mode="patched", prints="3")
    assert "RUNPATH" not in linked.output_of("readelf -d out/app")


def test_copy_relocation_appears_and_vanishes(ws):
    ws.cflags = "-g -fno-pie"
    ws.compile("main.c", PRINT_ANSWER)
    for expression, mode in (("1", "full"), ("optind", "patched"), ("1", "patched")):
        ws.set_answer(expression, "extern int optind;")
        ws.link("-no-pie main.o answer.o", mode=mode, prints="1")
        assert ("COPY" in ws.output_of("readelf -r out/app")) == (expression == "optind")


def test_library_gains_and_loses_exports(ws):
    ws.compile("main.c", """
        #include <dlfcn.h>
        int main(void) {
          void *plugin = dlopen("plugin.so", RTLD_NOW);
          int *first = dlsym(plugin, "item0"), *last = dlsym(plugin, "item199");
          __builtin_printf("%d %d", first ? *first : -1, last ? *last : -1);
        }""")
    ws.link("main.o -ldl")
    for items, mode, printed in ((range(1), "full", "0 -1"), (range(1, 200), "patched", "-1 199"),
                                 (range(2), "patched", "0 -1")):
        ws.compile("plugin.c", "".join(f"int item{n} = {n};" for n in items))
        ws.link("-shared plugin.o", "plugin.so", mode)
        ws.check_prints(printed)


@pytest.mark.parametrize("flags", ["", "-Wl,--gc-sections"])
def test_program_starts_and_stops_exporting_everything(ws, flags):
    ws.compile("main.c", """
        #include <dlfcn.h>
        int main(void) { int (*found)(void) = dlsym(0, "answer"); __builtin_printf("%d", found ? found() : -1); }""")
    ws.set_answer(3)
    for export, mode, printed in (("", "full", "-1"), ("-rdynamic", "patched", "3"), ("", "patched", "-1")):
        ws.link(f"main.o answer.o -ldl {flags} {export}", mode=mode, prints=printed)


@pytest.mark.parametrize("libraries", ["-ltop", "-ltop -lbase"])
def test_exports_follow_the_libraries_that_will_be_mapped(ws, libraries):
    ws.cflags = "-fPIC"
    ws.link("-shared " + ws.compile("base.c", "int hook(void); int base(void) { return hook(); }"), "libbase.so")
    ws.compile("top.c", "int base(void); int top(void) { return base(); }")
    ws.link("-shared top.o -L{out} -lbase", "libtop.so")
    ws.compile("hook.c", "int hook(void) { return 7; }")
    ws.compile("main.c", """
        #include <dlfcn.h>
        int answer(void);
        int main(void) { __builtin_printf("%d %s", answer(), dlsym(0, "hook") ? "exported" : "private"); }""")
    command = "main.o answer.o hook.o -ldl -Wl,--as-needed,--gc-sections,-rpath-link={out} -L{out} " + libraries
    for expression, mode, printed in (("1", "full", "1 private"), ("top()", "patched", "7 exported"),
                                      ("2", "patched", "2 private")):
        ws.set_answer(expression, "int top(void);")
        ws.link(command, mode=mode, prints=printed)


def test_dropped_library_keeps_no_dead_code_alive(with_library):
    with_library.compile("dead.c", "int missing(void); int answer(void) { return missing(); }")
    with_library.compile("main.c", 'int main(void) { __builtin_puts("alone"); }')
    with_library.link("main.o dead.o -Wl,--as-needed,--gc-sections -L{out} -lanswer", prints="alone")


@pytest.fixture
def with_library(ws):
    ws.cflags = "-g -fPIC"
    ws.set_answer(1, "int table[2] = {4, 5};")
    ws.link("-shared -Wl,-soname,libanswer.so answer.o", "libanswer.so")
    ws.compile("main.c", PRINT_ANSWER + "extern int table[]; int first(void) { return table[0]; }", "-fno-pic")
    ws.link("-no-pie main.o -L{out} -lanswer", prints="1")
    return ws


def test_rebuilt_library_with_the_same_interface_changes_nothing(with_library):
    with_library.set_answer(additions(50), "static int before[9] = {1}; int table[2] = {6, 7};")
    with_library.relink("libanswer.so")
    with_library.relink(mode="unchanged", prints="50")


def test_copied_variable_of_a_rebuilt_library_grows(with_library):
    with_library.set_answer("table[99]", "int table[100] = {[99] = 8};")
    with_library.relink("libanswer.so")
    with_library.relink(prints="8")


def test_rebuilt_library_lacks_a_function(with_library):
    with_library.compile("answer.c", "int table[2];")
    with_library.relink("libanswer.so")
    assert "answer" in with_library.link_error()


def test_rebuilt_library_calls_back_into_the_executable(with_library):
    with_library.set_answer("first()", "int table[2] = {4, 5}, first(void);")
    with_library.relink("libanswer.so")
    with_library.relink(prints="4")


def test_rebuilt_library_has_a_new_default_version(with_library):
    for version in ("V1", "V2"):
        with_library.write("versions.map", f"{version} {{ *; }};")
        with_library.link("-shared -Wl,-soname,libanswer.so,--version-script=versions.map answer.o", "libanswer.so")
        with_library.relink(prints="1")
        assert f"answer@{version}" in with_library.output_of("nm -D out/app")


def test_program_becomes_dynamic_when_a_library_replaces_an_archive(ws):
    ws.cflags = "-fPIC"
    ws.set_answer(1)
    ws.archive("libanswer.a", "answer.o")
    ws.compile("start.c", "int answer(void); void _start(void) { answer(); }")
    ws.link("-nostdlib -no-pie start.o -L. -lanswer", mode="full")
    ws.run(f"{ws.cc} -shared -nostdlib answer.o -o libanswer.so")
    ws.relink(mode="full")
    ws.run("rm libanswer.so")
    ws.relink(mode="full")


def test_thousands_of_inputs_come_go_and_move(ws):
    """They are examined in batches, and their records are stored in pages that a patch rewrites only if it must."""
    ws.compile("main.c", 'int printf(); extern int __start_list[], __stop_list[];'
               'int main(void) { int sum = 0; for (int *n = __start_list; n < __stop_list; n++) sum += *n;'
               'printf("%d", sum); }')
    template = (ws / ws.compile("one.s", '.section list, "a"; .ascii "MINE"; .section .note.GNU-stack')).read_bytes()
    for number in range(2100):
        ws.write(f"{number}.o", template.replace(b"MINE", number.to_bytes(4, "little")))
    ws.write("named", "INPUT(1500.o)")
    time.sleep(0.05)  # So that their records are trusted.
    every = list(range(2100))
    mode = "full"
    for numbers in (every, every[:70] + every[71:], every[:2090], every[:64], every[:96], every[1::-1] + every[2:96],
                    every):
        words = " ".join("named" if number == 1500 else f"{number}.o" for number in numbers)
        ws.write("inputs", words)
        ws.link("main.o @inputs", mode=mode, prints=str(sum(numbers)), reference=False, compare=False)
        mode = "patched"
        assert ws.link("main.o @inputs", mode="unchanged", reference=False, compare=False).report["inputs_read"] == 0
    ws.run("rm 1100.o 2060.o")
    assert ws.run("bin/ld main.o @inputs", status=1).stderr.startswith("reweld: error: cannot find 1100.o")
