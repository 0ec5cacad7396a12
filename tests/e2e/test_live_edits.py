"""Edits that reach a running program, which keeps its state."""

import shlex
import sys

import pytest

from conftest import REPOSITORY
from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64

TOOLCHAINS = [
    pytest.param("gcc", "-g", "", id="gcc"),
    pytest.param("gcc", "-g -O2", "-Wl,-z,pack-relative-relocs", id="gcc-O2"),
    pytest.param("gcc", "-gdwarf-4 -O1 -fno-pie -fcommon", "-no-pie", id="gcc-fixed"),
    pytest.param("clang", "-g -fno-pie", "-no-pie", id="clang-fixed", marks=needs("clang")),
    pytest.param("clang", "-g -O2 -ffunction-sections -fdata-sections", "-Wl,--gc-sections", id="clang-O2",
                 marks=needs("clang")),
]
each_toolchain = pytest.mark.parametrize("compiler, flags, link_flags", TOOLCHAINS)


def use(ws, compiler, flags):
    ws.cc, ws.cxx, ws.cflags = compiler, {"gcc": "g++", "clang": "clang++"}[compiler], flags


@each_toolchain
def test_c_keeps_its_state_and_only_what_changed_is_named(ws, live, compiler, flags, link_flags):
    use(ws, compiler, flags)
    source = """
        #include <stdio.h>
        #include <string.h>
        {top}
        int total; static int calls; static __thread int own; static int (*kept)(void);
        const char *volatile word = "abc"; const int table[] = {{1, {entry}}};
        __attribute__((noinline)) static int gain(void) {{ static int n; return ++n * {gain}; }}
        __attribute__((noinline)) int pick(int n) {{
          switch (n) {{ case 0: puts("zero"); case 1: total++; case 2: own++; case 3: calls--; case 4: calls++; }}
          return n * 0.5; }}
        int step(void) {{
          static int n; int (*volatile now)(void) = gain; volatile int index = 1;
          if (!kept) kept = now;
          {extra}
          return kept() + (kept == now) + ++n + ++total + ++calls + ++own + strlen(word) + table[index] + pick(9); }}"""
    ws.compile("step.c", source.format(top="", entry=2, gain=100, extra=""))
    live.start(f"main.o step.o {link_flags}")
    live.answers(114, 218)
    ws.compile("step.c", source.format(top="", entry=2, gain=1000, extra=""))
    assert live.update()["functions"] == ["gain"]
    live.answers(3022)
    top = "static long zeros[3]; int fresh = 5; int other(void) { static int n; return n += 20; }"
    extra = 'fprintf(stderr, "said %ld\\n", ++zeros[1]); total += fresh++ + other();'
    ws.compile("step.c", source.format(top=top, entry=7, gain=1000, extra=extra))
    assert "step" in live.update()["functions"]
    live.answers(4056, 5106)
    assert "said 1\nsaid 2\n" in live.notes()
    ws.compile("step.c", source.format(top=top, entry=7, gain=1, extra=extra))
    assert live.update()["functions"] == ["gain"]
    live.answers(183)


@each_toolchain
def test_objects_exceptions_and_templates(ws, live, compiler, flags, link_flags):
    use(ws, compiler, flags)
    header = "template <class T> T next() {{ static T n; return ++n * {}; }}"
    source = """
        #include <stdexcept>
        #include "next.h"
        struct Base {{ virtual int get() = 0; }};
        struct Log : Base {{ int seen = 0; int get() override; }};
        struct Guard {{ int &n; ~Guard() {{ n += 10; }} }};
        int Log::get() {{ Guard guard{{seen}}; {} }}
        extern "C" int step() {{
          static Base *log = new Log;
          try {{ return log->get() + next<int>(); }} catch (std::exception &error) {{ return -*error.what(); }} }}"""
    ws.write("next.h", header.format(100))
    ws.compile("step.cc", source.format("return seen;"))
    live.start(f"main.o step.o {link_flags}")
    live.answers(100, 210)
    ws.write("next.h", header.format(1000))
    ws.compile("step.cc", source.format('if (seen == 20) throw std::out_of_range("A"); return seen;'))
    assert "Log::get" in live.update()["functions"]
    live.answers(-65, 3030)
    ws.compile("step.cc", source.format('if (seen == 40) throw std::out_of_range("B"); return seen;'))
    assert live.update()["functions"] == ["Log::get"]
    live.answers(-66, 4050)


