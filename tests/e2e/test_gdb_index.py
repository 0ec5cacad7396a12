"""--gdb-index: gdb must find through the index all that it finds without, however often the program was patched."""

import random
import re

import pytest

from gdb_index import answers, check_against_gdbs_own, check_answers, index_of
from workspace import PRINT_ANSWER, additions, needs

pytestmark = needs("gdb")
INDEX = "-Wl,--gdb-index"
CLANG = needs("clang")

SHAPES = """
    namespace geometry {
    enum Colour { red };
    enum class Side : short { left = 7 };
    template <class T, unsigned long N> struct Box {
      T item[N];
      typedef T Item;
      struct Lid { int hinge; } lid;
      static int made;
      __attribute__((noinline)) int count() const { return N + made; }
    };
    template <class T, unsigned long N> int Box<T, N>::made;
    namespace { __attribute__((noinline)) int hidden(int n) { return n + 1; } }
    }
    static inline __attribute__((always_inline)) int inlined(volatile int n) { return n * 3; }
"""


def shapes(era):
    return SHAPES + f"""
        using namespace geometry;
        struct Era{era} {{ long member{era}; }} era{era};
        Box<const char *, 3> texts;
        Box<long unsigned, 2>::Item item;
        Colour colour;
        Side side = Side::left;
        extern "C" int answer() {{ return texts.count() + hidden(colour) + inlined(item) + {additions(era * 9)}; }}
    """


QUESTIONS = ["ptype geometry::Box<const char *, 3>", "ptype geometry::Box<char const*, 3>::Lid", "print texts",
             "print geometry::red", "print (int) geometry::Side::left", "break count", "break hidden",
             "break inlined", "break shapes.cc:13", "info scope answer", "whatis other"]


def link_shapes(ws, flags=""):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("shapes.cc", shapes(1))
    ws.compile("other.cc", SHAPES + "geometry::Box<const char *, 3> other; int use() { return other.count(); }")
    ws.link(f"shapes.o other.o main.o {INDEX} {flags}", prints="13", reference=False, compare=False)


def questions_for(ws):
    """clang and gcc give a template's constant different spellings, and gdb keeps them apart."""
    return [question.replace("3>", "3ul>") if "clang" in ws.cc else question for question in QUESTIONS]


@pytest.mark.parametrize("compile_with", [
    "gcc -g", "gcc -gdwarf-4 -O2 -ffunction-sections", "gcc -gdwarf-2 -m32", "gcc -g -gdwarf64 -gz -ggnu-pubnames",
    "gcc -gdwarf-4 -fdebug-types-section", "gcc -g -fdebug-types-section", "gcc -g -gsplit-dwarf",
    "gcc -gdwarf-4 -gsplit-dwarf -O2 -gz", pytest.param("clang -g -O2", marks=CLANG),
    pytest.param("clang -gdwarf-4 -fdebug-types-section", marks=CLANG),
    pytest.param("clang -g -gsplit-dwarf=single", marks=CLANG)])
def test_index_of_a_patched_program_is_complete(ws, compile_with):
    ws.cc, ws.cflags = compile_with.split(maxsplit=1)
    ws.cxx = {"gcc": "g++", "clang": "clang++"}[ws.cc]
    ws.driver = "gcc -m32" if "-m32" in compile_with else "gcc"
    link_shapes(ws)
    ws.compile("shapes.cc", shapes(2))
    done = ws.link(f"shapes.o other.o main.o {INDEX}", mode="patched", prints="22", reference=False, compare=False)
    assert done.stderr == ""
    index = check_against_gdbs_own(ws)
    assert "Era2" in index.names and "Era1" not in index.names
    assert ".debug_gnu_pub" not in ws.output_of("readelf -SW out/app")
    check_answers(ws, [*questions_for(ws), "ptype Era2"], "c++")


@pytest.mark.parametrize("flags", ["-Wl,--no-incremental,--gc-sections", "-Wl,--compress-debug-sections=zlib",
                                   "-Wl,-Ttext-segment=0x800000,-Tdata=0x900000 -no-pie"])
def test_one_shot_link_has_an_index(ws, flags):
    ws.cflags = "-g -ffunction-sections"
    link_shapes(ws, flags)
    assert "geometry::Box<char const*, 3>::count" in check_against_gdbs_own(ws).names


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=CLANG)])
def test_function_that_was_inlined_into_another_unit_gets_its_breakpoints(ws, compiler):
    ws.cc, ws.cflags = compiler, "-g -O2 -flto"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("total += 4", "volatile int total;")
    ws.link(f"main.o answer.o -O2 -flto {INDEX}", mode="one-shot", prints="4", reference=False)
    index = index_of(ws)
    assert {unit for _, _, unit in index.ranges} <= {unit for _, unit in index.names["answer"]}
    assert "answer.c, line 2" in answers(ws, "out/app", ["break answer", "print total"])


