"""-r and -b binary. What reweld makes with -r is linked again by GNU ld too."""

import re

import pytest

from workspace import PRINT_ANSWER, needs

SHARED = """
    template <int N> [[gnu::noinline]] int count() { static int calls; if (calls < 0) throw N; return calls += N; }
    static struct Start { Start() { count<100>(); } } start;
"""


def combine(ws, inputs, flags=""):
    """Makes out/both.o, and checks that a second -r passes it on unharmed."""
    ws.link(f"-r {flags} {inputs}", "first.o", mode="one-shot")
    ws.link(f"-r {flags} out/first.o", "both.o", mode="one-shot")
    assert ws.run("readelf -aW --debug-dump=frames out/both.o").stderr == ""


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-g3"), ("g++", "-O2 -ffunction-sections -fdata-sections -gz"), ("g++", "-m32 -O2"),
    pytest.param("clang++", "-O1 -fpatchable-function-entry=2", marks=needs("clang++")),
])
def test_cxx_with_groups_exceptions_and_constructors(ws, compiler, flags):
    ws.cxx = compiler
    machine = "-m32" if "-m32" in flags else ""
    ws.compile("a.cc", SHARED + 'const char *word() { count<1>(); return "first"; }', flags)
    ws.compile("b.cc", SHARED + '#line 40\nvoid risk() { throw count<1>() + count<100>(); }', flags)
    ws.compile("main.cc", SHARED + """
        extern "C" int printf(const char *, ...); const char *word(); void risk();
        int main() { printf("%s ", word()); try { risk(); } catch (int n) { printf("%d", n); } }""", flags)
    combine(ws, "a.o b.o", machine)
    assert ws.output_of("readelf -gW out/both.o").count("[_Z5countILi1EEiv]") == 1
    ws.link(f"{machine} main.o out/both.o -Wl,--gc-sections", prints="first 402")
    for program in ("out/app", "gnu/app"):
        assert "b.cc:40" in ws.output_of(f"addr2line -e {program} {ws.symbols(program)['_Z4riskv']:x}")
        assert not re.search(r"import - offset : 0(x0)?\n", ws.output_of(f"readelf --debug-dump=macro {program}"))


def test_symbols_keep_their_kinds(ws):
    ws.cflags = "-fcommon -fcf-protection"
    ws.compile("a.c", """
        char both[4]; __attribute__((weak)) int chosen(void) { return 1; }
        extern int maybe __attribute__((weak)), inner __attribute__((visibility("hidden"))), _end, __start_list;
        __attribute__((section("list"))) int *all[] = {&maybe, &inner, &_end, &__start_list};""")
    ws.compile("b.c", 'long both[4]; int inner = 1; int chosen(void) { return 2; } __asm__(".symver chosen, old@V1");')
    ws.archive("libc.a", ws.compile("wanted.c", "int wanted = 1;") + " " + ws.compile("start.c", "int _start;"))
    ws.link("-r a.o b.o libc.a -Wl,-u,wanted,-u,later,--defsym=fixed=5,--defsym=alias=wanted", "both.o")

    def described(directory):
        rows = (line.split() for line in ws.output_of(f"readelf -sW {directory}/both.o").splitlines())
        return {row[7]: (row[2], row[4], row[5], row[6].isdigit() or row[6]) for row in rows
                if len(row) == 8 and row[4] in ("GLOBAL", "WEAK")}
    assert described("out") == described("gnu")
    assert "IBT, SHSTK" in ws.output_of("readelf -n out/both.o")


def section_names(ws, path):
    return sorted(re.findall(r"\] (\S+) +(?:PROGBITS|NOBITS|NOTE|GROUP)", ws.output_of(f"readelf -SW {path}")))


def test_script_joins_sections_as_for_a_kernel_module(ws):
    ws.cflags = "-ffunction-sections -fdata-sections -fpatchable-function-entry=2 -fno-asynchronous-unwind-tables"
    ws.compile("b.c", '__attribute__((section("list.b"))) int b = 2; int two(void) { return b; }')
    ws.set_answer("two() + first[0] * 10", 'extern int first[]; __attribute__((section("list.a"))) int a = 1;'
                  '__attribute__((section(".discard.x"))) int unwanted = 1;')
    ws.write("module.ld", """SECTIONS { /DISCARD/ : { *(.discard.*) *(.comment) }
        list 0 : ALIGN(64) { first = .; *(SORT(list.*)) LONG(9) } .notes 0 : { *(.note.gnu.build-id) }
        __patchable_function_entries 0 : { *(__patchable_function_entries) } .text 0 : { *(.text .text.*) } }""")
    ws.link("-r b.o answer.o -T module.ld -Wl,--build-id=sha1", "module.o")
    assert section_names(ws, "out/module.o") == section_names(ws, "gnu/module.o")
    assert re.search(r"Build ID: (?!0{40})\w{40}", ws.output_of("readelf -n out/module.o"))
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " out/module.o", prints="12")


