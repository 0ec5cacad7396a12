"""The options that rewrite branches and landing pads, or lay a release out for speed or size."""

import lzma
import random
import re

import pytest

from workspace import NEEDS_AARCH64, PRINT_ANSWER, needs

SPLIT = "-O2 -ffunction-sections -fdata-sections"
TARGETS = ["x86-64", "i386", pytest.param("aarch64", marks=NEEDS_AARCH64)]


def link_once(ws, arguments, prints=""):
    return ws.link(f"{arguments} -Wl,--no-incremental", mode="one-shot", prints=prints, reference=False)


def code_of(ws, function):
    return ws.output_of(f"objdump --no-show-raw-insn --disassemble={function} out/app").split(f"<{function}>:")[1]


def switch_to(ws, target):
    if target == "aarch64":
        ws.switch_to_aarch64()
    if target == "i386":
        ws.cc = "gcc -m32 -fno-pie -no-pie"


@pytest.mark.parametrize("target", TARGETS)
def test_a_branch_to_a_jump_goes_where_that_leads(ws, target):
    switch_to(ws, target)
    ws.compile("main.c", PRINT_ANSWER, SPLIT)
    ws.set_answer("middle()", "int middle(void);", SPLIT)
    ws.compile("middle.c", """
        __attribute__((noipa)) static int last(void) { return 7; } int middle(void) { return last(); }
        void pong(void); void ping(void) { pong(); }""", SPLIT)
    ws.compile("loop.c", "void ping(void); void pong(void) { ping(); }", SPLIT)
    inputs = "main.o answer.o middle.o loop.o -Wl,--branch-to-branch"
    link_once(ws, inputs, prints="7")
    assert "<last>" in code_of(ws, "main") and "<last>" in code_of(ws, "answer")
    link_once(ws, f"{inputs},--emit-relocs", prints="7")
    assert "<answer>" in code_of(ws, "main")
    ws.link(inputs, mode="full", prints="7", reference=False)
    assert "<answer>" in code_of(ws, "main")


def test_a_jump_that_the_loader_may_redirect_is_not_skipped(ws):
    ws.set_answer("middle()", "int middle(void);", f"{SPLIT} -fPIC")
    ws.compile("middle.c", "int last(void); int middle(void) { return last(); }", f"{SPLIT} -fPIC")
    ws.compile("last.c", "int last(void) { return 1; }", f"{SPLIT} -fPIC")
    ws.run("gcc -Bbin -shared answer.o middle.o last.o -Wl,--no-incremental,--branch-to-branch -o out/libanswer.so")
    ws.compile("main.c", PRINT_ANSWER + "int middle(void) { return 2; }")
    link_once(ws, "main.o -Lout -lanswer", prints="2")


@pytest.mark.parametrize("target", TARGETS)
def test_a_jump_to_the_next_instruction_becomes_a_no_op(ws, target):
    switch_to(ws, target)
    ws.compile("main.c", PRINT_ANSWER)
    jump = "b" if target == "aarch64" else "jmp"
    ws.compile("blocks.s", f"""
        .section .text.a, "ax"; .globl answer; .type answer, %function; answer: {jump} next; .size answer, . - answer
        .section .text.b, "ax"; .type next, %function; next: {jump} last; .size next, . - next
        .section .text.c, "ax"; ret
        .section .note.GNU-stack""")
    ws.compile("last.c", "int last(void) { return 3; }")
    link_once(ws, "main.o blocks.o last.o -Wl,--optimize-bb-jumps", prints="3")
    assert "nop" in code_of(ws, "answer") and "<next>" not in code_of(ws, "answer") and "<last>" in code_of(ws, "next")


@pytest.mark.parametrize("flags", ["", "-fno-pie", "-mcmodel=large"])
def test_only_landing_pads_that_nothing_needs_are_removed(ws, flags):
    ws.cflags = f"{SPLIT} -fcf-protection -fno-inline -fno-ipa-icf {flags}"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("parts.c", """
        int called(void) { return 1; } int in_table(void) { return 2; } int in_code(void) { return 3; }
        int exported(void) { return 4; }
        static int chosen(void) { return 5; } static void *choose(void) { return chosen; }
        int indirect(void) __attribute__((ifunc("choose")));
        static void *itself(void) { return itself; } int has_address(void) { return itself() != 0; }""")
    ws.set_answer("called() + table[0]() + (pointer = in_code)() + indirect() + has_address()", """
        int called(void), in_table(void), in_code(void), indirect(void), has_address(void);
        int (*volatile table[])(void) = {in_table}, (*volatile pointer)(void);""")
    link_once(ws, f"main.o answer.o parts.o {'-no-pie' * (flags == '-fno-pie')} "
              "-Wl,-z,rewrite-endbr,--export-dynamic-symbol=exported", prints="12")
    for name in "main in_table in_code exported chosen choose itself".split():
        assert "endbr64" in code_of(ws, name), name
    # In the large model every call is indirect.
    assert ("endbr64" in code_of(ws, "called")) == (flags == "-mcmodel=large")


