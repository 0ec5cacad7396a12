"""Debuggers and binary tools must treat a patched program as they treat a clean link."""

import itertools
import random
import re

import pytest

from workspace import PRINT_ANSWER, needs

CALLEE = """\
int triple(int factor) {
  int product = factor * 3;
  return product;
}"""


def caller(types):
    """`outer` calls `triple` on line `types` + 3."""
    padding = "".join(f"struct era{types}_{n} {{ long member; }}; long get{n}(struct era{types}_{n} *s) "
                      "{ return s->member; }\n" for n in range(types))
    return padding + f"int triple(int);\nint outer(int argument{types}) {{\n  return triple(argument{types}) + 1;\n}}"


def link_and_patch(ws, flags=""):
    """Leaves holes at the start and in the middle of every debug section."""
    ws.compile("caller.c", caller(1), flags)
    ws.compile("callee.c", CALLEE, flags)
    ws.compile("main.c", 'int outer(int); int main(void) { __builtin_printf("%d\\n", outer(5)); }', flags)
    ws.compile("extra.c", "int extra(int n) { return n; }", flags)
    ws.link(f"caller.o callee.o extra.o main.o {flags}", mode="full", prints="16")
    for types in (8, 70, 30):
        ws.compile("caller.c", caller(types), flags)
        ws.link(f"caller.o callee.o main.o {flags}", mode="patched", prints="16")


@pytest.fixture(params=["gcc -gdwarf-5", "gcc -gdwarf-4", pytest.param("clang -gdwarf-5", marks=needs("clang"))])
def patched(request, ws):
    ws.cc, ws.cflags = request.param.split()
    link_and_patch(ws)
    return ws


@needs("gdb")
def test_gdb_shows_the_new_source_and_none_of_the_old(patched):
    done = patched.run("gdb -nx -batch -ex 'break callee.c:3' -ex run -ex backtrace -ex 'print product' "
                       "-ex 'info types era' -ex 'info functions extra$' out/app")
    for line in ("triple (factor=5) at callee.c:3", "outer (argument30=5) at caller.c:33", "= 15", "era30_29"):
        assert line in done.stdout
    assert not re.search(r"era(1|8|70)_|extra\.c", done.stdout)
    assert not re.search("DWARF|Dwarf|debug_", done.stderr)


@needs("lldb")
def test_lldb_finds_lines_and_variables(patched):
    done = patched.run("lldb --no-lldbinit -b -o 'image lookup -v -n outer' -o 'type lookup era30_2' out/app")
    for line in ("caller.c:32", 'name = "argument30"', "long member"):
        assert line in done.stdout
    assert "error:" not in done.stderr


@needs("eu-elflint", "llvm-dwarfdump")
@pytest.mark.parametrize("flags", ["gcc -g", "gcc -g3 -O2", "gcc -gdwarf-4 -O2", "clang -g -O2"])
def test_binary_tools_complain_no_more_than_about_gnu_lds_output(ws, flags):
    ws.cc, ws.cflags = flags.split(maxsplit=1)
    link_and_patch(ws)
    for tool in ("readelf --all --debug-dump", "objdump -dS", "nm -l", "eu-readelf -w", "eu-elflint --gnu-ld",
                 "llvm-dwarfdump --all", "llvm-dwarfdump --verify"):
        ours, theirs = (ws.run(f"{tool} {directory}/app", status=None) for directory in ("out", "gnu"))
        assert theirs.returncode or not ours.returncode, f"{tool}: {ours.stdout[-2000:]}{ours.stderr}"
        assert theirs.stderr or not ours.stderr, f"{tool}: {ours.stderr}"


