"""The options that order sections, or keep them apart."""

import re

import pytest

from workspace import PRINT_ANSWER, needs

SPLIT = "-ffunction-sections -fdata-sections"


@pytest.fixture
def letters(ws):
    ws.compile("main.c", "void a() {} static void b() {} void c() { b(); } int x = 1, y = 1; int main() {}", SPLIT)
    ws.compile("more.c", 'void d() {} void e() {} int z = 1; int puts(); void f() { puts(""); }', SPLIT)
    return ws


def link_once(ws, flags, inputs="main.o more.o", prints=""):
    return ws.link(f"{inputs} -Wl,--no-incremental,{flags}", mode="one-shot", prints=prints, reference=False)


def order_of(ws, names):
    return "".join(sorted(names, key=ws.symbols().get))


@pytest.mark.parametrize("layout", ["", ",-Ttext=0x10000", ",-T,script"])
def test_symbols_come_first_as_listed(letters, layout):
    letters.write("order", b"\xef\xbb\xbfe\r\n\r\n  # hot\r\n b \t\r\nz # data\r\nc")
    letters.write("script", "SECTIONS { .code : { *(SORT(.text.*)) } } INSERT AFTER .text")
    assert link_once(letters, f"--symbol-ordering-file=order,--print-symbol-order=printed{layout}").stderr == ""
    assert order_of(letters, "abcde") == "ebcad" and order_of(letters, "xyz") == "zxy"
    assert (letters / "printed").read_text().split() == list("ebzc")


def test_symbols_that_cannot_be_ordered_are_named(letters):
    letters.write("order", "absent\nputs\nmain\nmain\nd")
    flags = "--symbol-ordering-file=order,--gc-sections"
    assert re.findall("warning: order: (.*)", link_once(letters, flags).stderr) == [
        "symbol is listed twice: main", "no such symbol: absent",
        "cannot order a symbol that no input section defines: puts",
        "cannot order a symbol whose section was dropped: d"]
    assert link_once(letters, flags + ",--no-warn-symbol-ordering").stderr == ""
    for flags, message in [(f"{flags},--fatal-warnings", "warnings are errors"),
                           ("--symbol-ordering-file=no", "find no")]:
        assert message in letters.link_error(f"main.o more.o -Wl,--no-incremental,{flags}", reference=False)


def test_folded_symbol_orders_its_twin(letters):
    letters.write("order", "f\ne")
    link_once(letters, "--icf=all,--symbol-ordering-file=order")
    assert order_of(letters, "acf") == "fac"


@pytest.mark.parametrize("text", [".text : { more.o(.text.e) *(SORT(.text.[bd]) ) }\n.data : { *(.data.z) }",
                                  ".text.e\n.text.[bd]\n.data.z"], ids=["gnu", "gold"])
def test_sections_come_first_as_matched(letters, text):
    letters.write("order", text)
    link_once(letters, "--section-ordering-file=order")
    assert order_of(letters, "abcde") == "ebdac" and order_of(letters, "xyz") == "zxy"


def test_callees_follow_their_most_frequent_callers(letters):
    letters.write("calls", "a c 10\nd b 5000\ne d 4000\na b 1")
    link_once(letters, "--call-graph-ordering-file=calls")
    assert order_of(letters, "abcdef") == "edbacf"
    link_once(letters, "--call-graph-ordering-file=calls,--call-graph-profile-sort=none")
    assert order_of(letters, "abcdef") == "abcdef"


@pytest.mark.parametrize("option, text, message", [
    ("call-graph", "a b 1\na b", "list:2: expected a caller, a callee and a count"),
    ("call-graph", "a b many", "list:1: "),
    ("section", ".text : { x = 1; }", "list:1: an ordering file can only list input sections"),
    ("symbol", "a\0", "list: not a text file"),
])
def test_bad_list_is_refused(letters, option, text, message):
    letters.write("list", text)
    assert message in letters.link_error(f"main.o -Wl,--no-incremental,--{option}-ordering-file=list", reference=False)


