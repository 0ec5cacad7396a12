"""--icf: which sections are folded, and that programs and debuggers still work."""

import re

import pytest

from workspace import PRINT_ANSWER, needs

CLANG = pytest.param("clang", marks=needs("clang"))
SPLIT = "-O1 -ffunction-sections -fdata-sections"
TWINS = """
    int printf(const char *, ...);
    #define TWIN(name) __attribute__((noinline)) int name(int x) { return x * 77 + 5; }
    TWIN(a) TWIN(b) static TWIN(local) TWIN(c) TWIN(d)
    const int one[4] = {1, 2, 3, 4}, two[4] = {1, 2, 3, 4};
    int (*volatile p)(int) = c, (*volatile q)(int) = d;
    const int *volatile r = one, *volatile s = two;
    int main(int n, char **v) { printf("%d %d %d\\n", a(n) + b(n + 1) + local(n - 1), p == q, r == s); }
"""


def link_folded(ws, arguments, flags="all", output="app", prints=None):
    return ws.link(f"{arguments} -Wl,--no-incremental,--icf={flags}", output, "one-shot", prints, reference=False)


def groups_among(ws, names, path="out/app"):
    """The names that share an address, as words like "a=b"."""
    addresses = ws.symbols(path)
    groups = {}
    for name in names.split():
        groups.setdefault(addresses[name], []).append(name)
    return " ".join("=".join(group) for group in groups.values())


@pytest.mark.parametrize("target", ["", "-m32", "-m32 -fno-pie -no-pie"])
@pytest.mark.parametrize("compiler", ["gcc", CLANG])
def test_addresses_that_are_looked_at_stay_apart(ws, compiler, target):
    ws.cc = f"{compiler} {target}"
    ws.compile("main.c", TWINS, SPLIT)
    link_folded(ws, "main.o", "safe", prints="246 0 0")
    assert groups_among(ws, "a b c d") == "a=b c d"
    link_folded(ws, "main.o", "all", prints="246 1 0")
    assert groups_among(ws, "a b c d") == "a=b=c=d"


def test_options_choose_what_is_folded(ws):
    ws.compile("main.c", TWINS, SPLIT)
    flags = "all,--keep-unique=b,--keep-unique,local,--ignore-data-address-equality"
    link_folded(ws, "main.o", flags, prints="246 1 1")
    assert groups_among(ws, "a b local c d") == "a=c=d b local"
    link_folded(ws, "main.o", "safe,--export-dynamic-symbol=b")
    assert groups_among(ws, "a b local") == "a=local b"
    link_folded(ws, "main.o", "all,--icf=none", prints="246 0 0")
    assert groups_among(ws, "a b") == "a b"
    listing = link_folded(ws, "main.o", "safe,--print-icf-sections").stdout
    assert listing.count("selected section main.o:(.text.") == 1 and listing.count("  removing identical section") == 2


@needs("clang")
def test_table_of_a_rewritten_object_is_not_believed(ws):
    ws.cc = "clang"
    ws.compile("main.c", TWINS, SPLIT)
    ws.run("objcopy --add-symbol extra=1,local main.o")
    link_folded(ws, "main.o", "safe", prints="246 0 0")


@needs("clang")
@pytest.mark.parametrize("table", [b"\xff\x7f", b"\x80", b"\x80" * 9 + b"\x01"])
def test_damaged_table_is_refused(ws, table):
    ws.cc = "clang"
    numbers = ",".join(map(str, table))
    ws.compile("main.s", f".globl main; main: ret\n.section .llvm_addrsig, \"e\", @0x6fff4c03; .byte {numbers}")
    index = int(re.search(r"\[ *(\d+)\] .llvm_addrsig", ws.output_of("readelf -SW main.o"))[1])
    content = bytearray((ws / "main.o").read_bytes())
    content[int.from_bytes(content[40:48], "little") + 64 * index + 40] = 1  # sh_link
    ws.write("main.o", bytes(content))
    assert "main.o: .llvm_addrsig" in ws.link_error("main.o -Wl,--no-incremental,--icf=safe", reference=False)