def test_sections_of_one_name_are_joined_whatever_their_flags(ws):
    ws.compile("a.s", '.section list,"a"; .globl table; table: .long 1; .section .note.GNU-stack', "-g0")
    ws.compile("b.s", '.section list,"awM",@progbits,4; .long 2; .section .note.GNU-stack', "-g0")
    ws.link("-r a.o b.o", "both.o")
    assert section_names(ws, "out/both.o").count("list") == 1
    ws.set_answer("table[1]++", "extern int table[];")
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " answer.o out/both.o", prints="2")


@pytest.mark.parametrize("flags, script", [("-Wl,--force-group-allocation,-d", ""),
                                           ("", "FORCE_GROUP_ALLOCATION FORCE_COMMON_ALLOCATION")])
def test_groups_and_commons_become_plain_sections(ws, flags, script):
    for name in "ab":
        ws.compile(f"{name}.cc", f'{SHARED} extern "C" int {name}() {{ return count<1>(); }}')
    ws.set_answer("a() + b() + shared", "int shared;", "-fcommon")
    ws.write("module.ld", script + " SECTIONS { .text 0 : { *(.text .text.*) } }")
    ws.link(f"-r a.o b.o answer.o -T module.ld {flags}", "module.o")
    names = section_names(ws, "out/module.o")
    assert ".group" not in names and [name for name in names if name.startswith(".text")] == [".text"]
    assert " B shared" in ws.output_of("nm out/module.o")
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " out/module.o", prints="3")


def test_unused_sections_are_collected_from_the_named_roots(ws):
    ws.set_answer("used()", "int used(void) { return 4; } int unused(void) { return 5; }", "-ffunction-sections")
    ws.link("-r answer.o -Wl,--gc-sections,-u,answer", "small.o")
    assert set(ws.symbols("out/small.o", "-g")) == {"answer", "used"}
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " out/small.o", prints="4")


def test_duplicates_are_refused(ws):
    ws.set_answer(1)
    ws.run("cp answer.o again.o")
    assert "duplicate symbol: answer" in ws.link_error("-r answer.o again.o")


def test_old_constructor_lists_keep_their_order(ws):
    for name in "ab":
        ws.compile(f"{name}.c", f"""
            int puts(const char *); static void one(void) {{ puts("{name}1"); }}
            static void two(void) {{ puts("{name}2"); }}
            __attribute__((used, section(".ctors"), aligned(8))) static void (*list[])(void) = {{one, two}};""")
    combine(ws, "a.o b.o")
    ws.link(ws.compile("main.c", "int main(void) {}") + " out/both.o", prints="b2 b1 a2 a1")


def test_more_sections_than_the_header_can_count(ws):
    for name in "ab":
        ws.compile(f"{name}.s", "".join(f'.section .data.{name}{i},"aw"; {name}{i}: .long {i}\n' for i in range(33000))
                   + f".globl {name}32999; .section .note.GNU-stack", "-g0")
    # The oracle takes seconds for each link of so many sections. GNU ld still has to read the result.
    ws.link("-r a.o b.o", "both.o", reference=False, compare=False)
    ws.compile("main.c", PRINT_ANSWER + "extern int a32999, b32999; int answer(void) { return a32999 + b32999; }")
    ws.link("main.o out/both.o", prints="65998", compare=False)


@pytest.mark.parametrize("machine", ["", "-m32"])
def test_binary_input_is_patched(ws, machine):
    ws.compile("main.c", """
        int printf(const char *, ...); extern char _binary_my_data_txt_start[], _binary_my_data_txt_end[];
        int main(void) {
          printf("%.*s", (int)(_binary_my_data_txt_end - _binary_my_data_txt_start), _binary_my_data_txt_start); }""",
               machine)
    ws.write("my/data.txt", b"!<arch>\n")
    ws.link(f"{machine} main.o -Wl,-b,binary,my/data.txt,-b,default,-z,noexecstack", mode="full", prints="!<arch>")
    for text in ("a longer text " * 100, ""):
        ws.write("my/data.txt", text.encode())
        ws.relink(prints=text, reference=text != "")
        assert ws.symbols()["_binary_my_data_txt_size"] == len(text)


def test_binary_input_becomes_an_object(ws):
    ws.write("blob", b"\x07\0\0\0")
    ws.run("bin/ld -r -b binary blob -o blob.o")
    ws.compile("main.c",
               PRINT_ANSWER + "extern int _binary_blob_start; int answer(void) { return _binary_blob_start; }")
    assert ws.link("main.o blob.o", prints="7").stderr == ""