@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-4", "-gdwarf-5 -m32", "-gdwarf-4 -m32"])
def test_readelf_meets_every_location_list_after_any_edit(ws, flags):
    ws.cflags = f"-O2 {flags}"
    ws.compile("main.c", "int opaque(int n) { return n; } int main(void) {}")
    # The first version has no location lists.
    bodies = ["", "return opaque(n) + n;", "int m = opaque(n) * 3; return opaque(m) + opaque(n + m) + n;",
              "return opaque(n) + opaque(n + 1) + n;", "return opaque(n + 1) + opaque(1) + opaque(2);"]
    for version, body in enumerate(bodies):
        ws.compile(f"v{version}.c", f"int opaque(int); __attribute__((used)) static int use(int n) {{ {body} }}")
    dice = random.Random(flags)
    for step in range(25):
        for unit in dice.sample("abcd", 1 if step else 4):
            ws.run(f"cp v{dice.randrange(len(bodies))}.o {unit}.o")
        ws.link(f"a.o b.o c.o d.o main.o {flags}", reference=False)
        assert ws.run("readelf --debug-dump=loc out/app").stderr == "", f"at step {step}"


@pytest.mark.parametrize("first, before, after", [("", 1, 6), ("-ffunction-sections", 10, 2)])
def test_file_that_becomes_the_first_keeps_its_room_from_a_new_one(ws, first, before, after):
    def compile_functions(name, count, flags=""):
        ws.compile(f"{name}.c", "".join(f"int {name}{n}(int x) {{ return x + {n}; }}" for n in range(count)), flags)
    compile_functions("gone", 20, first)
    compile_functions("second", before)
    compile_functions("added", 1)
    ws.compile("main.c", "int main(void) {}")
    ws.link("gone.o second.o main.o")
    compile_functions("second", after, first)
    ws.link("second.o main.o added.o", mode="patched")
    assert ws.run("readelf --debug-dump=info,aranges,rawline out/app").stderr == ""


def test_dead_function_does_not_end_its_files_list_of_ranges(ws):
    """Before DWARF 5, a pair of zeros ends the list."""
    ws.compile("main.c", "void dead(void) {} int main(void) {}", "-gdwarf-4 -ffunction-sections")
    ws.link("main.o -Wl,--gc-sections")
    assert "dead" not in ws.symbols()
    assert f"{ws.symbols()['main']:016x}" in ws.output_of("readelf --debug-dump=Ranges out/app")


@pytest.mark.parametrize("link_flag, strip", [("-pie", "strip"), ("-static", "strip"),
                                              pytest.param("-pie", "llvm-strip", marks=needs("llvm-strip")),
                                              pytest.param("-pie", "eu-strip", marks=needs("eu-strip"))])
def test_stripped_copy_runs(linked, link_flag, strip):
    linked.link(f"{link_flag} main.o answer.o")
    linked.set_answer("seed + zero + table[0]", "__thread int seed = 4, zero; int table[3000] = {3};")
    linked.relink()
    done = linked.run(f"{strip} -o stripped out/app && ./stripped")
    assert (done.stdout, done.stderr) == ("7\n", "")


OVERRUN = "int triple(int factor) {\n  volatile char *block = __builtin_malloc(4);\n  return block[factor];\n}"


@needs("valgrind")
def test_valgrind_names_the_lines(ws):
    link_and_patch(ws)
    ws.compile("callee.c", OVERRUN)
    ws.relink()
    report = ws.run("valgrind -q out/app").stderr
    assert "triple (callee.c:3)" in report and "outer (caller.c:33)" in report
    assert "debug info" not in report


def test_address_sanitizer_names_the_lines(ws):
    ws.env["ASAN_OPTIONS"] = "detect_leaks=0"
    link_and_patch(ws, "-fsanitize=address")
    ws.compile("callee.c", OVERRUN, "-fsanitize=address")
    ws.relink()
    report = ws.run("out/app", status=1).stderr
    assert re.search(r"in triple \S*callee.c:3", report) and re.search(r"in outer \S*caller.c:33", report)