def test_new_code_throws_to_an_old_frame_and_uses_the_streams(ws, live):
    ws.compile("main.cc", """
        #include <iostream>
        int step();
        int main() {
          while (std::cin.get() >= 0) try { std::cout << step() << std::endl; } catch (int n) { std::clog << -n; } }""")
    ws.compile("step.cc", "int count; int step() { return ++count; }")
    live.start("main.o step.o", main=None)
    live.answers(1)
    ws.compile("step.cc", """
        #include <ostream>
        namespace std { extern ostream cerr, cout; }
        int count; int step() { std::cerr << "count "; std::cout << "thrown" << std::endl; throw ++count; }""")
    live.update()
    live.answers("thrown", "thrown")
    assert "count -2count " in live.notes()


def test_new_files_libraries_and_collected_functions(ws, live):
    ws.cflags = "-g -ffunction-sections"
    ws.compile("spare.c", "int spare(void) { static int n = 4; return n++; } int used(void) { return 0; }")
    ws.compile("step.c", "int count, used(void); int step(void) { return ++count + used(); }")
    live.start("main.o step.o spare.o -Wl,--gc-sections")
    live.answers(1)
    ws.compile("root.c", "#include <math.h>\nint root(int n) { return cbrt(n) + 0.5; }")
    ws.archive("libroot.a", "root.o")
    ws.compile("step.c", "int count, root(int), spare(void); int step(void) { return root(++count * 500) + spare(); }")
    live.update(arguments="main.o step.o spare.o libroot.a -lm -Wl,--gc-sections")
    live.answers(14, 16)


def test_state_follows_a_variable_to_another_file_and_survives_its_removal(ws, live):
    ws.compile("step.c", "static int count; int step(void) { return ++count; }")
    live.start("main.o step.o")
    live.answers(1, 2)
    ws.compile("count.c", "int count;")
    ws.compile("step.c", "extern int count; int step(void) { return count += 10; }")
    live.update(arguments="main.o step.o count.o")
    live.answers(12)
    ws.compile("step.c", "int step(void) { return 0; }")
    live.update()
    live.answers(0)
    ws.compile("step.c", "extern int count; int step(void) { return ++count; }")
    live.update(arguments="main.o step.o count.o")
    live.answers(13)


def test_constants_and_untouched_variables_take_new_values(ws, live):
    data = 'const int table[] = {{1, {}}}; int tuning = {}; const char *name = "{}";'
    step = """
        #include <string.h>
        extern const int table[]; extern int tuning; extern const char *name; static const char text[] = "{}";
        int count; int step(void) {{ const char *p = text;
            return ++count * 1000 + table[1] + tuning + strlen(name) * 100 + strlen(p); }}"""
    ws.compile("data.c", data.format(2, 30, "a"))
    ws.compile("step.c", step.format(""))
    live.start("main.o step.o data.o")
    live.answers(1132)
    ws.compile("data.c", data.format(7, 50, "abc"))
    assert live.update()["functions"] == []
    live.answers(2357)
    ws.compile("data.c", data.format(7, 60, "abcd"))
    ws.compile("step.c", step.format("xy"))
    live.update()
    live.answers(3469)


def test_a_signature_changes_along_with_all_its_callers(ws, live):
    ws.compile("scale.c", "int scale(int n) { return n * 2; }")
    ws.compile("step.c", "int scale(int); int step(void) { return scale(2); }")
    live.start("main.o step.o scale.o")
    live.answers(4)
    ws.compile("scale.c", "int scale(double n) { return n * 3; }")
    live.refused("signature of scale (scale.c:1)")
    ws.compile("step.c", "int scale(double); int step(void) { return scale(2); }")
    assert live.update()["functions"] == ["scale", "step"]
    live.answers(6)