@needs("clang")
@pytest.mark.parametrize("target", ["", "-m32"])
def test_profile_in_an_object_orders_its_functions(ws, target):
    ws.cc = f"clang {target}"
    ws.compile("main.c", """
        void a() {} void b() {} void c() {} void d() {} int main() {}
        __asm__(".cg_profile d, b, 100; .cg_profile b, c, 90");""", SPLIT)
    link_once(ws, "--call-graph-profile-sort=hfsort", "main.o")
    assert order_of(ws, "abcd") == "dbca"


def test_shuffling_moves_functions_and_constructors(letters):
    for name in "pq":
        letters.compile(f"{name}.c", f'__attribute__((constructor)) static void run() {{ puts("{name}"); }}')
    link_once(letters, "--reverse-sections", "main.o more.o p.o q.o", prints="q p")
    assert order_of(letters, "abcdef") == "fedcba"
    orders = []
    for seed in (1, 1, 2):
        link_once(letters, f"'--shuffle-sections=.text.*={seed}'", "main.o more.o p.o q.o", prints="p q")
        orders.append(order_of(letters, "abcdef"))
    assert orders[0] == orders[1] != orders[2]


def test_common_symbols_are_sorted_by_alignment(ws):
    ws.compile("main.c", "short a; long b; char c; int d; int main() {}", "-fcommon")
    for flag, order in (("--sort-common", "bdac"), ("--sort-common=ascending", "cadb")):
        link_once(ws, flag, "main.o")
        assert order_of(ws, "abcd") == order


def test_hot_and_cold_code_keep_their_sections(ws):
    ws.compile("main.c", """__attribute__((hot)) int a() { return 1; } __attribute__((hot)) int b() { return 2; }
                            __attribute__((cold)) int c() { return 3; } int main() {}""", f"-O2 {SPLIT}")
    ws.write("order", "b\na")
    link_once(ws, "-z,keep-text-section-prefix,--symbol-ordering-file=order", "main.o")
    assert set(re.findall(r" \.text\S*", ws.output_of("readelf -SW out/app"))) \
        == {" .text", " .text.hot", " .text.unlikely", " .text.startup"}
    assert order_of(ws, "ab") == "ba"


@pytest.mark.parametrize("flags, shares", [("-z,noseparate-code", True), ("--no-rosegment", True),
                                           ("-z,separate-code,--no-rosegment", False)])
def test_code_can_share_a_segment_with_constants(letters, flags, shares):
    link_once(letters, flags)
    loads = re.findall(r"LOAD .* (R[ W][ E])", letters.output_of("readelf -lW out/app"))
    assert loads == (["R E", "RW "] if shares else ["R  ", "R E", "R  ", "RW "])


@pytest.mark.parametrize("flags", ["--unique", "'--unique=.text.*'", "--unique,-T,script"])
@pytest.mark.parametrize("kind", ["", "-r"])
def test_unique_sections_are_those_of_gnu_ld(ws, kind, flags):
    for name in ("main", "more"):
        ws.compile(f"{name}.c", f"""
            __attribute__((section(".mine"))) int {name}_data = 1;
            __attribute__((section(".text.part"))) int {name}_part() {{ return 0; }}
            int {name}() {{ return {name}_part(); }}""")
    ws.write("script", "SECTIONS { .text : { *(.text) } }")
    ws.link(f"{kind} -nostdlib -static main.o more.o -Wl,-e,main,{flags}", mode="one-shot", compare=False)
    ours, theirs = (sorted(re.findall(r"\] (\.mine|\.text\S*)", ws.output_of(f"readelf -SW {directory}/app")))
                    for directory in ("out", "gnu"))
    assert ours == theirs and len(ours) != len(set(ours))


def test_incremental_link_orders_nothing_and_patches(ws):
    ws.compile("main.c", PRINT_ANSWER, SPLIT)
    ws.set_answer(1, flags=SPLIT)
    ws.write("order", "answer\nmain")
    flags = "--symbol-ordering-file=order,--call-graph-profile-sort,--sort-common,-z,keep-text-section-prefix"
    ws.link(f"main.o answer.o -Wl,{flags},-z,noseparate-code", mode="full", prints="1", reference=False)
    ws.set_answer(2, flags=SPLIT)
    ws.write("order", "main")
    ws.relink(prints="2", reference=False)