def test_macro_tables_outlive_the_file_that_brought_them(ws):
    ws.cflags = "-g3"
    ws.write("limits.h", "#define SPEED_LIMIT 130\n#define WEIGHT_LIMIT 40")
    ws.compile("main.c", '#include "limits.h"\nint main(void) { __builtin_printf("%d", SPEED_LIMIT); }')
    for source, mode in (('#include "limits.h"', "full"), ("", "patched"), ('#include "limits.h"', "patched")):
        ws.compile("first.c", source + "\nint first;")
        ws.link("first.o main.o", mode=mode, prints="130")
        tables = ws.output_of("readelf --debug-dump=macro out/app").split("Offset: ")[1:]
        offset = next(int(table.split()[0], 0) for table in tables if "SPEED_LIMIT" in table)
        imports = [int(found, 0) for found in re.findall(r"DW_MACRO_import - offset : (\w+)", "".join(tables))]
        assert imports.count(offset) == (2 if source else 1)


def test_space_that_grown_debug_sections_leave_is_used_again(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for step in range(6):
        ws.set_answer(step, "struct { %s } wide;" % "".join(f"char field{n};" for n in range(1 + 6000 * step)))
        ws.link("main.o answer.o", mode="patched" if step else "full", prints=str(step), reference=False)
    ws.link("main.o answer.o", output="fresh", reference=False)
    assert (ws / "out/app").stat().st_size < 1.2 * (ws / "out/fresh").stat().st_size
    assert "char" in ws.output_of("gdb -nx -batch -ex 'ptype wide.field30000' out/app")


@needs("gdb")
def test_large_debug_section_grows_in_place(ws):
    def bulk(megabytes):
        return f'__asm__(".pushsection .debug_abbrev; .fill {megabytes} << 20; .popsection");'

    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("bulk.c", bulk(17), "-g0")
    ws.set_answer(1)
    for megabytes, mode in ((0, "full"), (2, "patched"), (4, "patched")):
        ws.compile("more.c", bulk(megabytes), "-g0")
        ws.link("main.o answer.o bulk.o more.o", mode=mode, prints="1", reference=False)
    assert (ws / "out/app").stat().st_size < 28 << 20
    assert "answer.c" in ws.output_of("gdb -nx -batch -ex 'info line answer' out/app")


def test_large_symbol_table_grows_in_place(linked):
    def labels(name, count):
        return "".join(f"{name}{n}:\n" for n in range(count)) + '.section .note.GNU-stack, ""'

    linked.compile("bulk.s", labels("old", 750000))
    for count, mode in ((1, "full"), (100000, "patched")):
        linked.compile("more.s", labels("new", count))
        linked.link("main.o answer.o bulk.o more.o", output="large", mode=mode, prints="1", reference=False,
                    compare=False)  # The oracle would parse millions of symbols that it does not compare.
    assert linked.output_of("nm -p out/large | grep -cE ' (old749999|new99999|main)$'") == "3\n"


def test_symbol_table_moves_as_its_locals_shrink_and_its_globals_grow(linked):
    linked.compile("locals.c", "".join(f"static int v{n}(void) {{ return {n}; }}" for n in range(300)), "-g0")
    linked.link("main.o answer.o locals.o", mode="patched")
    linked.set_answer(2, "".join(f"int w{n}(void) {{ return {n}; }}" for n in range(200)))
    linked.link("main.o answer.o", mode="patched", prints="2")
    assert "main" in linked.symbols()


def test_filler_cannot_make_a_small_program_grow_without_end(linked):
    for name in "ab":
        linked.compile(f"{name}.c", "struct { %s } %s;" % ("".join(f"char field{n};" for n in range(4000)), name))
    # Each object comes back while the other is there, and so needs the gap that it left.
    commands = itertools.cycle(["a.o b.o", "b.o", "b.o a.o", "a.o"])
    linked.link("main.o answer.o a.o b.o", output="grows", reference=False)
    sizes = []
    for objects in itertools.islice(commands, 1, 21):
        linked.link(f"main.o answer.o {objects}", output="grows", mode="patched", reference=False)
        sizes.append((linked / "out/grows").stat().st_size)
    assert sizes[-1] == sizes[7]