@pytest.mark.parametrize("target", ["", "-m32"])
def test_equality_follows_references(ws, target):
    ws.cc = f"gcc {target}"
    template = """
        int puts(const char *);
        extern int shared;
        static int own;
        const char *unused_N(void) { return "PADDING"; }
        int odd_N(int), even_N(int);
        int even_N(int x) { return x ? odd_N(x - 1) + 1 : 1; }
        int odd_N(int x) { return x ? even_N(x - 1) + 2 : 0; }
        int leaf_N(void) { return N; }
        int branch_N(void) { return leaf_N() + 1; }
        int trunk_N(void) { return branch_N() + 1; }
        int greet_N(void) { return puts("hello") > 0; }
        int name_N(void) { return puts("file" #NUMBER) > 0; }
        int count_N(void) { return ++own; }
        int share_N(void) { return ++shared; }
    """.replace('" #NUMBER', 'N"')
    for number in "12":
        source = re.sub("N(?!G)", number, template.replace("PADDING", "x" * 9 * int(number)))
        ws.compile(f"f{number}.c", source, "-O0 -fmerge-constants -ffunction-sections")
    calls = ", ".join(f"{name}_{number}(3)" for name in ("even", "trunk", "count") for number in "12")
    ws.compile("main.c", f'int shared; int main() {{ name_1(); name_2(); greet_2(); printf("{"%d " * 6}", {calls}); }}')
    link_folded(ws, "main.o f1.o f2.o", prints="file1 file2 hello 4 4 3 4 1 1")
    assert groups_among(ws, "even_1 even_2 odd_1 odd_2 greet_1 greet_2 share_1 share_2") \
        == "even_1=even_2 odd_1=odd_2 greet_1=greet_2 share_1=share_2"


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=needs("clang++"))])
def test_functions_that_catch_different_types_stay_apart(ws, compiler):
    ws.cxx = compiler
    ws.compile("main.cc", """
        extern "C" int printf(const char *, ...);
        __attribute__((noinline)) void raise(int n) { if (n) throw n; }
        template <class Caught, int> __attribute__((noinline)) int guard(int n) {
          try { raise(n); } catch (Caught) { return 1; }
          return 0;
        }
        int main(int n, char **) {
          printf("%d %d ", guard<int, 1>(n), guard<int, 2>(n));
          try { guard<unsigned, 1>(n); } catch (int) { printf("passed"); }
        }""", SPLIT)
    link_folded(ws, "main.o", prints="1 1 passed")
    addresses = [address for name, address in ws.symbols().items() if re.fullmatch(r"_Z5guard\w+", name)]
    assert (len(addresses), len(set(addresses))) == (3, 2)


def test_calls_that_can_be_interposed_stay_apart(ws):
    ws.compile("lib.c", """
        int first(void) { return 1; } int second(void) { return 1; }
        int via_first(void) { return first() * 10; }
        int via_second(void) { return second() * 10; }""", f"-fPIC {SPLIT}")
    link_folded(ws, "-shared lib.o", output="liba.so")
    assert groups_among(ws, "first second via_first via_second", "out/liba.so") == "first=second via_first via_second"
    ws.compile("main.c", 'int second(void) { return 2; } int main() { printf("%d %d", via_first(), via_second()); }')
    ws.link("main.o -Lout -la", prints="10 20", reference=False)


def test_placement_and_alignment_are_respected(ws):
    ws.compile("main.c", """
        #define TWIN(name, ...) __attribute__((__VA_ARGS__)) int name(void) { return 7; }
        TWIN(plain) TWIN(aligned, aligned(256)) TWIN(named, section("hooks")) TWIN(scripted)
        TWIN(patched, patchable_function_entry(1)) TWIN(also_patched, patchable_function_entry(1))
        int main(void) { return 0; }""", SPLIT)
    ws.write("script", "SECTIONS { .fast : { *(.text.scripted) } } INSERT AFTER .text")
    link_folded(ws, "main.o -T script", prints="")
    assert groups_among(ws, "plain aligned named scripted") == "plain=aligned named scripted"
    assert ws.symbols()["aligned"] % 256 == 0


