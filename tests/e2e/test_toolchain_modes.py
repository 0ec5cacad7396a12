"""Compiler options that change what a linker is given. Each is linked, edited and patched."""

import re

import pytest

from workspace import PRINT_ANSWER, additions, needs

CLANG = needs("clang")
VARIED = """
    struct Pair { int left, right; } pair = {1, 2};
    static __thread int near = 1; __thread int far = 2; char big[1 << 17] = {1}, empty[1 << 17];
"""


def link_then_patch(ws, compile_flags, link_flags):
    ws.compile("main.c", PRINT_ANSWER + "struct Pair { int left, right; } other;", compile_flags)
    ws.set_answer("pair.left + near++ + far + big[0] + empty[0]", VARIED, compile_flags)
    assert ws.link(f"{link_flags} main.o answer.o", mode="full", prints="5").stderr == ""
    ws.set_answer(f"{additions(100)} + pair.right + near++ + far + big[0] + added.n",
                  VARIED + "struct Added { long n; } added = {1000};", compile_flags)
    assert ws.relink(prints="1106").stderr == ""


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fsanitize=address"), ("gcc", "-fsanitize=undefined"), ("gcc", "-pg"),
    ("gcc", "-fPIC -O2 -mtls-dialect=gnu2"), ("gcc", "-fPIC -O2 -fno-plt"),
    ("gcc", "-mcmodel=medium"), ("gcc", "-mcmodel=medium -fno-pie -no-pie"),
    ("gcc", "-mcmodel=large -fPIC"), ("gcc", "-mcmodel=large -fno-pie -static"),
    ("gcc", "-fpatchable-function-entry=3 -ffunction-sections -Wl,--gc-sections"),
    pytest.param("clang", "-fsanitize=address,undefined -Wl,--gc-sections", marks=CLANG),
    pytest.param("clang", "-fsanitize-coverage=inline-8bit-counters,pc-table", marks=CLANG),
    pytest.param("clang", "-mcmodel=large", marks=CLANG),
    pytest.param("musl-gcc", "", marks=needs("musl-gcc")),
    pytest.param("musl-gcc", "-static", marks=needs("musl-gcc")),
])
def test_code_generation(ws, compiler, flags):
    ws.cc = compiler
    link_then_patch(ws, flags, flags)


@needs("gdb", "llvm-dwarfdump")
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gz"), ("gcc", "-Wa,--compress-debug-sections=zstd"), ("gcc", "-g3"), ("gcc", "-g3 -gdwarf-4"),
    ("gcc", "-gsplit-dwarf"), ("gcc", "-gsplit-dwarf -gdwarf-4"), ("gcc", "-gdwarf64"),
    ("gcc", "-fdebug-types-section"), ("gcc", "-fdebug-types-section -gdwarf-4"),
    ("gcc", "-fno-asynchronous-unwind-tables"),
    pytest.param("clang", "-gsplit-dwarf", marks=CLANG), pytest.param("clang", "-gpubnames", marks=CLANG),
])
def test_debug_information(ws, compiler, flags):
    ws.cc = compiler
    link_then_patch(ws, flags, "")
    done = ws.run("gdb -nx -batch -ex 'print added' -ex 'print pair' -ex 'info line main' out/app")
    assert "{n = 1000}" in done.stdout and "{left = 1, right = 2}" in done.stdout and "main.c" in done.stdout
    assert done.stderr == ws.run("gdb -nx -batch -ex 'print added' gnu/app").stderr.replace("gnu/", "out/")
    assert ws.run("llvm-dwarfdump --debug-info --debug-types --debug-line out/app").stderr == ""


@pytest.mark.parametrize("method, machine", [("zlib", "-m64"), ("zstd", "-m64"), ("zlib", "-m32")])
def test_compressed_output(ws, method, machine):
    ws.compile("main.c", "#include <stdio.h>\n#line 9\nint main(void) { fputs(\"1\", stdout); }", f"-g3 {machine}")
    ws.link(f"{machine} main.o -Wl,--compress-debug-sections={method}", mode="one-shot", prints="1")
    assert method.upper() in ws.output_of("readelf -tW out/app")
    assert "main.c:9" in ws.output_of(f"addr2line -e out/app {ws.symbols()['main']:x}")


def test_gcov_counts_after_a_patch(ws):
    link_then_patch(ws, "--coverage", "--coverage")
    ws.run("rm *.gcda && out/app")
    assert "Lines executed:100.00%" in ws.output_of("gcov answer.c")


@needs("clang", "llvm-profdata", "llvm-cov")
def test_llvm_coverage_counts_after_a_patch(ws):
    ws.cc = "clang"
    link_then_patch(ws, "-fprofile-instr-generate -fcoverage-mapping", "-fprofile-instr-generate")
    ws.run("out/app && llvm-profdata merge default.profraw -o counts")
    assert re.search(r"\| +1\|int answer", ws.output_of("llvm-cov show out/app -instr-profile=counts"))


def test_control_flow_protection_needs_every_object(ws):
    ws.compile("main.c", "void show(void); int main(void) { show(); }")
    ws.compile("show.c", '#include <stdio.h>\nint answer(void); void show(void) { printf("%d", answer()); }',
               "-fPIC -fcf-protection")
    steps = (("none", "full"), ("full", "full"), ("full -O2", "patched"), ("none", "patched"), ("full", "patched"))
    for value, (flag, mode) in enumerate(steps):
        ws.set_answer(value, flags=f"-fPIC -fcf-protection={flag}")
        ws.link("-shared -nostartfiles show.o answer.o", "libshow.so", mode=mode)
        ws.link("main.o -L{out} -lshow", prints=str(value))
        assert ("IBT, SHSTK" in ws.output_of("readelf -n out/libshow.so")) == (flag != "none")
        assert (".plt.sec" in ws.output_of("readelf -SW out/libshow.so")) == (value > 0)


def test_old_constructor_lists_are_patched(ws):
    def list_in(section, *words):
        functions = "".join(f'static void {word}(void) {{ puts("{word}"); }}' for word in words)
        return (f'int puts(const char *); {functions} __attribute__((used, section("{section}"), aligned(8)))'
                f'static void (*list_{words[0]}[])(void) = {{{", ".join(words)}}};')
    ws.compile("main.c", list_in(".init_array", "modern") + "int main(void) {}")
    ws.compile("old.c", list_in(".ctors", "a", "b"))
    ws.link("main.o old.o", prints="modern b a")
    ws.compile("old.c",
               list_in(".ctors", "a", "b", "c") + list_in(".ctors.65000", "early") + list_in(".dtors", "x", "y"))
    ws.relink(prints="early modern c b a x y")


def test_data_beyond_two_gibibytes(ws):
    ws.cflags = "-mcmodel=medium"
    ws.compile("main.c", PRINT_ANSWER + "char huge[3ul << 30];")
    for value in (1, 2):
        ws.set_answer(f"(huge[(3ul << 30) - 1] = {additions(50 * value)}) + small", "extern char huge[]; int small;")
        ws.link("main.o answer.o", mode="patched" if value == 2 else "full", prints=str(50 * value))
