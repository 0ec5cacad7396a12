"""Which definition wins, and which archive members and libraries are loaded."""

import re

import pytest

from workspace import PRINT_ANSWER

WEAK = "__attribute__((weak))"


def test_strong_definition_beats_weak_ones_and_the_first_weak_one_beats_the_rest(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("ten.c", f"{WEAK} int answer(void) {{ return 10; }}")
    ws.compile("twenty.c", f"{WEAK} int answer(void) {{ return 20; }}")
    ws.compile("strong.c", "int answer(void) { return 30; }")
    ws.link("main.o ten.o twenty.o", prints="10")
    ws.link("main.o twenty.o ten.o", prints="20")
    ws.link("main.o ten.o strong.o twenty.o", prints="30")


def test_undefined_and_duplicate_symbols_are_reported_together(ws):
    ws.compile("user.cc", "namespace io { int get(char), put(long); } int main() { return io::get(0) + io::put(0); }")
    ws.compile("left.cc", "int twice(double) { return 1; }")
    ws.compile("right.cc", "int twice(double) { return 2; }")
    message = ws.link_error("user.o left.o right.o")
    for part in ("undefined", "io::get(char)", "io::put(long)", "user.", "twice(double)", "left.", "right."):
        assert part in message
    assert not (ws / "out/app").exists()


def test_largest_common_symbol_sets_the_size(ws):
    ws.cflags = "-fcommon"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("small.c", "char pool[3]; int answer(void) { return pool[0]; }")
    ws.compile("large.c", "long pool[6];")
    ws.link("main.o small.o large.o", prints="0")
    assert re.search(r" 0+30 B pool\n", ws.output_of("nm -S out/app"))


def test_common_symbol_in_an_archive_satisfies_a_reference(ws):
    ws.compile("main.c", PRINT_ANSWER + "extern int hits; int answer(void) { return ++hits; }")
    ws.archive("libhits.a", ws.compile("hits.c", "int hits;", "-fcommon"))
    ws.link("main.o libhits.a", prints="1")


@pytest.mark.parametrize("declaration", [f"{WEAK} int optional(void);",
                                         'static int optional(void) __attribute__((weakref("target")));'])
def test_weak_reference_loads_no_member(ws, declaration):
    ws.compile("main.c", PRINT_ANSWER + declaration + "int answer(void) { return optional ? optional() : -1; }")
    ws.archive("libopt.a", ws.compile("opt.c", "int optional(void) { return 8; } int target(void) { return 8; }"))
    ws.link("main.o libopt.a", prints="-1")
    ws.link("main.o -Wl,--whole-archive libopt.a -Wl,--no-whole-archive", prints="8")


def test_archives_that_need_each_other(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("top.c", "int middle(void); int answer(void) { return middle() + 1; }")
    ws.compile("bottom.c", "int bottom(void) { return 100; }")
    ws.archive("libouter.a", "top.o bottom.o")
    ws.archive("libinner.a", ws.compile("middle.c", "int bottom(void); int middle(void) { return bottom() + 10; }"))
    ws.link("main.o libouter.a libinner.a libouter.a", prints="111")
    ws.link("main.o -Wl,--start-group libouter.a libinner.a -Wl,--end-group", prints="111")
    ws.link("main.o libouter.a libinner.a", prints="111", reference=False)
    message = ws.link_error("main.o libouter.a libinner.a -Wl,--warn-backrefs,--fatal-warnings")
    assert "libouter.a" in message and "libinner.a" in message


def test_first_copy_of_a_comdat_group_is_kept(ws):
    for name, value in (("first", 1), ("second", 2)):
        ws.compile(f"{name}.cc", f"inline int pick() {{ return {value}; }} int {name}() {{ return pick(); }}")
    ws.compile("main.cc", 'int first(), second(); int main() { __builtin_printf("%d %d", first(), second()); }')
    ws.link("main.o first.o second.o", prints="1 1")
    ws.link("main.o second.o first.o", prints="2 2")


def test_visibility_decides_what_is_exported_and_what_can_be_interposed(ws):
    ws.cflags = "-fPIC"
    ws.compile("lib.c", """
        int open_to_all(void) { return 1; }
        __attribute__((visibility("protected"))) int guarded(void) { return 2; }
        int hidden_by_its_user(void) { return 3; }""")
    ws.compile("user.c", """
        int open_to_all(void), guarded(void);
        __attribute__((visibility("hidden"))) int hidden_by_its_user(void);
        int answer(void) { return open_to_all() * 100 + guarded() * 10 + hidden_by_its_user(); }""")
    ws.link("-shared lib.o user.o", "libv.so")
    assert set(ws.symbols("out/libv.so", "-D")) == {"open_to_all", "guarded", "answer"}
    ws.compile("main.c", PRINT_ANSWER + "".join(
        f"int {name}(void) {{ return 9; }}" for name in ("open_to_all", "guarded", "hidden_by_its_user")))
    ws.link("main.o -L{out} -lv", prints="923")


def test_as_needed_drops_an_unused_library_but_not_one_that_another_relies_on(ws):
    ws.cflags = "-fPIC"
    ws.link("-shared " + ws.compile("base.c", "int base(void) { return 6; }"), "libbase.so")
    ws.link("-shared " + ws.compile("top.c", "int base(void); int answer(void) { return base(); }"), "libtop.so")
    ws.link("-shared " + ws.compile("idle.c", "int idle;"), "libidle.so")
    ws.compile("main.c", PRINT_ANSWER)
    ws.link("main.o -Wl,--as-needed -L{out} -ltop -lidle -lbase", prints="6")
    needed = re.findall(r"NEEDED.*\[(.*)\]", ws.output_of("readelf -d out/app"))
    assert needed == ["libtop.so", "libbase.so", "libc.so.6"]


def test_reference_that_names_the_default_version(ws):
    ws.compile("main.c", PRINT_ANSWER + """
        __asm__(".symver exp2, exp2@GLIBC_2.29");
        double exp2(double), power = 6;
        int answer(void) { return exp2(power); }""")
    ws.link("main.o -Wl,--as-needed -lm", prints="64")


def test_entry_point_can_be_any_symbol(ws):
    ws.compile("bare.s", """
        .globl wrong, right
        wrong: ud2
        right: mov $60, %eax; mov $17, %edi; syscall
        .section .note.GNU-stack,"",@progbits""")
    ws.link("bare.o -nostdlib -static -Wl,-e,right")
    ws.run("out/app", status=17)


def test_response_files_nest(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("with space.c", "int answer(void) { return 4; }")
    ws.write("outer.rsp", "main.o @inner.rsp")
    ws.write("inner.rsp", '"with space.o"')
    ws.link("-Wl,@outer.rsp", prints="4")


@pytest.mark.parametrize("library", ["liblevel.a", "liblevel.so"])
def test_common_symbol_gives_way_to_a_variable_in_a_library(ws, library):
    def rebuild(source):
        ws.compile("level.c", source, "-fPIC -fcommon")
        ws.archive(library, "level.o") if library.endswith(".a") else ws.run(f"gcc -shared level.o -o {library}")

    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("level", "int level;", "-fcommon")
    rebuild("int level = 5;")
    ws.link(f"main.o answer.o -Wl,--as-needed ./{library}", prints="5")
    rebuild("int level(void) { return 6; }")
    ws.relink(prints="0")
    rebuild("int level = 7;")
    ws.relink(prints="7")
    ws.set_answer("level", "int level = 8;")
    ws.relink(prints="8")


def test_hidden_reference_passes_over_a_shared_library(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.run(f"gcc -shared {ws.compile('shared.c', 'int origin(void) { return 1; }', '-fPIC')} -o liborigin.so")
    ws.archive("liborigin.a", ws.compile("static.c", "int origin(void) { return 2; }"))
    ws.set_answer("origin()", "int origin(void);")
    ws.link("main.o answer.o ./liborigin.so liborigin.a", prints="1")
    ws.set_answer("origin()", '__attribute__((visibility("hidden"))) int origin(void);')
    ws.relink(prints="2")


def test_equal_absolute_symbols_are_no_duplicates(ws):
    def define(name, value):
        ws.compile(name, f'__asm__(".globl limit; .set limit, {value}");')

    ws.compile("main.c", PRINT_ANSWER + "extern char limit[]; int answer(void) { return (long)limit; }", "-fno-pie")
    define("first.c", 40)
    define("second.c", 40)
    ws.link("-no-pie main.o first.o second.o", prints="40")
    define("second.c", 41)
    assert "duplicate symbol: limit" in ws.link_error()
    define("first.c", 41)
    ws.relink(prints="41")
    ws.compile("first.c", "")
    ws.relink(prints="41")


def test_needs_of_a_library_are_searched_on_request(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(6, flags="-fPIC")
    ws.run("gcc -shared answer.o -o libinner.so && gcc -shared -Wl,--no-as-needed -L. -linner -o libouter.so")
    libraries = "-L. -Wl,--no-as-needed,-rpath,$PWD -louter"
    assert "-linner" in ws.link_error(f"main.o {libraries}")
    assert "-linner" in ws.link_error(f"main.o -Wl,--push-state,--copy-dt-needed-entries,--pop-state {libraries}")
    ws.link(f"main.o -Wl,--copy-dt-needed-entries {libraries}", prints="6")
    assert "libinner.so" in ws.output_of("readelf -d out/app")


def build_top_that_needs_base(ws, base_argument):
    """libtop.so calls libbase.so, which has no soname and calls the program's `hook`."""
    ws.cflags = "-fPIC"
    ws.run("mkdir -p lib/sub")
    ws.compile("base.c", "int hook(void); int base(void) { return hook(); }")
    ws.compile("top.c", "int base(void); int answer(void) { return base(); }")
    ws.run(f"{ws.cc} -shared base.o -o lib/sub/libbase.so")
    ws.run(f"cd lib && {ws.cc} -shared ../top.o {base_argument} -o libtop.so")
    ws.compile("main.c", PRINT_ANSWER + "int hook(void) { return 7; }")


@pytest.mark.parametrize("base_argument, arguments", [
    ("-Lsub -lbase", "-Llib/sub -lbase"),
    ("-Lsub -lbase", "lib/sub/libbase.so -Wl,-rpath-link=lib/sub"),
    ("sub/libbase.so", "-Wl,-rpath-link=lib"),
], ids=["by file name", "by search to a named file", "with a directory"])
def test_needed_entry_finds_its_library(ws, base_argument, arguments):
    build_top_that_needs_base(ws, base_argument)
    link = ws.link(f"main.o -Wl,--as-needed lib/libtop.so {arguments}")
    assert link.stderr == ""
    assert " T hook" in ws.output_of("nm -D out/app")


def test_library_named_by_its_path_does_not_answer_to_its_file_name(ws):
    build_top_that_needs_base(ws, "-Lsub -lbase")
    arguments = "main.o lib/libtop.so lib/sub/libbase.so"
    assert "needed by lib/libtop.so, not found" in ws.run(ws.link_command(arguments, directory="gnu")).stderr
    assert "needs libbase.so, which cannot be found" in ws.link(arguments).stderr


def test_as_needed_library_stays_if_its_user_knows_it_by_another_name(ws):
    build_top_that_needs_base(ws, "-Lsub -lbase")
    ws.run(f"{ws.cc} -shared base.o -Wl,-soname,libbase.so.1 -o lib/sub/libbase.so")
    ws.link("main.o -Wl,--as-needed lib/libtop.so -Llib/sub -lbase")
    for directory in ("out", "gnu"):
        assert "[libbase.so.1]" in ws.output_of(f"readelf -d {directory}/app")


def test_first_directory_wins_among_very_many(ws):
    """Enough searches that the directories are listed."""
    for number in range(90):
        ws.write(f"d{number}/libempty{number}.a", b"!<arch>\n")
    for directory, value in (("d80", 1), ("d85", 2)):
        ws.set_answer(value)
        ws.archive(f"{directory}/libanswer.a", "answer.o")
    ws.run("gcc -fuse-ld=bfd -shared answer.o -o d86/libanswer.so")
    searches = " ".join(f"-Ld{number} -lempty{number}" for number in range(90))
    ws.link(f"{ws.compile('main.c', PRINT_ANSWER)} {searches} -lanswer", prints="1")


@pytest.mark.parametrize("thin", [False, True])
def test_whole_archive_stands_where_it_is_loaded_and_not_at_an_earlier_mention(ws, thin):
    for name in ("member", "object"):
        ws.compile(f"{name}.c", f"""
            __attribute__((weak)) const char *who(void) {{ return "{name}"; }}
            __attribute__((constructor)) static void start(void) {{ __builtin_puts("{name}"); }}""")
    ws.compile("main.c", "const char *who(void); int main(void) { __builtin_puts(who()); }")
    ws.archive("libmember.a", "member.o", thin)
    whole = "-Wl,--whole-archive libmember.a -Wl,--no-whole-archive"
    ws.link(f"libmember.a main.o object.o {whole} libmember.a", prints="object member object")
    ws.relink(mode="unchanged", prints="object member object")
    ws.link(f"libmember.a main.o {whole} object.o", mode="patched", prints="member object member")
    ws.link("libmember.a main.o object.o", mode="patched", prints="object object")