@needs("rustc")
def test_rust_names_are_indexed(ws):
    ws.write("shop.rs", """
        #![no_std]
        pub mod stock {
            pub struct Shelf<T> { pub item: T }
            pub enum Size { Small, Large }
            pub static COUNT: u32 = 5;
            impl<T: Copy> Shelf<T> { pub fn take(&self, _size: Size) -> T { self.item } }
        }
        #[no_mangle]
        pub extern "C" fn answer() -> u32 { stock::Shelf { item: stock::COUNT }.take(stock::Size::Large) }
    """)
    ws.run("rustc -g -C panic=abort --crate-type lib --emit obj shop.rs")
    ws.compile("main.c", PRINT_ANSWER)
    ws.link(f"main.o shop.o {INDEX}", mode="full", prints="5", reference=False)
    index = check_against_gdbs_own(ws)
    assert "shop::stock::Shelf<u32>" in index.names
    count = ws.symbols(flags="-C")["shop::stock::COUNT"]
    assert index.units_by_address(count, count)


def constants(numbers, functions=1):
    """A unit with a name for each number, and code in `functions` sections."""
    names = ", ".join(f"constant_{number}" for number in numbers)
    code = "".join(f"static __attribute__((used)) int own{n}(void) {{ return {n}; }}\n" for n in range(functions))
    return f"static __attribute__((used)) enum {{ {names} }} all;\n{code}"


def link_large_index(ws, objects, mode):
    """Large enough to be edited in place."""
    return ws.link(f"main.o {' '.join(objects)} {INDEX}", mode=mode, reference=False, compare=False)


def test_large_index_follows_random_edits(ws):
    dice = random.Random(1)
    ws.cflags = "-g -ffunction-sections"
    ws.compile("main.c", constants(range(3000)) + "int main(void) {}")
    held = {}

    def edit(name):
        held[name] = dice.sample(range(2900, 3300), dice.choice([1, 30, 200]))
        ws.compile(f"{name}.c", constants(held[name], dice.randrange(6)), dice.choice(["", "-fdebug-types-section"]))

    for name in "abcd":
        edit(name)
    link_large_index(ws, [f"{name}.o" for name in sorted(held)], "full")
    for _ in range(14):
        name = dice.choice("abcdef")
        held.pop(name) if name in held and dice.random() < 0.25 else edit(name)
        link_large_index(ws, [f"{name}.o" for name in sorted(held)], "patched")
    names = {name for name in check_against_gdbs_own(ws).names if name.startswith("constant_")}
    assert names == {f"constant_{number}" for numbers in [range(3000), *held.values()] for number in numbers}
    check_answers(ws, [f"print (int) constant_{max(numbers)}" for numbers in held.values() if max(numbers) < 3000]
                  + ["print (int) constant_7", "info line own0", "complete print constant_32"])


def test_patch_writes_little_of_a_large_index_until_it_is_full(ws):
    ws.compile("main.c", "int main(void) {}")
    ws.compile("a.c", constants(range(4000)))
    ws.compile("b.c", constants(range(4000)))
    link_large_index(ws, ["a.o", "b.o"], "full")
    index_of(ws)
    before = (ws / "ours").read_bytes()
    ws.compile("a.c", constants(range(1, 4001), 2))
    link_large_index(ws, ["a.o", "b.o"], "patched")
    index = check_against_gdbs_own(ws)
    assert index.compile_units != sorted(index.compile_units)
    assert sum(old != new for old, new in zip(before, (ws / "ours").read_bytes())) < 200

    ws.compile("a.c", constants(range(7000)))
    link_large_index(ws, ["a.o", "b.o"], "patched")
    index = index_of(ws)
    assert index.compile_units == sorted(index.compile_units) and "constant_6999" in index.names


@needs("clang", "llvm-link")
def test_units_stay_in_order_where_one_refers_into_another(ws):
    ws.cc = "clang"
    ws.compile("main.c", constants(range(3000)) + "int main(void) {}")
    ws.compile("inner.c", "volatile int sum; int inner(int step) { return sum += step; }", "-O1 -emit-llvm")
    ws.compile("outer.c", "int inner(int); int outer(int n) { return inner(n) + 1; }", "-O1 -emit-llvm")
    ws.run("llvm-link inner.o outer.o -o both.bc && clang -O1 -c both.bc")
    for functions, mode in ((1, "full"), (5, "patched")):
        ws.compile("a.c", constants([1], functions))
        link_large_index(ws, ["a.o", "both.o"], mode)
    index = check_against_gdbs_own(ws)
    assert index.compile_units == sorted(index.compile_units)
    assert "(2 locations)" in answers(ws, "out/app", ["break inner"])