def test_padding_follows_its_seed(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(" + ".join(f"f{i}()" for i in range(100)),
                  "".join(f"int v{i} = 1, z{i}; int f{i}(void) {{ return v{i} + z{i}; }}" for i in range(100)),
                  "-ffunction-sections -fdata-sections")
    layouts = []
    for seed in (1, 2, 1):
        link_once(ws, f"main.o answer.o -Wl,--randomize-section-padding={seed}", prints="100")
        layouts.append(ws.symbols())
    assert layouts[0] == layouts[2]
    for kind in "fvz":
        spans = [[layout[f"{kind}{i}"] - layout[f"{kind}0"] for i in range(100)] for layout in layouts]
        assert spans[0] != spans[1], kind


@pytest.mark.parametrize("which", ["function", "data"])
def test_similar_sections_come_together(ws, which):
    chance = random.Random(1)
    families = [chance.randbytes(1500) for _ in range(16)]
    members = [family[:700] + chance.randbytes(20) + family[700:] for family in families for _ in range(8)]
    chance.shuffle(members)
    sections = {"function": '.text.s{}, "ax"', "data": '.rodata.s{}, "a"'}
    ws.compile("parts.s", "\n".join(f".section {sections[which].format(i)}\n.byte {','.join(map(str, member))}"
                                    for i, member in enumerate(members)) + "\n.section .note.GNU-stack")
    ws.compile("main.c", "int main(void) {}")

    def compressed_size(flags):
        link_once(ws, f"main.o parts.o -Wl,{flags}")
        narrow = [{"id": lzma.FILTER_LZMA2, "dict_size": 4096}]
        return len(lzma.compress((ws / "out/app").read_bytes(), filters=narrow))

    grouped = compressed_size(f"--bp-compression-sort={which}")
    assert grouped == compressed_size(f"--bp-compression-sort={which},--threads=1")
    other, = set(sections) - {which}
    assert grouped < 0.4 * compressed_size(f"--bp-compression-sort={other}")


TRACES = """
    :ir
    :temporal_prof_traces
    2
    2
    1
    main,main.c;b,gone,d,c
    5
    main,d,main.c;b"""


@needs("llvm-profdata-19")
def test_functions_follow_their_first_calls(ws):
    ws.compile("main.c", "void a() {} static void b() {} void c() { b(); } void d() {} int main() {}",
               "-ffunction-sections")
    counters = "".join(f"\n\n    {name}\n    1\n    1\n    1" for name in ("main", "main.c;b", "gone", "c", "d"))
    ws.write("profile.txt", TRACES + counters)
    ws.run("llvm-profdata-19 merge profile.txt -o profile")
    flags = "main.o -Wl,--no-incremental,--bp-startup-sort=function"
    assert link_once(ws, f"{flags},--irpgo-profile=profile").stderr == ""
    assert sorted(["a", "b", "c", "d", "main"], key=ws.symbols().get) == ["main", "d", "b", "c", "a"]
    link_once(ws, f"{flags},--irpgo-profile=profile,--bp-compression-sort-startup-functions")
    assert max(["a", "b", "c", "d", "main"], key=ws.symbols().get) == "a"

    ws.write("cut", (ws / "profile").read_bytes()[:-8])
    ws.write("plain.txt", "    :ir" + counters)
    ws.run("llvm-profdata-19 merge plain.txt -o plain")
    for name, cause in (("cut", "is damaged"), ("profile.txt", "is not an indexed"), ("plain", "has no traces")):
        assert f"{name}: {cause}" in ws.link_error(f"{flags},--irpgo-profile={name}", reference=False)
    assert "--irpgo-profile" in link_once(ws, flags).stderr


@NEEDS_AARCH64
def test_pure_code_gets_unreadable_pages_of_its_own(ws):
    ws.switch_to_aarch64()
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("answer.s", """
        .section .pure, "0x20000006"; .balign 4; .globl answer; answer: mov w0, 5; ret
        .section .note.GNU-stack""")

    def permissions_of(symbol):
        address = ws.symbols()[symbol]
        loads = re.findall(r"LOAD +\S+ (\S+) \S+ \S+ (\S+) (...)", ws.output_of("readelf -lW out/app"))
        return [flags for start, size, flags in loads if 0 <= address - int(start, 16) < int(size, 16)]

    for flag, expected in (("--xosegment", "  E"), ("--xosegment,--no-xosegment", "R E")):
        ws.link(f"main.o answer.o -Wl,{flag}", prints="5", reference=False, compare=False)
        assert permissions_of("answer") == [expected] and permissions_of("main") == ["R E"]
