"""-fsplit-stack. GNU ld leaves such code as it is, so its programs overflow their stacks and are not run."""

import re

import pytest

from workspace import PRINT_ANSWER, needs

# Far more than the pieces of stack that __morestack gives.
DEEP = "int deep(void) { volatile char b[200000]; for (int i = sizeof b; i--;) b[i] = 1; return b[0]; }"


def descent(frame_size):
    return f"""int deep(void);
        int down(int n) {{ volatile char b[{frame_size}]; b[0] = deep(); return n ? down(n - 1) + b[0] : 0; }}
        int answer(void) {{ return down(300); }}"""


def code_of(ws, function):
    return ws.output_of(f"objdump --disassemble={function} out/app")


@pytest.mark.parametrize("compiler, machine, flags", [
    ("gcc", "-m64", "-fcf-protection"), ("gcc", "-m32", ""),
    pytest.param("clang", "-m64", "-O1", marks=needs("clang"))])
def test_caller_of_ordinary_code_gets_a_large_stack(ws, compiler, machine, flags):
    ws.cc, ws.driver, ws.cflags = compiler, "gcc", f"-g {machine} {flags} -ffunction-sections"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("deep.c", DEEP)
    for frame_size, mode in ((100, "full"), (3000, "patched")):
        ws.compile("answer.c", descent(frame_size), "-fsplit-stack")
        ws.link(f"{machine} main.o answer.o deep.o -fsplit-stack -Wl,--gc-sections", mode=mode, prints="300",
                reference=False)
        assert "<__morestack_non_split>" in code_of(ws, "down") and "<__morestack>" in code_of(ws, "answer")


def test_unchanged_caller_follows_its_callee(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("answer.c", descent(100), "-fsplit-stack")
    for flags, mode in (("-fsplit-stack", "full"), ("", "patched"), ("-fsplit-stack", "patched")):
        ws.compile("deep.c", DEEP, flags)
        ws.link("main.o answer.o deep.o -fsplit-stack", mode=mode, prints="300", reference=False)
        assert ("non_split" in code_of(ws, "down")) == (not flags)


def test_partial_link_keeps_the_mark_and_refuses_a_mixture(ws):
    ws.compile("main.c", PRINT_ANSWER, "-fsplit-stack")
    ws.compile("answer.c", descent(100), "-fsplit-stack")
    ws.compile("deep.c", DEEP)
    ws.link("-r main.o answer.o", "both.o")
    ws.link("out/both.o deep.o -fsplit-stack", prints="300", reference=False)
    assert "-r cannot join answer.o" in ws.link_error("-r answer.o deep.o", "mixed.o", reference=False)


def test_function_without_a_check_is_refused_unless_its_object_says_so(ws):
    ws.compile("main.c", "int main(void) {}")
    source = '.type bare, @function\nbare: jmp puts@PLT\n.size bare, . - bare\n.section .note.GNU-split-stack, ""\n'
    ws.compile("bare.s", source, "-Wa,--noexecstack")
    assert "bare.o: bare calls puts" in ws.link_error("main.o bare.o", reference=False)
    ws.compile("bare.s", source + '.section .note.GNU-no-split-stack, ""', "-Wa,--noexecstack")
    ws.link("main.o bare.o")


def test_room_for_ordinary_code_is_chosen(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("deep.c", DEEP)
    ws.compile("answer.c", descent(3000), "-fsplit-stack")
    asked = []
    for size in (0x100000, 0x300000):
        ws.link(f"main.o answer.o deep.o -fsplit-stack -Wl,--split-stack-adjust-size={size}", prints="300",
                reference=False)
        asked.append(int(re.search(r"lea +-(\w+)\(%rsp\),%r1[01]", code_of(ws, "down"))[1], 16))
    assert asked[1] - asked[0] == 0x200000
