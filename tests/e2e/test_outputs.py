"""What a clean link produces: every kind of output, and the tables and sections in it."""

import os
import re

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER, needs


@pytest.fixture(params=["incremental", "one-shot"])
def layout(request, ws):
    """Runs a test on the padded layout and on the compact one."""
    ws.env["REWELD_INCREMENTAL"] = "1" if request.param == "incremental" else "0"


@pytest.mark.parametrize("machine", ["-m64", "-m32"])
@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_each_kind_of_executable_links_and_is_patched(ws, machine, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.cflags = f"-g {machine} {compile_flag}"
    ws.compile("main.c", PRINT_ANSWER + "int digits[] = {3, 1, 4};")
    source = "extern int digits[]; int *last = digits + 2; __thread int bonus = %d; int answer(void) {" \
             "return *last + bonus; }"
    ws.compile("answer.c", source % 10)
    ws.link(f"{machine} {link_flag} main.o answer.o", mode="full", prints="14")
    ws.compile("answer.c", source % 20)
    ws.relink(prints="24")


def test_linker_defined_symbols_bracket_code_and_data(ws, layout):
    names = "__executable_start etext _etext __etext edata _edata __bss_start end _end __ehdr_start".split()
    ws.compile("main.c", "".join(f"extern char {name}[];" for name in names) + """
        int printf(const char *, ...), filled = 1, empty;
        long at(void *address) { return (long)address; }
        int main(void) {
          printf("%d ", at(__executable_start) < at(main) && at(main) < at(etext) && at(etext) <= at(&filled));
          printf("%d ", at(&filled) < at(edata) && at(edata) <= at(__bss_start));
          printf("%d ", at(__bss_start) <= at(&empty) && at(&empty) < at(end));
          printf("%d ", at(etext) == at(_etext) && at(etext) == at(__etext));
          printf("%d ", at(edata) == at(_edata) && at(end) == at(_end));
          printf("%c%c", __executable_start[1], __ehdr_start[3]);
        }""")
    ws.link("main.o", prints="1 1 1 1 1 EF")


def test_the_programs_marker_takes_the_place_of_a_librarys(ws):
    def library(body):
        ws.compile("library.c", f"extern char _etext[]; char *limit(void) {{ return {body}; }}", "-fPIC")
        ws.run("gcc -shared library.o -o libmarks.so")
    ws.compile("main.c", """
        int printf(const char *, ...); char *limit(void);
        int main(void) { printf("%d", limit() > (char *)main && limit() < (char *)main + 0x100000); }""")
    library("0")
    ws.link("main.o ./libmarks.so", prints="0")
    library("_etext")
    ws.relink(prints="1")


def test_program_may_define_a_name_that_the_linker_offers(ws):
    ws.compile("main.c", PRINT_ANSWER + "extern int end; int answer(void) { return end; }")
    ws.compile("end.c", "int end = 5;")
    ws.link("main.o end.o", prints="5")


def test_zeroed_data_is_not_stored(ws, layout):
    ws.compile("main.c", PRINT_ANSWER + "int field[100000000]; int answer(void) { return ++field[99999999]; }")
    ws.link("main.o", prints="1")
    assert (ws / "out/app").stat().st_size < 4 << 20


def test_object_with_more_sections_than_a_header_can_count(ws):
    def compile_functions(offset):
        functions = "".join(f'.section .text.f{n},"ax",@progbits\n.globl f{n}\nf{n}: mov ${n + offset}, %eax; ret\n'
                            for n in range(66000))
        ws.compile("many.s", functions + '.section .note.GNU-stack,"",@progbits', "-g0")

    ws.compile("main.c", PRINT_ANSWER + "int f7(void), f65999(void); int answer(void) { return f7() + f65999(); }")
    compile_functions(0)
    # The oracle takes seconds for each link of so many sections, and they are all alike.
    ws.link("main.o many.o", prints="66006", reference=False, compare=False)
    compile_functions(1)
    ws.link("main.o many.o", prints="66008", reference=False, compare=False)


@pytest.mark.parametrize("model", ["global-dynamic", "local-dynamic", "initial-exec", "local-exec"])
@pytest.mark.parametrize("calls", ["-fplt", "-fno-plt"])
def test_thread_local_model_in_every_output(ws, model, calls):
    ws.cflags = f"-g -O1 -fPIC {calls}"
    ws.compile("main.c", """
        #include <pthread.h>
        #include <stdio.h>
        int advance(void);
        void *run(void *unused) { printf("%d\\n", advance()); return 0; }
        int main(void) {
          pthread_t thread;
          run(0); pthread_create(&thread, 0, run, 0); pthread_join(thread, 0); run(0);
        }""")
    ws.compile("tls.c", """
        __thread int visible = 100;
        static __thread int tens = 20, ones;
        int advance(void) { visible += 100; tens += 10; return visible + tens + ++ones; }""", f"-ftls-model={model}")
    for _, link_flag in EXECUTABLE_KINDS.values():
        ws.link(f"{link_flag} -pthread main.o tls.o", f"app{link_flag}", prints="231 231 342")
    if model != "local-exec":
        ws.link("-shared tls.o", "libtls.so")
        ws.link("-pthread main.o -L{out} -ltls", prints="231 231 342")


@pytest.mark.parametrize("model", ["global-dynamic", "initial-exec"])
def test_executable_reads_a_librarys_thread_local(ws, model):
    ws.cflags = "-g -fPIC"
    ws.link("-shared " + ws.compile("lib.c", "__thread int first = 1, second = 2;"), "libt.so")
    ws.compile("main.c", PRINT_ANSWER + "extern __thread int second; int answer(void) { return second; }",
               f"-ftls-model={model}")
    ws.link("main.o -L{out} -lt", prints="2")


def test_aligned_zeroed_thread_local_in_a_loaded_library(ws, layout):
    ws.compile("plugin.c", """
        __thread char flag = 7;
        __thread char block[3] __attribute__((aligned(512)));
        int probe(void) { volatile long address = (long)block; return flag + (address & 511); }""", "-fPIC")
    ws.link("-shared plugin.o", "plugin.so")
    ws.compile("main.c", "#include <dlfcn.h>\n" + PRINT_ANSWER + """
        int answer(void) { return ((int (*)(void))dlsym(dlopen("plugin.so", RTLD_LAZY), "probe"))(); }""")
    ws.link("main.o -ldl", prints="7")


@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_ifunc_is_called_and_has_one_address(ws, layout, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.cflags = f"-g {compile_flag}"
    ws.compile("pick.c", """
        static int chosen(void) { return 40; }
        static void *choose(void) { return chosen; }
        int pick(void) __attribute__((ifunc("choose")));
        static int local(void) __attribute__((ifunc("choose")));
        int twice(void) { return pick() + local(); }""")
    ws.compile("main.c", PRINT_ANSWER + """
        int pick(void), twice(void), (*stored)(void) = pick;
        int answer(void) { return stored() + twice() + (stored == pick); }""")
    # GNU ld gives an IFUNC two addresses in a position-independent executable.
    ws.link(f"{link_flag} main.o pick.o", prints="121", reference=compile_flag == "-fno-pie")


def test_imported_ifunc_has_one_address_in_the_whole_process(ws, layout):
    ws.compile("main.c", "#include <dlfcn.h>\n#include <string.h>\n" + PRINT_ANSWER + """
        int answer(void) { void *volatile here = memchr; return here == dlsym(RTLD_DEFAULT, "memchr"); }""",
               "-fno-pie -D_GNU_SOURCE")
    ws.link("main.o -no-pie -ldl", prints="1")


def test_copied_variable_takes_its_aliases_along(ws, layout):
    ws.compile("lib.c", """
        int level = 1;
        extern int public_level __attribute__((weak, alias("level")));
        void raise_level(void) { level++; }""", "-fPIC")
    ws.link("-shared lib.o", "liblevel.so")
    ws.compile("main.c", PRINT_ANSWER + """
        extern int public_level; void raise_level(void);
        int answer(void) { raise_level(); return public_level; }""", "-fno-pie")
    ws.link("main.o -no-pie -L{out} -llevel", prints="2")


def test_relocated_constants_are_read_only_at_run_time(ws, layout):
    ws.compile("main.c", """
        int target, *const pointer = &target;
        int main(void) { *(int *volatile *)&pointer = 0; }""")
    ws.link("main.o -Wl,-z,relro")
    assert ws.run("exec out/app", status=None).returncode == -11
    ws.link("main.o -Wl,-z,norelro", prints="")


def test_constructors_and_destructors_run_by_priority_then_link_order(ws, layout):
    def hooks(name, priority):
        return "".join(f'__attribute__(({kind}{priority})) static void {kind}_{name}(void) {{ puts("{sign}{name}"); }}'
                       for kind, sign in (("constructor", "+"), ("destructor", "-")))

    ws.compile("one.c", "int puts(const char *);" + hooks("a", "") + hooks("late", "(2000)"))
    ws.compile("two.c", "int puts(const char *);" + hooks("b", "") + hooks("early", "(300)") + """
        static void before_all(void) { puts("pre"); }
        __attribute__((used, section(".preinit_array"))) static void (*entry)(void) = before_all;
        int main(void) { puts("main"); }""")
    ws.link("one.o two.o", prints="pre +early +late +a +b main -b -a -late -early")


@pytest.mark.parametrize("new, old, expected", [("init", "c", "c b a"), ("fini", "d", "a b c")])
def test_equal_priorities_go_by_the_name_of_their_section(ws, layout, new, old, expected):
    for name, section in zip("abc", (f".{new}_array.200", f".{new}_array.00200", f".{old}tors.65335")):
        ws.compile(f"{name}.c", f'static void hook(void) {{ __builtin_puts("{name}"); }}'
                                f'__attribute__((used, section("{section}"))) static void (*entry)(void) = hook;')
    ws.compile("main.c", "int main(void) {}")
    ws.link("main.o a.o b.o c.o", prints=expected)


def test_equal_strings_are_stored_once(ws, layout):
    ws.cflags = "-O2"
    ws.compile("main.c", PRINT_ANSWER + """
        const char *other(void); int answer(void) { return other() == "a phrase in two files"; }""")
    ws.compile("other.c", 'const char *other(void) { return "a phrase in two files"; }')
    ws.link("main.o other.o", prints="1")
    assert (ws / "out/app").read_bytes().count(b"a phrase in two files") == 1


def test_collection_drops_dead_code_and_keeps_registrations(ws, layout):
    ws.cflags = "-g -ffunction-sections -fdata-sections"
    ws.compile("plugins.c", """
        __attribute__((used, section("plugins"))) static int plugin = 12;
        int nowhere(void), dead_datum = 1; int dead_function(void) { return nowhere(); }""")
    ws.compile("main.c", PRINT_ANSWER + """
        extern int __start_plugins[], __stop_plugins[];
        int answer(void) { return __start_plugins[0] * (__stop_plugins - __start_plugins); }""")
    ws.link("main.o plugins.o -Wl,--gc-sections", prints="12")
    assert not {"dead_function", "dead_datum"} & set(ws.symbols())


def test_property_note_holds_only_what_every_object_has(ws, layout):
    ws.cflags = "-fcf-protection=full"
    ws.compile("start.c", "void helper(void); void _start(void) { helper(); }")
    for protection, features in (("full", "IBT, SHSTK"), ("branch", "IBT"), ("none", None), ("full", "IBT, SHSTK")):
        ws.compile("helper.c", "void helper(void) {}", f"-fcf-protection={protection}")
        ws.link("-nostdlib -static start.o helper.o")
        found = re.search("x86 feature: (.*)", ws.output_of("readelf -n out/app"))
        assert (found and found[1]) == features


def test_symbol_table_lists_locals_and_globals(ws, layout):
    ws.compile("main.c", "static int counter; int total = 1; static void step(void) { counter++; } int main(void) {}")
    ws.link("main.o")
    listing = ws.output_of("nm out/app")
    for row in ("b counter", "D total", "t step", "T main"):
        assert f" {row}\n" in listing


def test_one_shot_output_depends_only_on_the_inputs(ws):
    ws.compile("main.cc", "#include <string>\nint main() { __builtin_puts(std::to_string(77).c_str()); }")
    ws.link("main.o -static -Wl,--no-incremental", mode="one-shot", prints="77", reference=False)
    first = (ws / "out/app").read_bytes()
    for threads in (1, 5):
        ws.link(f"main.o -static -Wl,--no-incremental,--threads={threads}", mode="one-shot", reference=False)
        assert (ws / "out/app").read_bytes() == first
    assert os.listdir(ws / "out") == ["app"]


@needs("clang++")
def test_clang_drives_the_link(ws):
    ws.cxx = "clang++"
    source = 'int main() { try { throw %d; } catch (int thrown) { __builtin_printf("%%d", thrown); } }'
    ws.link(ws.compile("main.cc", source % 1), mode="full", prints="1")
    ws.compile("main.cc", source % 2)
    ws.relink(prints="2")


@needs("rustc")
def test_rustc_drives_the_link(ws):
    # Releases that bundle lld use it unless told not to; older ones do not know the flag.
    flags = "-g -Clinker-features=-lld" if ws.run("rustc -Clinker-features=-lld -V", None).returncode == 0 else "-g"
    ws.env["REWELD_VERIFY"] = "1"
    for word, mode in (("first", "full"), ("second", "patched")):
        ws.write("main.rs", f'fn main() {{ let _ = std::panic::catch_unwind(|| panic!()); println!("{word}"); }}')
        ws.run(f"rustc {flags} -Clink-arg=-Bbin main.rs -o out/app")
        assert ws.reports()[-1]["mode"] == mode
        done = ws.run("RUST_BACKTRACE=1 out/app")
        assert done.stdout == f"{word}\n"
        assert re.search(r"main::main.*\n +at .*main\.rs:1", done.stderr)


def test_shared_library_with_its_own_interpreter_can_be_run(ws):
    ws.compile("both.c", """
        const char loader[] __attribute__((section(".interp"))) = "/lib64/ld-linux-x86-64.so.2";
        void begin(void) { write(1, "ran", 3); _exit(0); }""", "-fPIC")
    ws.link("-shared both.o -Wl,-e,begin", prints="ran")


def test_collection_keeps_the_code_that_a_probe_is_in(ws):
    ws.cflags = "-ffunction-sections"
    probe = '__asm__("1: nop; .pushsection .note.stapsdt, \\"\\", @note; .long 0, 8, 3; .quad 1b; .popsection");'
    ws.compile("main.c", "int main(void) {}")
    ws.compile("helper.c", "void helper(void) {}")
    for step, body in enumerate(["", probe, "", probe]):
        ws.compile("probed.c", f"void helper(void); void probed(void) {{ {body} helper(); }}")
        ws.link("main.o probed.o helper.o -Wl,--gc-sections", mode="patched" if step else "full")
        assert ("probed" in ws.symbols()) == ("helper" in ws.symbols()) == bool(body)


def test_program_at_a_fixed_address_needs_no_loader_for_packed_relocations(linked):
    linked.link("main.o answer.o -no-pie -Wl,-z,pack-relative-relocs")
    assert "RELR" not in linked.output_of("readelf -dV out/app")


def test_collection_keeps_the_base_of_probes_and_drops_the_stack_sizes_of_dead_code(ws):
    ws.cc = "clang"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(3, """
        void unused(void) {}
        __asm__(".pushsection .stapsdt.base, \\"a\\"; base: .byte 0; .section .note.stapsdt, \\"\\", @note;"
                ".long 0, 8, 3; .quad base; .popsection");""", "-ffunction-sections -fstack-size-section")
    ws.link("main.o answer.o -Wl,--gc-sections", prints="3")
    assert ".stapsdt.base" in ws.output_of("readelf -SW out/app")
    assert len(ws.output_of("llvm-readelf --stack-sizes out/app").split("Functions")[1].split()) == 2


def test_output_goes_through_a_link_to_an_empty_file(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(4)
    ws.run("touch target && chmod +x target && ln -s ../target out/app")
    ws.link("main.o answer.o", mode="one-shot")
    assert ws.output_of("./target") == "4\n"


def test_debug_information_can_be_split_off_quietly(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(5)
    ws.link("main.o answer.o")
    assert ws.run("objcopy --only-keep-debug out/app app.debug").stderr == ""


@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_relro_reaches_across_a_gap_for_alignment(ws, flags):
    ws.compile("main.c", """
        int value = 4;
        int *const pointers[] __attribute__((aligned(65536))) = {&value};
        int main(void) { __builtin_printf("%d\\n", **(int *const volatile *)pointers); }""", "-fPIC")
    ws.link(f"{flags} main.o", mode="full", prints="4")


def test_image_base_within_a_page(ws):
    ws.compile("main.c", 'int main(void) { __builtin_puts("runs"); }')
    ws.link("-no-pie -Wl,-Ttext-segment=0x500100 main.o", mode="one-shot", prints="runs")
