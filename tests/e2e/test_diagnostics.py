"""What a failed link says."""

import pytest

from workspace import PRINT_ANSWER, needs

CLANG = needs("clang++")


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-2"), ("g++", "-gdwarf-4 -O2 -ffunction-sections"), ("g++", "-gdwarf-5 -gz"), ("g++", "-gdwarf64"),
    ("g++", "-m32"), ("g++", "-fdebug-types-section"),
    pytest.param("clang++", "-gdwarf-3", marks=CLANG), pytest.param("clang++", "-gdwarf-5", marks=CLANG),
])
def test_references_have_file_line_and_function(ws, compiler, flags):
    ws.cxx = compiler
    ws.compile("src/main.cc", """\
        namespace app { int absent(int); }
        struct Table { static int (*entry)(int); };
        int (*Table::entry)(int) = app::absent;
        int run(int n) {
          return app::absent(n) + 1;
        }
        int main() {}""", flags)
    message = ws.link_error(f"src/main.o {'-m32' if flags == '-m32' else ''}")
    assert message.count("undefined symbol: app::absent(int)") == 1
    assert ">>> referenced by src/main.cc:5 (src/main.o, in run(int))" in message
    # clang records only where the member was declared.
    assert f">>> referenced by src/main.cc:{2 if compiler == 'clang++' else 3} (src/main.o, in Table::entry)" in message


