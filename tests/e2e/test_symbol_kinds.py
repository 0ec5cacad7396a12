"""Aliases, versions, unique, common and protected symbols, and --wrap, in machine code and across LTO."""

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER

CHOSEN = 'static int body(void) { return %d; } static void *pick(void) { return body; } ' \
         'int real(void) __attribute__((ifunc("pick")));'
LTO = pytest.mark.parametrize("lto", ["", "-O2 -flto"])


def exports(ws, path):
    return {row.split()[-1]: row.split()[-2] for row in ws.output_of(f"nm -D --defined-only {path}").splitlines()}


@pytest.mark.parametrize("kind", ["pie", "static"])
@pytest.mark.parametrize("script, mode", [("answer = real;", "patched"),
                                          ("step = real; answer = DEFINED(other) ? other : step;", "one-shot")])
def test_alias_of_an_ifunc_calls_the_chosen_function(ws, kind, script, mode):
    ws.cflags = EXECUTABLE_KINDS[kind][0]
    ws.write("alias.ld", script)
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("real.c", CHOSEN % 1)
    ws.link(f"{EXECUTABLE_KINDS[kind][1]} main.o real.o alias.ld", prints="1")
    ws.compile("real.c", "int real(void) { return 2; }")
    ws.relink(mode=mode, prints="2")
    ws.compile("real.c", CHOSEN % 3)
    ws.relink(mode=mode, prints="3")


@pytest.mark.parametrize("more", ["", "twice = DEFINED(code) * 2;"])
def test_aliases_have_the_types_of_their_targets(ws, more):
    ws.compile("lib.c", CHOSEN % 1 + "int data[2]; __thread int own; void code(void) {}", "-fPIC")
    ws.write("alias.ld", f"a_ifunc = real; a_data = data; a_thread = own; a_code = code; {more}")
    ws.link("-shared lib.o alias.ld", "lib.so")
    rows = (row.split() for row in ws.output_of("readelf -W --dyn-syms out/lib.so").splitlines() if " a_" in row)
    assert {row[7]: row[3] for row in rows} == {"a_ifunc": "IFUNC", "a_data": "OBJECT", "a_thread": "TLS",
                                                "a_code": "FUNC"}


@pytest.mark.parametrize("more", ["", "twice = answer * 2;"])
def test_script_gives_versions_to_aliases(ws, more):
    ws.set_answer(1, flags="-fPIC")
    ws.write("lib.def", 'VERSION { OLD { global: answer; local: *; }; NEW { global: reply; answer; } OLD; }'
                        f'"answer@NEW" = answer; "reply@@NEW" = answer; {more}')
    ws.link("-shared answer.o lib.def", "lib.so")
    assert set(exports(ws, "out/lib.so")) == {"OLD", "NEW", "answer@@OLD", "answer@NEW", "reply@@NEW"}


def test_executable_needs_no_script_for_its_versions(ws):
    ws.compile("main.c", """
        int printf(const char *, ...); void *dlvsym(void *, const char *, const char *);
        int main(void) {
          const char *versions[] = {"A", "B", "C"};
          for (int i = 0; i < 3; i++) { int (*f)(void) = dlvsym(0, "f", versions[i]); printf("%d ", f ? f() : 0); }
        }""")
    source = 'int one(void) { return 1; } int two(void) { return 2; } asm(".symver one, f@A; .symver two, f@@%s");'
    ws.compile("f.c", source % "B")
    ws.link("-rdynamic main.o f.o", prints="1 2 0")
    ws.compile("f.c", source % "C")
    ws.relink(prints="1 0 2")


def test_distance_to_an_assigned_zero_is_the_load_address(ws):
    ws.compile("main.c", 'int printf(const char *, ...); extern char base[]; int main() { printf("%.3s", base + 1); }')
    ws.link("-pie main.o -Wl,--defsym=base=0", prints="ELF")


def test_call_of_an_absolute_address_is_refused_in_a_pie(ws):
    ws.compile("fixed.s", ".globl answer\nanswer = 0x1234", "-Wa,--noexecstack")
    assert "-fPIC" in ws.link_error(ws.compile("main.c", PRINT_ANSWER) + " fixed.o -pie")


@pytest.mark.parametrize("machine", ["-m64", "-m32"])
def test_protected_function_may_be_called_but_gets_no_second_address(ws, machine):
    ws.cflags = f"{machine} -fno-pie"
    ws.compile("lib.c", '__attribute__((visibility("protected"))) int answer(void) { return 4; }', "-fPIC")
    ws.link(f"{machine} -shared lib.o", "lib.so")
    ws.compile("main.c", PRINT_ANSWER + "int (*pointer)(void) = answer;")
    ws.link(f"{machine} -no-pie main.o {{out}}/lib.so", prints="4")
    ws.compile("main.c", PRINT_ANSWER + "void *address(void) { return answer; }")
    assert "second address" in ws.link_error()