def test_split_unit_takes_its_names_from_the_object_if_its_file_is_not_at_hand(ws):
    ws.cflags = "-gdwarf-4 -gsplit-dwarf -fdebug-types-section"
    link_shapes(ws)
    nested = "geometry::Box<char const*, 3>::Lid"
    assert nested in index_of(ws).names
    check_answers(ws, [f"ptype {nested}"], "c++")
    ws.run("mv shapes.dwo kept && cp other.dwo shapes.dwo")
    done = ws.run("bin/reweld verify out/app", status=2)
    assert "the .dwo file of shapes.o has come or gone" in done.stderr
    assert ws.link(f"shapes.o main.o {INDEX}", "second", reference=False, compare=False).stderr == ""
    ws.run("mv kept shapes.dwo")
    questions = ["ptype Era1", "ptype geometry::Box<const char *, 3>"]
    assert "type = struct Era1" in answers(ws, "out/second", questions, "c++")


def has_index(ws):
    return ".gdb_index" in ws.output_of("readelf -SW out/app")


def rewrite_assembly(ws, pattern, replacement):
    ws.write("answer.c", "int answer(void) { return 1; }")
    text, count = re.subn(pattern, replacement, ws.output_of("gcc -g -dA -S -o - answer.c"), count=1)
    assert count == 1
    ws.compile("answer.s", text)


def without_public_names(ws):
    ws.set_answer(1, flags="-gsplit-dwarf")
    ws.run("rm answer.dwo && objcopy --remove-section '*.debug_gnu_pub*' answer.o")


@pytest.mark.parametrize("spoil, cause", [
    (without_public_names, "its .dwo file is missing"),
    (lambda ws: rewrite_assembly(ws, r"0x\w+(\s+# DW_AT_language)", r"0xd\1"), "is for language 0xd"),
    (lambda ws: rewrite_assembly(ws, r"0x\w+(\s+# \(DIE \S+ DW_TAG_subprogram)", r"0x70\1"), "has no abbreviation")])
def test_index_is_left_out_with_a_warning_while_an_input_cannot_be_indexed(ws, spoil, cause):
    def link(mode):
        return ws.link(f"main.o answer.o {INDEX}", mode=mode, prints="1", reference=False, compare=False).stderr

    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1)
    assert link("full") == "" and has_index(ws)
    spoil(ws)
    warning = link("full")
    assert re.search(f"answer.o: .*{cause}.*, so no .gdb_index is written", warning) and not has_index(ws)
    ws.compile("main.c", f"{PRINT_ANSWER} int more;")
    assert link("patched") == warning
    ws.set_answer(1)
    assert link("full") == "" and "more" in index_of(ws).names


def test_type_units_of_two_versions_are_not_indexed(ws):
    ws.compile("main.c", f"{PRINT_ANSWER} struct old {{ int n; }} a;", "-gdwarf-4 -fdebug-types-section")
    ws.set_answer(1, "struct new { int n; } b;", "-gdwarf-5 -fdebug-types-section")
    assert "both DWARF 4 and 5" in ws.link(f"main.o answer.o {INDEX}", reference=False).stderr
    assert not has_index(ws)


def test_index_comes_with_the_first_debug_information(ws):
    ws.cflags = ""
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1)
    ws.link(f"main.o answer.o {INDEX}", mode="full", reference=False)
    assert not has_index(ws)
    ws.set_answer(2, flags="-g")
    ws.relink(prints="2", reference=False)
    assert "answer" in check_against_gdbs_own(ws).names
    ws.set_answer(3)
    ws.relink(prints="3", reference=False)
    assert not index_of(ws).names
    ws.set_answer(4, flags="-g")
    for flags in ("-Wl,--strip-debug", "-Wl,--no-gdb-index", "-r"):
        assert ws.link(f"main.o answer.o {INDEX} {flags}", reference=False).stderr == "" and not has_index(ws)


def test_verify_notices_any_changed_byte(ws):
    ws.compile("main.c", constants(range(3000)) + "int main(void) {}")
    link_large_index(ws, [], "full")
    size = index_of(ws).size
    image = (ws / "out/app").read_bytes()
    start = image.index((ws / "ours").read_bytes())
    header = [int.from_bytes(image[start + at:start + at + 4], "little") for at in range(4, 24, 4)]
    for offset in (0, 17, 100, header[0], header[2], header[3] + 1, header[4] + 4, header[4] + 8, size - 2):
        with open(ws / "out/app", "r+b") as program:
            program.write(image[:start + offset] + bytes([image[start + offset] ^ 1]) + image[start + offset + 1:])
        done = ws.run("bin/reweld verify out/app", status=1)
        assert ".gdb_index" in done.stdout + done.stderr, offset