def test_missing_or_damaged_dwarf_only_costs_the_line(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.write("junk", b"\xff" * 200)
    for change in ("--update-section .debug_line=junk", "--strip-debug"):
        ws.run(f"objcopy {change} main.o")
        assert ">>> referenced by main.o, in main\n" in ws.link_error("main.o")


def test_repeats_are_capped(ws):
    calls = "\n".join(f"void f{i}(void), common(void); void g{i}(void) {{ f{i}(); common(); }}" for i in range(30))
    ws.compile("main.c", calls + "int main(void) {}")
    message = ws.link_error("main.o")
    assert "referenced 27 more times" in message
    assert message.count("undefined symbol") == 20 and "11 more errors" in message
    everything = ws.link_error("main.o -Wl,--error-limit=0", reference=False)
    assert everything.count("undefined symbol") == 31
    assert everything == ws.link_error("main.o -Wl,--error-limit=0,--threads=1", reference=False)


def test_duplicates_name_each_definition(ws):
    ws.compile("a.c", "int count = 1;\nint twice(void) { return 2; }\nint main(void) {}")
    ws.compile("b.c", "int twice(void) { return 2; }\n__thread int count = 1;")
    message = ws.link_error("a.o b.o")
    assert "duplicate symbol: count\n>>> defined at a.c:1 (a.o)\n>>> defined at b.c:2 (b.o)" in message
    assert "duplicate symbol: twice\n>>> defined at a.c:2 (a.o)\n>>> defined at b.c:1 (b.o)" in message


def test_rust_names_are_demangled(ws):
    ws.compile("main.c", 'int old(void) __asm__("_ZN4demo5parse17h0123456789abcdefE");'
                         'int new(void) __asm__("_RNvCs1234_4demo4scan"); int main(void) { return old() + new(); }')
    message = ws.link_error("main.o")
    assert "undefined symbol: demo::parse\n" in message and "undefined symbol: demo::scan\n" in message


@pytest.mark.parametrize("user, use, definer, definition, hint", [
    ("main.cc", "int parse(int); int main() { return parse(0); }", "lib.c", "int parse(int n) { return n; }",
     'did you mean extern "C" parse, defined at lib.c:1 (lib.o)?'),
    ("main.c", "int parse(int); int main() { return parse(0); }", "lib.cc", "int parse(int n) { return n; }",
     'parse(int), defined at lib.cc:1 (lib.o)? That definition needs extern "C"'),
    ("main.cc", "struct A { int f() const; }; int main() { return A().f(); }",
     "lib.cc", "struct A { int f(); }; int A::f() { return 0; }", "did you mean A::f(), defined"),
    ("main.cc", "struct A { int size(); }; int main() { return A().size(); }", "lib.cc", "int size() { return 0; }",
     "size(), defined at lib.cc:1 (lib.o)? The class or namespace differs"),
    ("main.c", "int recieve(); int main() { return recieve(); }", "lib.c", "int receive() { return 0; }",
     "did you mean receive,"),
    ("main.cc", "int to_colour(); int main() { return to_colour(); }", "lib.cc", "int to_color() { return 0; }",
     "did you mean to_color(),"),
    ("main.cc", '[[gnu::abi_tag("cxx11")]] int name(); int main() { return name(); }',
     "lib.cc", "int name() { return 0; }", "_GLIBCXX_USE_CXX11_ABI"),
    ("main.cc", "struct A { virtual void key(); }; int main() { A a; }", "lib.c", "", "key function"),
    ("main.cc", "int step(); int main() { return step(); }", "lib.cc", "static int step() { return 0; }",
     "it is defined at lib.cc:1 (lib.o), but is static"),
    ("main.c", "int old(); int main() { return old(); }",
     "lib.c", 'int impl() { return 0; } __asm__(".symver impl, old@V1");', "old@V1 is defined at lib.c:1"),
    ("main.c", '__attribute__((visibility("hidden"))) int getpid(); int main() { return getpid(); }', "lib.c", "",
     "defines it, but it is declared hidden"),
    ("main.c", "double cbrt(double); int main(int n) { return cbrt(n); }", "lib.c", "", "add -lm"),
])
def test_hints(ws, user, use, definer, definition, hint):
    assert hint in ws.link_error(f"{ws.compile(user, use)} {ws.compile(definer, definition)}")


def test_unrelated_names_get_no_hint(ws):
    ws.compile("main.cc", "struct A { int size(); }; struct Box { int size(); }; int Box::size() { return 0; }"
                          "int main() { return A().size(); }")
    assert "did you mean" not in ws.link_error("main.o")


def test_hints_about_shared_libraries(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1, flags="-fPIC -fvisibility=hidden")
    ws.link("-shared answer.o", "libhidden.so")
    assert "libhidden.so defines it but does not export it" in ws.link_error("main.o -L{out} -lhidden")
    ws.set_answer(1, flags="-fPIC")
    ws.link("-shared answer.o", "libanswer.so")
    ws.link("-shared -Wl,--no-as-needed -L{out} -lanswer", "libouter.so")
    assert "add -lanswer" in ws.link_error("main.o -L{out} -louter")


def test_definition_in_a_group_that_lost(ws):
    group = '.section .text.shared,"axG",@progbits,shared,comdat; .weak shared; shared: ret;'
    ws.compile("first.s", group)
    ws.compile("second.s", group + ".globl answer; answer: ret")
    ws.compile("main.c", PRINT_ANSWER)
    assert "defined in second.o, in a COMDAT group" in ws.link_error("main.o first.o second.o")


def test_the_change_that_removed_a_definition_is_named(linked):
    linked.compile("answer.c", "int other(void) { return 1; }")
    assert "answer.o defined it at the last link, and has changed since" in linked.link_error()
    assert "answer.o defined it at the last link, and is no longer" in linked.link_error("main.o")


def test_code_that_needs_pic_is_one_error_for_each_file(ws):
    ws.compile("lib.c", "int a, b;\nint *first(void) { return &a; }\nint *second(void) { return &b; }", "-fno-pic")
    message = ws.link_error("-shared lib.o")
    assert message.count("reweld: error") == 1
    assert "R_X86_64_32 against a cannot be used in a shared library" in message
    assert "lib.c:2 (lib.o, in first)" in message and "recompile lib.o with -fPIC" in message


def test_overflow_has_the_value_and_the_limit(ws):
    ws.compile("main.c", "extern char far[]; int main(void) { char *volatile at = far; }", "-fno-pie")
    message = ws.link_error("-no-pie main.o -Wl,--defsym=far=0x80000010")
    assert "0x80000010 is not within -0x80000000 to 0x7fffffff, and misses by 0x11" in message
    assert "main.c:1 (main.o, in main)" in message


def test_thread_local_mismatch_names_both_sides(ws):
    ws.compile("main.c", "extern int shared; int main(void) { return shared; }")
    ws.compile("lib.c", "__thread int shared;")
    message = ws.link_error("main.o lib.o")
    assert "thread-local" in message and "main.c:1" in message and "lib.c:1" in message


def test_backward_references_are_those_that_gnu_ld_refuses(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("inner.c", "int inner(void) { return 1; }")
    ws.set_answer("inner()", "int inner(void);")
    ws.archive("libinner.a", "inner.o")
    ws.archive("libouter.a", "answer.o")
    for libraries in ("libouter.a libinner.a", "libinner.a libouter.a libinner.a", "libinner.a libouter.a",
                      "-Wl,-\\( libinner.a libouter.a -Wl,-\\)", "-u inner libinner.a libouter.a"):
        refused = ws.run(ws.link_command(f"main.o {libraries}", directory="gnu"), status=None).returncode != 0
        for _ in range(2):
            warnings = ws.link(f"main.o {libraries} -Wl,--warn-backrefs", prints="1", reference=False).stderr
            assert ("libinner.a to come after libouter.a" in warnings) == refused, libraries


def test_common_warnings_follow_the_inputs(ws):
    ws.cflags = "-fcommon"
    ws.compile("main.c", PRINT_ANSWER + "int shared;")
    ws.set_answer(1, "long shared;")
    assert "multiple common of shared" in ws.link("main.o answer.o -Wl,--warn-common").stderr
    ws.set_answer(1, "int shared = 1;")
    assert "common shared is overridden\n>>> defined in answer.o" in ws.relink().stderr
    ws.set_answer(1)
    assert ws.relink().stderr == ""


def test_library_cannot_have_early_initialisers(ws):
    ws.set_answer(1, flags="-fPIC")
    ws.link("-shared answer.o", "libanswer.so")
    ws.set_answer(1, 'int early(void); __attribute__((section(".preinit_array"))) void *entry = early;', "-fPIC")
    assert "answer.o: a shared library cannot have .preinit_array" in ws.link_error(output="libanswer.so")


def test_warnings_of_a_librarys_undefined_symbols_follow_patches(ws):
    ws.compile("needy.c", "int first(void), second(void); int both(void) { return first() + second(); }", "-fPIC")
    ws.run("gcc -shared needy.o -o libneedy.so")
    ws.compile("main.c", "int both(void); int main(void) { return both(); }")
    for defined, mode in (("unrelated", "full"), ("other", "patched"), ("first", "patched"), ("second", "patched")):
        ws.compile("own.c", f"int {defined}(void) {{ return 0; }}")
        warnings = ws.link("main.o own.o libneedy.so -Wl,--warn-unresolved-symbols", mode=mode).stderr
        for name in ("first", "second"):
            assert warnings.count(f"libneedy.so: undefined symbol: {name}") == (name != defined)
