"""The i386 target: its relocations, relaxations and PLT."""

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER, additions, needs


@pytest.fixture
def ws(ws):
    ws.cflags = "-g -m32"
    return ws


@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_each_kind_of_executable_is_patched(ws, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.compile("main.c", PRINT_ANSWER, compile_flag)
    ws.set_answer(1, flags=compile_flag)
    ws.link(f"-m32 {link_flag} main.o answer.o", mode="full", prints="1")
    ws.set_answer(f"{additions(200)} + *pointer + strlen(text) + (environ != 0)",
                  '#include <string.h>\nextern char **environ; __thread char text[9] = "abc";'
                  "int pair[2] = {1, 20}, *pointer = pair + 1;", compile_flag)
    ws.relink(prints="224")


@pytest.mark.parametrize("flags", [
    "-fPIC", "-fPIC -O2", "-fPIC -O2 -fno-plt", "-fPIC -O2 -mtls-dialect=gnu2", "-fPIC -ftls-model=initial-exec",
    "-fno-pie -O2", "-fno-pie -O2 -fno-plt",
])
def test_thread_local_models(ws, flags):
    ws.compile("theirs.c", "__thread int before = 1, imported = 300;", "-fPIC")
    ws.link("-m32 -shared theirs.o", "libtheirs.so")
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("++first + ++second + own + imported",
                  "static __thread int first = 1, second = 2; __thread int own = 40; extern __thread int imported;",
                  flags)
    ws.link("-m32 -no-pie main.o answer.o -L{out} -ltheirs", prints="345")
    if "-fPIC" in flags:
        ws.link("-m32 -shared answer.o -L{out} -ltheirs", "libanswer.so")
        ws.link("-m32 main.o -L{out} -lanswer -Wl,-rpath-link,{out}", "user", prints="345")


def test_thread_local_offsets_that_are_subtracted(ws):
    ws.compile("main.c", PRINT_ANSWER + "__thread int before = 1, value = 21;")
    ws.compile("answer.s", """
        .globl answer; .type answer, @function
        answer: call 1f
        1:  pop %ecx
            add $_GLOBAL_OFFSET_TABLE_+(.-1b), %ecx
            mov %gs:0, %edx
            sub value@gottpoff(%ecx), %edx
            mov (%edx), %eax
            mov %gs:0, %edx
            sub value@gottpoff(%ecx), %edx
            add (%edx), %eax
            ret
        .section .note.GNU-stack""")
    ws.link("-m32 main.o answer.o", prints="42")
    ws.link("-m32 -shared answer.o", "libanswer.so")
    ws.link("-m32 main.o -L{out} -lanswer", "user", prints="42")


@pytest.mark.parametrize("kind", ["pie", "no-pie"])
def test_got_loads_are_relaxed(ws, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.compile("main.c", PRINT_ANSWER + "int base = 4; int twice(int n) { return 2 * n; }")
    ws.set_answer("twice(base) + 1", "extern int base; int twice(int);", f"{compile_flag} -O2 -fno-plt")
    ws.link(f"-m32 {link_flag} main.o answer.o", prints="9")
    assert "<twice>" in ws.output_of("objdump --disassemble=answer out/app")


@pytest.mark.parametrize("kind", ["pie", "no-pie"])
def test_plt_with_branch_tracking(ws, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.compile("main.c", PRINT_ANSWER, compile_flag)
    ws.set_answer(1, flags=compile_flag)
    ws.link(f"-m32 {link_flag} main.o answer.o -Wl,-z,ibtplt,-z,lazy", prints="1")
    assert "endbr32" in ws.output_of("objdump -d -j .plt.sec out/app")


def test_pointer_to_an_ifunc_can_be_called_from_another_module(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("qsort(list, 2, sizeof *list, compare), list[0]", """
        #include <stdlib.h>
        static int plain(const void *a, const void *b) { return *(int *)a - *(int *)b; }
        static void *choose(void) { return plain; }
        int compare(const void *, const void *) __attribute__((ifunc("choose")));
        int list[] = {9, 5};""")
    ws.link("-m32 main.o answer.o", prints="5", reference=False)


def test_code_that_is_not_position_independent_gets_text_relocations(ws):
    ws.compile("main.c", PRINT_ANSWER, "-fno-pie")
    ws.set_answer("atoi(text)", '#include <stdlib.h>\nchar text[] = "12";', "-fno-pic")
    assert "DT_TEXTREL" in ws.link("-m32 -shared answer.o", "libanswer.so").stderr
    ws.link("-m32 -pie main.o -L{out} -lanswer", prints="12")
    ws.set_answer(f"{additions(100)} + atoi(text)", '#include <stdlib.h>\nchar text[] = "13";', "-fno-pic")
    ws.relink("libanswer.so")
    ws.check_prints("113")


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=needs("clang++"))])
def test_exceptions_and_debug_lines(ws, compiler):
    ws.cxx = compiler
    ws.compile("main.cc", 'extern "C" int printf(const char *, ...); void risk();'
                          'int main() { try { risk(); } catch (int n) { printf("%d", n); } }')
    ws.compile("risk.cc", "void risk() { throw 1; }")
    ws.link("-m32 main.o risk.o", prints="1")
    ws.compile("risk.cc", f"#line 7\nvoid risk() {{ throw {additions(99)}; }}")
    ws.relink(prints="99")
    assert "risk.cc:7" in ws.output_of(f"addr2line -e out/app {ws.symbols()['_Z4riskv']:x}")


def test_an_object_for_the_other_machine_is_refused(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1, flags="-m64")
    assert "answer.o: is for another machine than i386" in ws.link_error("-m32 main.o answer.o")


def test_addend_of_a_subtracted_offset_is_not_negated(ws):
    ws.compile("main.c", PRINT_ANSWER + "__thread int values[3] = {1, 2, 3};")
    ws.compile("answer.s", """
        .globl answer
        answer: mov %gs:0, %eax
            sub $values@tpoff-8, %eax
            mov (%eax), %eax
            ret
        .section .note.GNU-stack""")
    ws.link("-m32 main.o answer.o", prints="3")


def test_local_exec_code_in_a_library(ws):
    variables = '__thread int before[%d] = {1}, exported = 300, hidden __attribute__((visibility("hidden"))) = 20;'
    ws.compile("main.c", PRINT_ANSWER + "__thread int first = 7;")
    ws.compile("variables.c", variables % 1)
    ws.set_answer("++own[1] + hidden + exported",
                  "static __thread int own[2] = {5, 1}; extern __thread int hidden, exported;",
                  "-fno-pic -ftls-model=local-exec")
    ws.link("-m32 -shared variables.o answer.o", "libanswer.so")
    ws.link("-m32 main.o -L{out} -lanswer", prints="322")
    ws.compile("variables.c", variables % 3)
    ws.relink("libanswer.so")
    ws.check_prints("322", "app", True)


def test_distance_from_the_got_to_an_exported_variable(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("value.c", "int value = 42;")
    ws.compile("answer.s", """
        .globl answer; .type answer, @function
        answer: call 1f
        1:  pop %ecx
            add $_GLOBAL_OFFSET_TABLE_+(.-1b), %ecx
            mov value@GOTOFF(%ecx), %eax
            ret
        .section .note.GNU-stack""")
    ws.link("-m32 -shared answer.o value.o", "libanswer.so")
    ws.link("-m32 main.o -L{out} -lanswer", prints="42")
    ws.compile("value.c", "int before = 1, value = 43;")
    ws.relink("libanswer.so")
    ws.check_prints("43", "app", True)
