"""What is particular to AArch64, apart from thunks and errata. The programs run under qemu."""

import json
import re

import pytest

from tests.oracle.readelf import ElfFile
from workspace import EXECUTABLE_KINDS, NEEDS_AARCH64, PRINT_ANSWER, additions, needs

pytestmark = NEEDS_AARCH64


@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_unchanged_code_follows_what_moves_to_another_page(arm, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    arm.cflags = f"-g -O2 -fno-toplevel-reorder {compile_flag}"
    types = {"byte": "char", "half": "short", "word": "int", "wide": "long", "quad": "long double"}
    arm.compile("main.c", "".join(f"extern {type} {name};" for name, type in types.items()) + f"""
        extern __thread int own; int printf(const char *, ...), answer(void);
        int main(void) {{ printf("%d %d %d\\n", (int)({"+".join(types)}), own, answer()); }}""")
    for padding, mode in ((1, "full"), (4099, "patched")):
        arm.set_answer(additions(padding // 10), f"""
            char pad[{padding}] = {{1}}; __thread int before[{padding // 10 + 1}] = {{1}}, own = 6;
            {"".join(f"{type} {name} = 2;" for name, type in types.items())}""")
        arm.link(f"{link_flag} main.o answer.o", mode=mode, prints=f"10 6 {padding // 10}")


@pytest.mark.parametrize("flags", ["-fpic", "-mcmodel=tiny -fPIC", "-mcmodel=large -fno-pie", "-fno-pie"])
def test_imports_in_each_code_model(arm, flags):
    arm.compile("theirs.c", "int datum = 40; int function(void) { return 2; } void *address(void) { return function; }",
                "-fPIC")
    arm.run("gcc -shared theirs.o -o libtheirs.so")
    arm.compile("main.c", PRINT_ANSWER)
    declarations = "extern int datum; int function(void); void *address(void); __attribute__((weak)) int absent(void);"
    for extra in (0, 50):
        arm.set_answer(f"datum + function() + (address() == function) + (absent ? absent() : 0) + {additions(extra)}",
                       declarations, flags)
        arm.link(f"{'-no-pie' if 'no-pie' in flags else ''} main.o answer.o ./libtheirs.so",
                 mode="patched" if extra else "full", prints=str(43 + extra))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fPIC"), ("gcc", "-fPIC -mtls-dialect=trad"), ("gcc", "-fPIC -ftls-model=initial-exec"),
    ("gcc", "-fPIC -mcmodel=tiny"),
    pytest.param("clang", "-fPIC -mllvm -aarch64-elf-ldtls-generation", marks=needs("clang"))])
def test_thread_locals_in_a_library_and_relaxed(arm, compiler, flags):
    arm.compile("theirs.c", "__thread int theirs = 300;", "-fPIC")
    arm.run("gcc -shared theirs.o -o libtheirs.so")
    arm.compile("main.c", PRINT_ANSWER)
    arm.cc = compiler
    arm.set_answer("++theirs + ++mine + ++first + ++second",
                   "extern __thread int theirs, mine; static __thread int first = 2, second;", f"-O1 {flags}")
    arm.cc = "gcc"
    for before, mode in ((1, "full"), (70, "patched")):
        arm.compile("mine.c", f"__thread char before[{before}] __attribute__((aligned({32 if before > 1 else 1}))) = "
                              "{1}; __thread int mine = 20;", "-fPIC -fno-toplevel-reorder")
        arm.link("main.o mine.o answer.o ./libtheirs.so", mode=mode, prints="326")
    assert {relocation.type for relocation in ElfFile(arm / "out/app").relocations if "TLS" in relocation.type} == {
        "TLS_TPREL64"}
    arm.link("-shared mine.o answer.o ./libtheirs.so", "libanswer.so")
    arm.link("main.o -L{out} -lanswer -Wl,-rpath-link,.", "user", prints="326")


@pytest.mark.parametrize("link_flag", ["-pie", "-static"])
def test_ifunc_appears(arm, link_flag):
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer(1)
    arm.link(f"{link_flag} main.o answer.o", prints="1")
    arm.compile("answer.c", """
        static int chosen(void) { return 2; } static void *choose(void) { return chosen; }
        int answer(void) __attribute__((ifunc("choose")));""")
    arm.relink(prints="2")


def test_new_constructor_shifts_the_others_without_reading_their_objects(arm):
    def constructor(word):
        return f'int puts(const char *); __attribute__((constructor)) static void say(void) {{ puts("{word}"); }}'

    arm.compile("main.c", PRINT_ANSWER + constructor("second"))
    arm.set_answer(1)
    arm.compile("lead.c", "int lead;")  # If the first debug units moved, those behind them would have to.
    arm.link("lead.o answer.o main.o", prints="second 1")
    arm.set_answer(2, constructor("first"))
    assert arm.relink(prints="first second 2").report["inputs_read"] == 1


def test_call_of_an_absent_weak_function_does_nothing(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", """
        .weak absent
        .globl answer
        answer: mov x9, x30; mov w0, 5; bl absent; cbnz w0, absent; tbnz w0, 0, absent; b absent; ret x9""")
    arm.link("-static main.o answer.o", prints="5", reference=False)


def test_absent_weak_symbol_is_within_reach_of_a_dynamic_executable(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", """
        .weak absent
        .globl answer
        answer: adr x0, absent; ldr x1, absent; adr x2, answer; cmp x0, x2; cset w0, eq; ret""")
    arm.link("-no-pie main.o answer.o", prints="1")


def test_descriptor_of_an_absent_weak_thread_local_gives_null(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer("&optional ? optional : -1", "extern __thread int optional __attribute__((weak));", "-fPIC")
    for definition, mode, prints in (("", "full", "-1"), ("__thread int optional = 5;", "patched", "5"),
                                     ("", "patched", "-1")):
        arm.compile("optional.c", definition)
        arm.link("main.o answer.o optional.o", mode=mode, prints=prints)


def test_offset_of_an_absolute_symbol_in_its_page_is_position_independent(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", ".globl answer\nanswer: mov x0, 0; add x0, x0, :lo12:device; ret")
    arm.compile("device.s", ".globl device; .set device, 0x40000123")
    arm.link("-pie main.o answer.o device.o", prints=str(0x123))


EVERY_RELOCATION = """
    .globl _start, near, datum, minus, local_exec
    .set minus, -0x12345
    _start:
    bl near; b near; b.eq near; cbz x1, near; tbz x1, 3, near; ldr x2, near; adr x3, near + 1
    adrp x4, datum + 0x1ff0; adrp x4, :pg_hi21_nc:datum; add x4, x4, :lo12:datum + 3
    ldrb w5, [x4, :lo12:datum + 1]; ldrh w5, [x4, :lo12:datum + 2]; ldr w5, [x4, :lo12:datum + 4]
    ldr x5, [x4, :lo12:datum + 8]; ldr q5, [x4, :lo12:datum + 16]
    movz x6, :abs_g3:datum; movz x6, :abs_g2:datum; movk x6, :abs_g2_nc:datum; movz x6, :abs_g1:datum
    movk x6, :abs_g1_nc:datum; movk x6, :abs_g0_nc:datum; movz x6, :abs_g0:small
    movz x7, :abs_g2_s:negative; movz x7, :abs_g1_s:negative; movn x7, :abs_g0_s:small
    movz x8, :prel_g3:datum; movz x8, :prel_g2:datum; movk x8, :prel_g2_nc:datum; movz x8, :prel_g1:datum
    movk x8, :prel_g1_nc:datum; movk x8, :prel_g0_nc:datum; movz x8, :prel_g0:_start
    movz x9, :tprel_g2:own; movz x9, :tprel_g1:own; movk x9, :tprel_g1_nc:own; movz x9, :tprel_g0:first
    movk x9, :tprel_g0_nc:own; add x9, x9, :tprel_hi12:own, lsl 12; add x9, x9, :tprel_lo12:first
    add x9, x9, :tprel_lo12_nc:own; ldrb w9, [x9, :tprel_lo12:first]; ldrh w9, [x9, :tprel_lo12_nc:own]
    ldr w9, [x9, :tprel_lo12:first]; ldr x9, [x9, :tprel_lo12_nc:own]
    adrp x10, :gottprel:own; ldr x10, [x10, :gottprel_lo12:own]
    adrp x0, :tlsdesc:own; ldr x1, [x0, :tlsdesc_lo12:own]; add x0, x0, :tlsdesc_lo12:own; .tlsdesccall own; blr x1
    adrp x0, :tlsgd:own; add x0, x0, :tlsgd_lo12:own; bl __tls_get_addr; nop
    .xword datum, datum - .; .word datum, datum - .; .hword small, near - .
    .section .text.near, "ax"
    .globl __tls_get_addr
    __tls_get_addr: near: ret
    .data
    .p2align 4; .space 0x7a0; datum: .space 32
    .section .tdata, "awT"
    .p2align 6; first: .space 0x12340; own: .xword 1
"""


def test_every_field_gets_the_bits_that_gnu_ld_gives_it(arm):
    arm.compile("all.s", EVERY_RELOCATION)
    arm.write("script", """
        small = 0x1234; negative = -0x12345;
        SECTIONS { .text 0x500ff0 : { *(.text) *(.text.near) }
                   .data 0x7654000 : { *(.data) } .tdata : { *(.tdata) } }""")
    arm.link("-nostdlib -static -Wl,--build-id=none -T script all.o", compare=False)
    ours, theirs = (arm.output_of(f"objdump -dz -j .text {side}/app").partition("<_start>:")[2].partition("\n\n")[0]
                    for side in ("out", "gnu"))
    words = re.compile(r"^ +\w+:\t(\w+)", re.M)
    assert words.findall(ours) == words.findall(theirs) and len(words.findall(ours)) > 60


@pytest.mark.parametrize("code, flags, message", [
    ("ldr x0, [x0, :lo12:odd]", "-static", "R_AARCH64_LDST64_ABS_LO12_NC against odd is misaligned"),
    ("tbz x0, 1, beyond", "-static", "R_AARCH64_TSTBR14 against beyond is out of range"),
    ("adrp x0, odd", "-shared", "R_AARCH64_ADR_PREL_PG_HI21 against odd cannot be used in a shared library"),
    ("movz x0, :abs_g1:odd", "-pie", "R_AARCH64_MOVW_UABS_G1 against odd cannot be used in a position-independent"),
    ("adrp x0, :got:odd + 8", "-static", "R_AARCH64_ADR_GOT_PAGE against odd is not supported"),
    ("add x0, x0, :tlsgd_lo12:own", "-static", "is not on the instructions that the ABI prescribes"),
    ("ldr x1, [x0, :gottprel_lo12:own]", "-static", "is not on the instructions that the ABI prescribes")])
def test_code_that_cannot_be_linked_is_named(arm, code, flags, message):
    arm.compile("start.s", f".globl _start\n_start: {code}")
    arm.compile("rest.s", """
        .globl odd, beyond, own
        .space 40000; beyond: ret
        .data; .p2align 3; .byte 0; odd: .byte 0
        .section .tdata, "awT"; own: .word 0""")
    assert message in arm.link_error(f"-nostdlib {flags} start.o rest.o", reference=False)


def test_variant_calls_are_bound_at_once(arm):
    arm.compile("theirs.c", "__attribute__((aarch64_vector_pcs)) int vector(void) { return 7; }", "-fPIC")
    arm.link("-shared theirs.o", "libtheirs.so")
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer(1)
    arm.link("main.o answer.o -Wl,--no-as-needed -L{out} -ltheirs", prints="1")
    for declaration in ("__attribute__((aarch64_vector_pcs)) int vector(void);", None, "int vector(void);"):
        arm.set_answer("vector()" if declaration else 7, declaration or "")
        arm.relink(prints="7")
        assert ("AARCH64_VARIANT_PCS" in arm.output_of("readelf -d out/app")) == bool(declaration)
    arm.link("-r theirs.o answer.o", "joined.o")
    assert "[VARIANT_PCS]" in arm.output_of("readelf -sW out/joined.o")


def test_variant_call_through_a_constant_pointer_is_bound_at_once(arm):
    declaration = "__attribute__((aarch64_vector_pcs)) int vector(void)"
    arm.compile("theirs.c", declaration + "{ return 7; }", "-fPIC")
    arm.run("gcc -shared theirs.o -o libtheirs.so")
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer("table[first]()", declaration + "; typeof(vector) *const table[] = {vector, 0}; int first;",
                   "-fno-pie")
    arm.link("-no-pie main.o answer.o ./libtheirs.so", prints="7")
    assert "AARCH64_VARIANT_PCS" in arm.output_of("readelf -d out/app")


def test_branch_protection_lasts_while_every_input_has_it(arm):
    """qemu enforces it in a library that is marked, also at the PLT's header, which binds `theirs` lazily."""
    arm.compile("main.c", PRINT_ANSWER + "int theirs(void) { return 3; }")
    for flags, mode in (("standard", "full"), ("standard -O2", "patched"), ("none", "patched"), ("bti", "patched")):
        arm.set_answer("theirs() + 1", "int theirs(void);", f"-fPIC -mbranch-protection={flags}")
        arm.link("-shared -nostdlib answer.o", "libanswer.so", mode=mode)
        assert ("BTI" in arm.output_of("readelf -n out/libanswer.so")) == (flags != "none")
        arm.link("main.o -L{out} -lanswer", prints="4")


def test_protections_can_be_forced(arm):
    arm.set_answer("theirs()", "int theirs(void);", "-fPIC")
    arguments = "-shared -nostdlib answer.o -Wl,-z,force-bti,-z,pac-plt"
    assert "answer.o: is missing the BTI property" in arm.link(arguments, "libanswer.so").stderr
    plt = arm.output_of("objdump -d -j .plt out/libanswer.so")
    assert plt.count("bti\tc") == 2 and plt.count("autia1716") == 1
    assert "BTI property" in arm.link_error(f"{arguments},-z,bti-report=error", "libanswer.so", reference=False)


@pytest.mark.parametrize("flag", ["-Wl,--incremental", "-Wl,--no-incremental"])
def test_segments_suit_pages_of_64_kib(arm, flag):
    page = 1 << 16
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer("++datum", "int datum;")
    arm.link(f"main.o answer.o {flag}", prints="1", reference=False)
    arm.run("strip out/app -o stripped")
    for name in ("out/app", "stripped"):
        file = ElfFile(arm / name)
        loads = [segment for segment in file.segments if segment.type == "LOAD"]
        assert all((load.address - load.offset) % page == 0 for load in loads)
        assert all((one.address + one.size - 1) // page < next.address // page for one, next in zip(loads, loads[1:]))
        relro, = (segment for segment in file.segments if segment.type == "GNU_RELRO")
        assert (relro.address + relro.size) % page == 0
    if "no-incremental" in flag:
        assert (arm / "out/app").stat().st_size < 2 * page


def test_target_and_page_size_come_from_the_first_input(arm):
    arm.compile("start.s", ".globl _start\n_start: mov x0, 9; mov x8, 93; svc 0")
    arm.run("bin/ld start.o -o out/app && qemu-aarch64 out/app", status=9)
    assert " 0x10000\n" in arm.output_of("readelf -lW out/app")
    arm.run("bin/ld start.o -z max-page-size=4096 -o out/app")
    assert " 0x10000\n" not in arm.output_of("readelf -lW out/app")
    assert "start.o: is for another machine than x86-64" in arm.run("bin/ld -m elf_x86_64 start.o", status=1).stderr


def test_boundaries_have_their_arm_names_too(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.set_answer("(__bss_start__ == __bss_start) + (__bss_end__ == _end) + (_bss_end__ == _end) + (__end__ == _end)",
                   "extern char __bss_start[], __bss_start__[], _end[], __bss_end__[], _bss_end__[], __end__[];")
    arm.link("-rdynamic main.o answer.o", prints="4")
    arm.set_answer(5)
    arm.relink(prints="5")
    assert "__bss_end__" in arm.output_of("nm -D out/app")


def test_assembly_without_a_stack_note_leaves_the_stack_alone(arm):
    arm.compile("main.c", PRINT_ANSWER)
    arm.compile("answer.s", ".globl answer\nanswer: mov w0, 3; ret")
    assert arm.link("main.o answer.o", prints="3").stderr == ""


@pytest.mark.parametrize("how", ["-flto", "-r", "-Wa,--gsframe"])
def test_exceptions_survive_other_ways_to_link(arm, how):
    flag = "" if how == "-r" else how
    arm.compile("main.cc", """
        extern "C" int printf(const char *, ...); void raise();
        int main() { try { raise(); } catch (int number) { printf("%d", number); } }""", flag)
    arm.compile("raise.cc", "void raise() { throw 8; }", flag)
    if how == "-r":
        arm.link("-r main.o raise.o", "joined.o")
    arm.link("{out}/joined.o" if how == "-r" else f"{flag} main.o raise.o", prints="8")


def test_run_finds_the_cross_compilers_linker(arm):
    arm.compile("main.c", PRINT_ANSWER)
    for number, mode in ((1, "full"), (2, "patched")):
        arm.set_answer(number)
        arm.run("bin/reweld run gcc main.o answer.o -o out/app")
        assert json.loads((arm / "report.jsonl").read_text().splitlines()[-1])["mode"] == mode
        arm.check_prints(str(number), reference=False)