def test_undefined_symbol_is_reported_although_a_twin_calls_it_weakly(ws):
    ws.compile("weak.c", "__attribute__((weak)) int gone(); int f() { return gone(); } int main() { return 0; }", SPLIT)
    ws.compile("strong.c", "int gone(); int g() { return gone(); }", SPLIT)
    assert "undefined symbol: gone" in ws.link_error("weak.o strong.o -Wl,--no-incremental,--icf=all", reference=False)


@needs("gdb", "llvm-dwarfdump")
def test_debugger_stops_in_a_folded_function(ws):
    for name in ("first", "second"):
        ws.compile(f"{name}.c", f"int {name}(int x) {{\n  return x * 3;\n}}", "-ffunction-sections")
    ws.compile("main.c", "int main() { return second(0) + first(0); }")
    link_folded(ws, "main.o first.o second.o")
    assert groups_among(ws, "first second") == "first=second"
    ws.run("llvm-dwarfdump --verify out/app")
    session = ws.output_of("gdb -nx -batch -ex 'break second' -ex run -ex bt out/app")
    assert "Breakpoint 1, " in session and "in main ()" in session


def test_long_chains_give_the_same_bytes_on_any_number_of_threads(ws):
    lines = [".globl main; main: xor %eax, %eax; ret", '.section .note.GNU-stack, "", @progbits']
    for chain, end in (("a", "nop"), ("b", "nop"), ("c", "int3")):
        lines += [f'.section .text.{chain}{i}, "ax"; {chain}{i}: {f"jmp {chain}{i - 1}" if i else end}'
                  for i in range(3000)]
    ws.compile("main.s", "\n".join(lines), "-g0")
    link_folded(ws, "main.o", "all,--threads=1", "serial")
    link_folded(ws, "main.o", "all,--threads=5")
    assert groups_among(ws, "a2999 b2999 c2999 a2998") == "a2999=b2999 c2999 a2998"
    assert (ws / "out/app").read_bytes() == (ws / "out/serial").read_bytes()


def test_incremental_link_folds_nothing_and_patches(ws):
    ws.compile("main.c", PRINT_ANSWER + "int twin(void) { return 1; }", SPLIT)
    ws.set_answer(1, flags=SPLIT)
    ws.link("main.o answer.o -Wl,--icf=all,--print-icf-sections", mode="full", prints="1", reference=False)
    assert groups_among(ws, "answer twin") == "answer twin"
    ws.set_answer(2, flags=SPLIT)
    ws.relink(prints="2", reference=False)


def test_string_is_kept_within_one_that_ends_with_it(ws):
    ws.compile("main.c", """#include <wchar.h>
        extern const char *others[]; extern const wchar_t *wide;
        int main(void) {
          printf("%s %s %s %s %ls %ls", "welding", others[0], others[1], others[2], L"rewelds", wide);
        }""", "-Os")
    ws.compile("others.c", '#include <wchar.h>\nconst char *others[] = {"ing", "rewelding", "weld"}; '
               'const wchar_t *wide = L"elds";', "-Os")
    counts = []
    for level in (1, 2):
        ws.link(f"main.o others.o -Wl,-O{level},--no-incremental", prints="welding ing rewelding weld rewelds elds",
                reference=False)
        image = (ws / "out/app").read_bytes()
        counts.append((image.count(b"welding\0"), image.count("elds".encode("utf-32-le"))))
    assert counts == [(2, 2), (1, 1)]
    ws.link("main.o others.o -Wl,-O2", mode="full", prints="welding ing rewelding weld rewelds elds")