@pytest.mark.parametrize("inputs", ["main.o level.o", "level.o main.o", "main.o liblevel.a"])
def test_unique_variable_beats_a_common(ws, inputs):
    ws.compile("main.c", PRINT_ANSWER + "int level; int answer(void) { return level; }", "-fcommon")
    for value, mode in ((7, "full"), (8, "patched")):
        ws.compile("level.cc", f'extern "C" {{ inline int level = {value}; }} int *keep = &level;', "-std=c++17")
        ws.archive("liblevel.a", "level.o")
        ws.link(inputs, mode=mode, prints=str(value))


@LTO
def test_only_a_definition_of_the_same_kind_replaces_a_versioned_one(ws, lto):
    ws.compile("lib.c", "long clock(void); int atoi(const char *), optind; extern int opterr;"
                        'int answer(void) { return (clock() >= 0) + atoi("1") + opterr; }', "-fPIC -fno-builtin")
    ws.link("-shared lib.o", "lib.so")
    ws.compile("main.c", PRINT_ANSWER + "int clock = 5, opterr = 300; int atoi(const char *text) { return 20; }", lto)
    ws.link(f"{lto} main.o {{out}}/lib.so", prints="321", reference=not lto, compare=not lto)  # GNU ld's crashes.
    assert "clock" not in exports(ws, "out/app")


@LTO
def test_wrapper_answers_for_a_librarys_reference(ws, lto):
    ws.compile("lib.c", "int gone(void); int rarely(void) { return gone(); } int answer(void) { return 4; }", "-fPIC")
    ws.link("-shared lib.o", "lib.so")
    ws.compile("main.c", PRINT_ANSWER, lto)
    assert "__wrap_gone" in ws.link_error(f"{lto} main.o {{out}}/lib.so -Wl,--wrap=gone")
    ws.compile("main.c", PRINT_ANSWER + "int __wrap_gone(void) { return 1; }", lto)
    ws.link(f"{lto} main.o {{out}}/lib.so -Wl,--wrap=gone", prints="4")


@pytest.mark.parametrize("user", ["", "-flto"])
def test_excluded_archive_of_intermediate_code_is_hidden(ws, user):
    ws.compile("vendored.c", "int level = 3; int vendored(int n) { return n * level; }", "-O2 -fPIC -flto")
    ws.run("gcc-ar rcs libvendored.a vendored.o")
    ws.set_answer("vendored(2)", "int vendored(int);", f"-O2 -fPIC {user}")
    ws.link("-O2 -flto -shared answer.o libvendored.a -Wl,--exclude-libs,ALL", "lib.so", compare=bool(user))
    assert set(exports(ws, "out/lib.so")) == {"answer"}


@pytest.mark.parametrize("member", ["", "-flto"])
def test_member_that_only_compiled_code_needs_shares_its_variables(ws, member):
    """GNU ld makes two of the variable, or cannot load the member."""
    slot = "inline int &slot() { static int value; return value; }"
    ws.compile("late.cc", slot + 'extern "C" int __popcountdi2(unsigned long) { return 100 + ++slot(); }',
               f"-O2 {member}")
    ws.run("gcc-ar rcs liblate.a late.o")
    ws.compile("main.cc", slot + 'extern "C" int printf(const char *, ...);'
               'int main(int n, char **) { slot() = 40; printf("%d", __builtin_popcountl(n)); }', "-O2 -flto")
    ws.link("-O2 -flto main.o liblate.a", prints="141", reference=False, compare=False)


def test_versioned_name_of_intermediate_code_can_be_used(ws):
    ws.cflags = "-O2 -fPIC"
    ws.compile("f.c", '__attribute__((symver("f@@V"))) int body(void) { return 6; }', "-flto")
    ws.set_answer("old()", 'int old(void); asm(".symver old, f@V");')
    ws.write("exports", "V { global: answer; f; local: *; };")
    ws.link("-flto -shared f.o answer.o -Wl,--version-script=exports,-z,defs", "lib.so", reference=False,
            compare=False)
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " out/lib.so", prints="6")


@pytest.mark.parametrize("name", ["\u00a0answer", "\u201canswer\u201d", "answer\u200b", "ans\udca0wer"])
def test_pasted_character_in_a_script_is_named(ws, name):
    ws.set_answer(1, flags="-fPIC")
    ws.write("exports", f"{{ global:\n {name}; local: *; }};".encode(errors="surrogateescape"))
    assert "exports:2" in ws.link_error("-shared answer.o -Wl,--version-script=exports", reference=False)


def test_letters_of_any_script_make_a_name(ws):
    ws.compile("lib.c", "int größe(void) { return 1; } int other;", "-fPIC")
    ws.write("exports", "{ global: größe; local: *; };")
    ws.link("-shared lib.o -Wl,--version-script=exports", "lib.so", reference=False, compare=False)
    assert set(exports(ws, "out/lib.so")) == {"größe"}