def test_a_library_and_its_program_change_together(ws, live):
    library = """
        int count; __thread int shared; static __thread int own; int (*kept)(void);
        int one(void) {{ return {}; }}
        int next(void) {{ if (!kept) kept = one; return ++count + ++shared + ++own + kept() * (kept == one); }} {}"""
    ws.compile("next.c", library.format(1, ""), "-fPIC")
    arguments = "-shared -Wl,-soname,libnext.so next.o"
    live.link(arguments, "libnext.so")
    ws.compile("step.c", "extern int count; int next(void); int step(void) { count += 100; return next(); }")
    live.start("main.o step.o out/libnext.so")
    live.answers(104)
    ws.compile("next.c", library.format("++count + ++shared + ++own", "int added(void) { return -count; }"), "-fPIC")
    assert live.update(arguments=arguments, output="libnext.so")["functions"] == ["one"]
    live.answers(206 + 209)
    ws.compile("step.c", "int added(void); int step(void) { return added(); }")
    live.update()
    live.answers(-203)


def test_a_library_that_was_opened_later(ws, live):
    ws.compile("plugin.c", "static int count; int plugin(void) { return ++count; }", "-fPIC")
    live.link("-shared plugin.o", "plugin.so")
    ws.compile("step.c", """
        #include <dlfcn.h>
        int step(void) { static int (*f)(void);
            if (!f) f = dlsym(dlopen("out/plugin.so", RTLD_LAZY), "plugin"); return f(); }""")
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("plugin.c", 'int atoi(char *); static int count; int plugin(void) { return count += atoi("7"); }',
               "-fPIC")
    live.update(arguments="-shared plugin.o", output="plugin.so")
    live.answers(8)


def test_full_links_and_objects_that_are_deleted(ws, live):
    ws.write("step.c", "static int count; int step(void) { return ++count; }")
    live.start("-g main.c step.c")
    live.answers(1)
    for gain, total, removal in ((10, 11, "out/app"), (100, 111, "out/.reweld"), (1000, 1111, "")):
        ws.write("step.c", f"static int count; int step(void) {{ return count += {gain}; }}")
        ws.run(f"rm -rf {removal}")
        assert live.update()["functions"] == ["step"]
        live.answers(total)


