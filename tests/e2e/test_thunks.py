"""Calls further than the 128 MiB that an AArch64 branch reaches. Outputs that large are slow to check, so most tests
make the distance with addresses instead."""

import re

import pytest

from workspace import NEEDS_AARCH64, PRINT_ANSWER, additions

pytestmark = NEEDS_AARCH64


def branch_target(ws, function, output="app"):
    """Where the first `bl` of a function leads."""
    code = ws.output_of(f"objdump -d --disassemble={function} out/{output}")
    return int(re.search(r"\tbl\t(\w+)", code)[1], 16)


def test_patch_adds_and_reuses_thunks_without_reading_the_callers(arm):
    def link(mode, prints):
        return arm.link("main.o answer.o other.o gap.o", mode=mode, prints=prints, reference=False, compare=False)

    arm.compile("main.c", PRINT_ANSWER + "int near(void) { return 10; }")
    arm.compile("other.c", "int answer(void); int other(void) { return answer() + 1; }")
    arm.compile("gap.s", ".space 129 << 20")
    arm.set_answer(1)
    link("full", "1")
    assert branch_target(arm, "main") == arm.symbols()["answer"]

    # It outgrows its slot and moves behind the gap, from where it calls back, also to the PLT.
    arm.set_answer(f'near() + (atoi("5") == 5) + {additions(100)}', "int near(void), atoi(const char *);")
    assert link("patched", "111").report["inputs_read"] <= 2
    thunk, far = branch_target(arm, "main"), arm.symbols()["answer"]
    assert far - arm.symbols()["main"] > 128 << 20 and branch_target(arm, "other") == thunk

    arm.set_answer("before()", f"int near(void); int before(void) {{ return near() + {additions(300)}; }}")
    assert link("patched", "310").report["inputs_read"] == 1
    assert branch_target(arm, "main") == thunk and arm.symbols()["answer"] != far


FAR = '__attribute__((section(".far"), noinline))'


@pytest.mark.parametrize("flags", ["-pie", "-static"])
def test_calls_reach_a_section_at_a_distant_address(arm, flags):
    arm.compile("main.c", f"""
        int printf(const char *, ...);
        __attribute__((noinline)) static int near(int n) {{ return n + 1; }}
        {FAR} static int far(int n) {{ printf("far "); return near(n); }}
        int main(void) {{ printf("%d", far(1) + far(2)); }}""", "-O2")
    arm.link(f"{flags} main.o -Wl,--section-start=.far=0x30000000", mode="one-shot", prints="far far 5",
             reference=False)


EXIT = "mov x8, 93; svc 0"


def test_thunk_reaches_beyond_4_gib_and_code_runs_past_an_island(arm):
    arm.compile("start.s", f"""
        .globl _start
        .section .first, "ax"; _start: mov x0, 1; bl double; b.al 1f; 1: bl double
        .section .second, "ax"; {EXIT}
        .section .far, "ax"; double: add x0, x0, x0; ret""")
    arm.write("script", "SECTIONS { .first 0x400000 : { *(.first) } .second : { *(.second) } "
                        ".far 0x500000000 : { *(.far) } }")
    arm.run("bin/ld -T script start.o -o out/app && qemu-aarch64 out/app", status=4)
    message = arm.run("bin/ld -pie -T script start.o -o out/pie", status=1).stderr
    assert "R_AARCH64_CALL26 against .far is out of range" in message


@pytest.mark.parametrize("binding", ["globl", "local"])
def test_addend_takes_a_call_out_of_a_small_program(arm, binding):
    """Boot code calls the address that a function has once memory is mapped."""
    arm.compile("start.s", f"""
        .globl _start
        _start: bl mapped + 0x40000000
        .section .text.mapped, "ax"; .{binding} mapped; mapped: ret""")
    arm.run("bin/ld start.o -o out/app")
    thunk = branch_target(arm, "_start")
    code = arm.output_of(f"objdump -d --start-address={thunk} --stop-address={thunk + 8} out/app")
    page, offset = re.search(r"adrp\tx16, (\w+).*x16, #(\w+)", code, re.S).groups()
    assert int(page, 16) + int(offset, 16) == arm.symbols()["mapped"] + 0x40000000


def test_thunk_brings_the_landing_pad_that_its_target_lacks(arm):
    """qemu enforces branch protection in a program that is marked."""
    arm.compile("start.c", f"""
        {FAR} static int far(int n) {{ return n + 1; }}
        void _start(void) {{ register long status __asm__("x0") = far(6); __asm__ volatile("{EXIT}" :: "r"(status)); }}
        """, "-O1 -fno-ipa-cp -mbranch-protection=bti")
    arm.run("bin/ld --section-start=.far=0x30000000 start.o -o out/app")
    assert "BTI" in arm.output_of("readelf -n out/app")
    assert "bti" not in arm.output_of("objdump --disassemble=far out/app").partition("ret")[0]
    arm.run("qemu-aarch64 out/app", status=7)


def test_landing_pad_lies_in_the_section_of_its_target(arm):
    """The nearer section may have been freed by the time of the call."""
    arm.compile("start.s", """
        .globl _start
        .section .boot, "ax"; ret
        .section .kept, "ax"; target: .rept 1024; ret; .endr
        .section .far, "ax"; _start: bl target""")
    arm.write("script", "SECTIONS { .boot 0x400000 : { *(.boot) } .kept : { *(.kept) } "
                        ".far 0x30000000 : { *(.far) } }")
    arm.run("bin/ld -z force-bti -T script start.o -o out/app")
    assert "\tbti" in arm.output_of("objdump -d -j .kept out/app")


def test_room_for_thunks_is_made_by_a_full_link(arm):
    def call_far_addresses(count):
        """The calls are never made."""
        arm.compile("calls.s", "".join(f".globl rom{n}; .set rom{n}, {0x40000000 + 4 * n}\n" for n in range(3000)))
        arm.compile("answer.s", f".globl answer\nanswer: mov w0, {count}; ret\n" +
                    "".join(f"bl rom{n}\n" for n in range(count)))

    arm.compile("main.c", PRINT_ANSWER)
    for count, mode in ((0, "full"), (1, "full"), (500, "patched"), (3000, "full")):
        call_far_addresses(count)
        report = arm.link("-no-pie main.o answer.o calls.o", mode=mode, prints=str(count), compare=False).report
        assert count == 0 or mode == "patched" or report["reason"] == "there is no room for more range thunks"
