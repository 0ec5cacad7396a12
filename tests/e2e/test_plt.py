"""The forms of x86-64's PLT, and of the calls that do without it."""

import re

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER

# Steps through a first call of an import, and unwinds from every instruction on the way.
STEPPER = r"""
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    #include <unwind.h>
    int main(void);
    static int steps, complete;
    static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
      if (_Unwind_GetRegionStart(frame) == (_Unwind_Ptr)main) *(int *)found = 1;
      return _URC_NO_REASON;
    }
    static void on_step(int signal) { int found = 0; _Unwind_Backtrace(visit, &found); steps++; complete += found; }
    __attribute__((noinline)) static void call(const char *text) {
      __asm__ volatile("pushf; orl $256, (%%rsp); popf" ::: "memory");
      volatile size_t size = IMPORT;
      __asm__ volatile("pushf; andl $~256, (%%rsp); popf" ::: "memory");
    }
    int main(void) {
      on_step(0);
      signal(SIGTRAP, on_step);
      call("text");
      puts(steps > 5 && steps == complete ? "complete" : "broken");
    }"""


@pytest.fixture
def program(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1)
    return ws


@pytest.mark.parametrize("kind, flags", [("pie", ""), ("no-pie", "-Wl,-z,ibtplt"), ("static", "")])
def test_unwinder_finds_the_caller_from_within_the_plt(ws, kind, flags):
    code, link = EXECUTABLE_KINDS[kind]
    arguments = f"{link} {flags} main.o -Wl,--eh-frame-hdr"
    for mode, calls in (("full", "strlen(text)"), ("patched", 'strlen(text) + strspn(text, "ab")')):
        ws.compile("main.c", STEPPER.replace("IMPORT", calls), f"{code} -fno-builtin")
        ws.link(arguments, mode=mode, prints="complete", reference=kind != "static")
    ws.env["REWELD_INCREMENTAL"] = "0"
    ws.link(arguments, mode="one-shot", prints="complete", reference=False)
    ws.link(f"{arguments} -Wl,--no-ld-generated-unwind-info", prints="broken", reference=False)


@pytest.mark.parametrize("flags", ["-pie", "-no-pie -Wl,-z,now", "-static"])
def test_plt_with_retpolines_has_no_indirect_jump(program, flags):
    for mode, value in (("full", "1"), ("patched", 'strlen(getenv("LC_ALL"))')):
        program.set_answer(value, "char *getenv();")
        program.link(f"{flags} main.o answer.o -Wl,-z,retpolineplt", mode=mode, prints="1", compare=False)
        code = program.output_of("objdump -d -j .plt out/app")
        assert "lfence" in code and not re.search(r"(jmp|call) +\*", code)
    assert "cannot be combined" in program.link_error("main.o answer.o -Wl,-z,retpolineplt,-z,shstk", reference=False)


@pytest.mark.parametrize("flags, table", [("", ".plt"), ("-Wl,-z,ibtplt", ".plt.sec")])
def test_marked_plt_tells_the_loader_where_its_jumps_are(program, flags, table):
    for mode, value in (("full", "1"), ("patched", "getpid() > 0")):
        program.set_answer(value)
        program.link(f"{flags} main.o answer.o -Wl,-z,mark-plt", mode=mode, prints="1", compare=False)
        code = program.output_of(f"objdump -d -j {table} out/app")
        slots = re.findall(r"^0*(\w+) .*JUMP_SLOT.*\+ (\w+)$", program.output_of("readelf -rW out/app"), re.M)
        assert slots and all(re.search(rf"^ *{jump}:.*jmp +\*.*# {slot} ", code, re.M) for slot, jump in slots)
        start = re.search(r"^0*(\w+) <", code, re.M)[1]
        assert re.search(rf"70000000 .* 0x{start}\n", program.output_of("readelf -d out/app"))
        assert "GLIBC_2.36" in program.output_of("readelf -V out/app")


@pytest.mark.parametrize("machine", ["-m64", "-m32"])
@pytest.mark.parametrize("form, pattern", [("prefix-addr", "67 e8"), ("prefix-0x2e", "2e e8"),
                                           ("suffix-nop", r"e8( \w\w){4} 90"), ("suffix-0xf8", r"e8( \w\w){4} f8")])
def test_relaxed_call_is_padded_as_asked(ws, machine, form, pattern):
    ws.compile("main.c", PRINT_ANSWER, f"{machine} -fPIC -fno-plt")
    for mode, padding in (("full", 1), ("patched", 4000)):
        ws.set_answer(1, f'__asm__(".zero {padding}");', machine)
        ws.link(f"{machine} main.o answer.o -Wl,-z,call-nop={form}", mode=mode, prints="1")
        for directory in ("gnu", "out"):
            code = re.findall(r":\t([\w ]+?) *\t", ws.output_of(f"objdump --disassemble=main {directory}/app"))
            assert re.search(pattern, " ".join(code))


def test_unmarked_load_from_the_got_is_relaxed_only_in_code(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("value.c", "int value = 3;")
    ws.compile("answer.s", """
        .globl answer
        answer: mov value@GOTPCREL(%rip), %rax
        lea entry(%rip), %rcx
        movslq (%rcx), %rdx
        mov 4(%rcx, %rdx), %rcx
        mov (%rcx), %ecx
        add (%rax), %ecx
        mov %ecx, %eax
        ret
        .section .rodata
        .byte 0x8b, 0x05
        entry: .long value@GOTPCREL - 4""", "-Wa,-mrelax-relocations=no,--noexecstack")
    ws.link("main.o answer.o value.o", prints="6", reference=False, compare=False)
    assert re.search(r"lea .*<value>", ws.output_of("objdump --disassemble=answer out/app"))