def test_a_library_that_gets_the_inode_number_of_a_deleted_output(ws, live):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int step(void) {{
          int count = 0;
          for (char name[32]; sprintf(name, "out/plugin%d.so", count), dlopen(name, RTLD_NOW);) count++;
          return count + {};
        }}"""
    ws.compile("plugin.c", "int plugin(void) { return 1; }", "-fPIC")
    ws.run("gcc -shared plugin.o -o plugin.so")
    ws.compile("step.c", source.format(0))
    live.start("main.o step.o")
    live.answers(0)
    ws.compile("step.c", source.format(100))
    live.update()
    ws.compile("step.c", source.format(200))
    ws.run("rm -r out/.reweld")
    live.update()
    ws.run("rm -r out/.reweld; for n in $(seq 0 39); do cp plugin.so out/plugin$n.so; done")
    live.answers(240)
    ws.compile("step.c", source.format(300))
    live.update()
    live.answers(340)


def test_tiny_functions_and_short_jumps(ws, live):
    ws.cflags = "-g -O2 -fno-inline -fno-ipa-cp -fno-ipa-pure-const -fno-ipa-vrp"
    source = "static int low(int n) {{ return {}; }} int count; int step(void) {{ return low(count += {}); }}"
    ws.compile("step.c", source.format("n", 1))
    live.start("main.o step.o")
    live.answers(1)
    for body, gain, answer in (("n", 10, 11), ("-n", 10, -21), ("0", 10, 0), ("n + 1", 100, 132)):
        ws.compile("step.c", source.format(body, gain))
        live.update()
        live.answers(answer)


@needs("cargo")
def test_rust_with_new_generics_and_a_panic(ws, live):
    source = """
        fn step(seen: &mut Vec<u32>) -> u32 {{
            static CALLS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
            let calls = CALLS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            {}
        }}
        fn main() {{
            let mut seen = Vec::new();
            for _ in std::io::stdin().lines() {{
                let answer = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| step(&mut seen)));
                println!("{{}}", answer.unwrap_or(0));
            }}
        }}"""
    ws.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"')

    def build(body):
        ws.write("src/main.rs", source.format(body))
        ws.run("bin/reweld run -- cargo build --offline")

    build("seen.push(calls + 1); seen.iter().sum()")
    live.run("live target/debug/app")
    live.answers(1, 3)
    build("""seen.push(calls);
            assert!(calls != 2);
            let set: std::collections::BTreeSet<_> = seen.iter().collect();
            format!("{}{:x}", set.len(), seen.len()).parse().unwrap()""")
    report = live.next_report()
    assert report["mode"] == "live" and "app::step" in report["functions"], report
    live.answers(0, 34)


@needs("clang")
@pytest.mark.parametrize("seed", [0, 1, 4])
def test_random_edits_are_refused_or_behave_as_the_model_does(ws, seed):
    ws.env["REWELD"] = str(ws.reweld)
    printed = ws.output_of(f"cd {shlex.quote(str(REPOSITORY))} && {sys.executable} -m tests.property.live "
                           f"--seed={seed} --steps=10")
    assert int(printed.splitlines()[-1].split()[0]) >= 5, printed


@each_toolchain
@pytest.mark.parametrize("neighbour", ["", "static volatile long before[4] = {1, 2, 3, 4};"], ids=["alone", "behind"])
def test_initialiser_of_a_local_table_is_a_constant(ws, live, compiler, flags, link_flags, neighbour):
    """gcc keeps it in .data without a name, where it may look like the end of a variable."""
    use(ws, compiler, f"{flags} -fno-toplevel-reorder" if compiler == "gcc" else flags)
    source = """
        {neighbour} struct row {{ const char *name; long value; }};
        int step(void) {{
          static int calls; volatile int index = 20; struct row rows[] = {{ {rows} {{"last", {last}}} }};
          return ++calls * 100 + rows[index].value {use}; }}"""

    def compile_with(last):
        rows = "".join(f'{{"row", {number + 1}}}, ' for number in range(20))
        ws.compile("step.c", source.format(neighbour=neighbour, rows=rows, last=last,
                                           use="* before[0]" if neighbour else ""))

    compile_with(1)
    live.start(f"main.o step.o {link_flags}")
    live.answers(101)
    compile_with(2)
    live.update()
    live.answers(202)


@each_toolchain
@pytest.mark.parametrize("body", ['return "{0}23"[index - 1] - 48;', 'return atoi("{0}");',
                                  "int list[] = {{0, {0}, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3,"
                                  " 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9}}; return list[index];"],
                         ids=["indexed", "passed", "copied"])
def test_literal_that_begins_where_a_constant_array_ends(ws, live, compiler, flags, link_flags, body):
    use(ws, compiler, f"{flags} -fno-toplevel-reorder -fno-merge-constants" if compiler == "gcc" else flags)
    source = """
        int atoi(const char *); volatile int index = 1; static const int before[8] = {{1, 100}};
        __attribute__((noinline)) static int digit(void) {{ %s }}
        int step(void) {{ return before[index] + digit(); }}""" % body
    ws.compile("step.c", source.format(1), "-fno-builtin")
    live.start(f"main.o step.o {link_flags}")
    live.answers(101)
    ws.compile("step.c", source.format(2), "-fno-builtin")
    live.update()
    live.answers(102)


@needs("clang")
def test_edits_to_constants_of_any_form_are_refused_or_run_as_after_a_restart(ws):
    ws.env["REWELD"] = str(ws.reweld)
    ws.run(f"cd {shlex.quote(str(REPOSITORY))} && {sys.executable} -m tests.property.live_forms --programs 6 --steps 8")
