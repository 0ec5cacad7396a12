"""The workarounds for the Cortex-A53. qemu does not have its errata, so the tests look at the code as well."""

import re

import pytest

from workspace import NEEDS_AARCH64, PRINT_ANSWER

pytestmark = NEEDS_AARCH64

STORE = "str xzr, [sp, -8]"


def mnemonics(ws, count):
    start = ws.symbols()["answer"]
    code = ws.output_of(f"objdump -d --start-address={start} --stop-address={start + 4 * count} out/app")
    return " ".join(re.findall(r"^ +\w+:\t\w+ \t(\S+)", code, re.M))


@pytest.mark.parametrize("offset, between, expected", [
    (0xff8, STORE, "adrp stur b"), (0xffc, f"{STORE}; mov x1, 0", "adrp stur mov b"), (0xff4, STORE, "adrp stur ldr"),
    (0xffc, f"{STORE}; b 1f; 1:", "adrp stur b ldr"), (0xff8, "mov x1, 0", "adrp mov ldr")])
def test_only_a_dangerous_load_takes_a_detour_and_follows_its_symbol(arm, offset, between, expected):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", f"""
        .globl answer
        .p2align 12; .space {offset}
        answer: adrp x0, value; {between}; ldr w0, [x0, :lo12:value]; ret""")
    for padding, mode in ((1, "full"), (5000, "patched")):
        arm.compile("value.c", f"char pad[{padding}] = {{1}}; int value = 7;", "-fno-toplevel-reorder")
        report = arm.link("main.o answer.o value.o -Wl,--fix-cortex-a53-843419", mode=mode, prints="7",
                          compare=offset == 0xff8).report
        assert mnemonics(arm, len(expected.split())) == expected
    assert report["inputs_read"] == 1


def test_section_has_room_for_the_detours_of_any_address(arm):
    """Wherever a patch puts these three pages of sequences, several of them end a page."""
    arm.compile("main.c", PRINT_ANSWER + "int value = 1;")
    arm.set_answer(0)
    arm.link("main.o answer.o -Wl,--fix-cortex-a53-843419", prints="0")
    for skipped in range(3):
        arm.compile("answer.s", f"""
            .globl answer
            answer: mov w0, 0; .rept {skipped}; nop; .endr
            .rept 1024; adrp x1, value; {STORE}; ldr w2, [x1, :lo12:value]; add w0, w0, w2; .endr
            ret""")
        arm.relink(prints="1024")
        rows = re.findall(r"^ +(\w+):\t\w+ \t(\S+)", arm.output_of("objdump -d -j .text out/app"), re.M)
        assert not [address for (address, first), (_, second), (_, third) in zip(rows, rows[1:], rows[2:])
                    if int(address, 16) % 4096 >= 0xff8 and (first, second, third) == ("adrp", "stur", "ldr")]


def test_section_grows_only_if_its_alignment_lets_a_sequence_end_a_page(arm):
    arm.compile("vectors.s", f"""
        .globl _start, answer
        .p2align 11; _start: answer: adrp x0, value; {STORE}; ldr w0, [x0, :lo12:value]; .p2align 11
        .data; value: .word 1""")
    link = "bin/ld --fix-cortex-a53-843419 -T script vectors.o -o out/app"
    arm.write("script", 'SECTIONS { .text 0x400000 : { *(.text) } ASSERT(SIZEOF(.text) == 0x800, "it has grown") }')
    arm.run(link)
    arm.write("script", "SECTIONS { .text 0x400ff8 : SUBALIGN(4) { *(.text) } }")
    arm.run(link)
    assert mnemonics(arm, 3) == "adrp stur b"


def test_multiplication_behind_a_store_takes_a_detour_unless_it_is_data(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", f"""
        .globl answer
        answer: mov x0, 3; {STORE}; madd x0, x0, x0, x0; {STORE}; mul x0, x0, x0; ldr w1, 1f; lsr w1, w1, 24
        add x0, x0, x1; ret
        .word 0xf81f83ff; 1: .word 0x9b000000""")
    arm.link("main.o answer.o -Wl,--fix-cortex-a53-835769", prints=str(144 + 0x9b))
    assert mnemonics(arm, 5) == "mov stur b stur mul"
