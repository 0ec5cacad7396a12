"""Link-time optimisation through the plugins of gcc and clang."""

import pytest

from workspace import PRINT_ANSWER, needs

CLANG = needs("clang")


@pytest.fixture(params=["gcc -flto", pytest.param("clang -flto", marks=CLANG),
                        pytest.param("clang -flto=thin", marks=CLANG)])
def lto(ws, request):
    ws.cc = f"{request.param} -O2"
    ws.cxx = ws.cc.replace("gcc", "g++").replace("clang", "clang++")
    return ws


def test_objects_and_archives_of_both_kinds(lto):
    lto.compile("main.c", PRINT_ANSWER + "int called_back(void) { return 40; }")
    lto.set_answer("native() + 2", "int native(void);")
    lto.compile("native.c", "int called_back(void); int native(void) { return called_back(); }", "-fno-lto")
    lto.compile("unused.c", 'int puts(const char *); __attribute__((constructor)) void unused(void) { puts("no"); }')
    lto.archive("libmixed.a", "unused.o native.o answer.o")
    link = lto.link("main.o libmixed.a", mode="one-shot", prints="42")
    assert "main.o" in link.report["reason"] and link.stderr == ""
    assert ("answer" in lto.symbols()) == ("answer" in lto.symbols("gnu/app"))
    assert not (lto / "out/.reweld").exists()


def test_cxx_shares_groups_with_machine_code(lto):
    shared = "inline int next() { static int calls; return ++calls; }"
    lto.compile("main.cc", shared + """
        extern "C" int printf(const char *, ...); void risk();
        int main() { next(); try { risk(); } catch (int n) { printf("%d", n); } }""")
    lto.compile("risk.cc", shared + "void risk() { throw next(); }", "-fno-lto -O0")
    for order in ("main.o risk.o", "risk.o main.o"):
        lto.link(order, prints="2")


def test_shared_library_keeps_its_exports(lto):
    lto.set_answer("inner()", "int inner(void) { return 3; }", "-fPIC")
    lto.write("exports", "{ global: answer; local: *; };")
    lto.link("-shared answer.o -Wl,--version-script=exports", "libanswer.so", mode="one-shot")
    assert list(lto.symbols("out/libanswer.so", "-D")) == ["answer"]
    lto.link(lto.compile("main.c", PRINT_ANSWER) + " -L{out} -lanswer", prints="3")


def test_library_that_only_the_compiled_code_needs_calls_back(lto):
    lto.compile("divide.c", "int hook(void); __int128 __divti3(void) { return hook(); }", "-fPIC -fno-lto")
    lto.link("-shared divide.o", "libdivide.so")
    lto.compile("main.c", PRINT_ANSWER + "int hook(void) { return 9; }")
    lto.set_answer("wide / wide", "volatile __int128 wide = 4;")
    lto.link("main.o answer.o -Wl,--as-needed -L{out} -ldivide", prints="9")


def test_static_link_with_wrapping_and_a_map(lto):
    lto.compile("main.c",
                PRINT_ANSWER + "int __real_answer(void); int __wrap_answer(void) { return __real_answer() + 1; }")
    lto.set_answer(1, flags="-fno-lto")
    lto.link("-static main.o answer.o -Wl,--wrap=answer,-Map={out}/map,--dependency-file={out}/deps", prints="2")
    assert "main.o" in (lto / "out/deps").read_text() and "LTO" not in (lto / "out/deps").read_text()


def test_errors_are_reported(lto):
    lto.compile("main.c", PRINT_ANSWER)
    assert "undefined symbol: answer\n>>> referenced by main.c:1" in lto.link_error("main.o")
    lto.run("cp main.o again.o")
    assert "duplicate symbol: main\n>>> defined in main.o\n>>> defined in again.o" in lto.link_error("main.o again.o")


def test_relocatable_output(lto):
    lto.compile("main.c", PRINT_ANSWER)
    lto.set_answer(5)
    lto.link("-r -nostdlib main.o answer.o", "both.o")
    lto.link("out/both.o", prints="5")


def test_an_incremental_output_can_turn_to_lto_and_back(linked):
    linked.set_answer(2, flags="-flto -O2 -ffat-lto-objects")
    linked.relink(mode="one-shot", prints="2")
    linked.set_answer(3)
    linked.relink(mode=None, prints="3")


@CLANG
def test_intermediate_code_without_its_plugin_is_refused(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.cc = "clang"
    ws.set_answer(1, flags="-flto")
    assert "answer.o: holds intermediate code" in ws.link_error("main.o answer.o", reference=False)
    assert "cannot load the plugin absent.so" in ws.run("bin/ld -plugin absent.so answer.o", status=1).stderr
    ws.driver = "gcc"
    assert "link with the compiler that made it" in ws.link_error("main.o answer.o", reference=False)


def test_fat_objects_are_optimised_once_the_plugin_is_given(ws):
    ws.cflags = "-O2 -flto -ffat-lto-objects"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(4)
    ws.link("main.o answer.o -O2 -fno-lto", mode="full", prints="4")
    ws.link("main.o answer.o -O2 -flto", mode="one-shot", prints="4")
    assert "answer" not in ws.symbols()
