"""Objects that ordinary tools make, and that a linker must neither refuse nor lose part of."""

import pytest

from workspace import PRINT_ANSWER, needs

NO_STACK = "-Wa,--noexecstack"


@pytest.mark.parametrize("machine", ["-m64", "-m32"])
def test_gnu_partial_link_that_dropped_an_unwind_record(ws, machine):
    ws.cflags = f"-g {machine}"
    ws.compile("a.cc", "inline int one() { return 1; } int a() { return one(); }")
    ws.compile("b.cc", "inline int one() { return 1; } void b() { throw one(); }")
    ws.run(f"g++ {machine} -fuse-ld=bfd -r a.o b.o -o both.o")
    ws.compile("main.cc", 'extern "C" int printf(const char *, ...); int a(); void b();'
                          'int main() { try { b(); } catch (int n) { printf("%d", a() + n); } }')
    ws.link(f"{machine} main.o both.o", prints="2")


@needs("nvcc")
def test_cuda_program(ws):
    ws.write("main.cu", 'extern "C" int puts(const char *); __global__ void kernel() {} int main() { puts("ran"); }')
    ws.run("nvcc -c main.cu && nvcc -Xcompiler -Bbin main.o -o out/app")
    ws.check_prints("ran", reference=False)


@pytest.mark.parametrize("machine", ["-m64", "-m32"])
def test_line_table_in_pieces_is_joined_and_patched(ws, machine):
    ws.cflags = f"{machine} -gdwarf-4 -ffunction-sections -Wa,--gdwarf-sections"
    ws.compile("main.c", PRINT_ANSWER)
    for count, mode in ((9, "full"), (1, "patched"), (30, "patched")):
        ws.set_answer(count, "".join(f"int unused{n}(void) {{ return {n}; }}\n" for n in range(count)))
        ws.link(f"{machine} answer.o main.o -Wl,--gc-sections", mode=mode, prints=str(count))
        addresses = " ".join(f"{ws.symbols()[name]:x}" for name in ("answer", "main"))
        assert ws.output_of(f"addr2line -se out/app {addresses}").split() == [f"answer.c:{count + 2}", "main.c:1"]
        assert ws.run("readelf --debug-dump=rawline out/app").stderr == ""


@needs("clang")
@pytest.mark.parametrize("name", [".stable", ".note.GNU-mine", ".gnu.warnings", ".zdebugger", ".debugger"])
def test_section_is_not_dropped_for_how_its_name_begins(ws, name):
    ws.cc = "clang"  # GNU as crashes on the first name.
    ws.compile("value.s", f'.section {name}, "aw", @progbits\n.globl value\nvalue: .long 5', NO_STACK)
    ws.compile("main.c", PRINT_ANSWER + "extern int value; int answer(void) { return value; }")
    ws.link("main.o value.o -Wl,-S", prints="5", compare=name != ".note.GNU-mine")


def test_stabs_are_kept(ws):
    ws.compile("answer.s", ".globl answer\nanswer: mov $3, %eax\nret", f"-g0 -Wa,--gstabs {NO_STACK}")
    ws.compile("main.c", PRINT_ANSWER)
    ws.link("main.o answer.o", prints="3", compare=False)  # GNU ld merges their strings.
    assert "answer.s" in ws.output_of("objdump --stabs out/app")


def test_section_of_an_unknown_type_is_kept_or_refused(ws):
    ws.compile("main.c", "int main(void) {}")
    ws.compile("odd.s", '.section .odd, "", @0x60001234\n.ascii "kept"', NO_STACK)
    ws.link("main.o odd.o")
    assert "kept" in ws.output_of("readelf -p .odd out/app")
    ws.compile("odd.s", '.section .odd, "0x100", @0x60001234\n.ascii "special"', NO_STACK)
    assert "odd.o: section .odd has the unknown type 0x60001234" in ws.link_error()


@needs("clang-19")
@pytest.mark.parametrize("machine", ["-m64", "-m32"])
def test_compact_relocations(ws, machine):
    ws.cc, ws.driver, ws.cflags = "clang-19", "gcc", f"{machine} -g -Wa,--crel,--allow-experimental-crel"
    ws.compile("main.c", PRINT_ANSWER)
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer("*pointers[1]", f"static int table[400] = {{[300] = {value}}}, *pointers[] = {{0, table + 300}};")
        ws.link(f"{machine} main.o answer.o", mode=mode, prints=str(value), reference=False, compare=False)
    ws.link(f"{machine} -r main.o answer.o", "both.o", reference=False, compare=False)
    ws.link(f"{machine} out/both.o", "joined", prints="2")


def test_partial_link_passes_on_an_excluded_section_of_any_type(ws):
    ws.compile("device.s", '.section .llvm.offloading, "e", @0x6fff4c0b\n.ascii "device code"', NO_STACK)
    ws.link("-r device.o", "both.o")
    assert "device code" in ws.output_of("readelf -p .llvm.offloading out/both.o")


@needs("x86_64-linux-gnu-accel-nvptx-none-gcc-12")
def test_openmp_offload_code_reaches_the_program(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.write("answer.c", "int answer(void) { int n = 1;\n#pragma omp target map(n)\nn += 6;\nreturn n; }")
    flags = "-fopenmp -foffload=nvptx-none -foffload-options=-Wa,--no-verify"
    ws.run(f"gcc {flags} -c answer.c")
    ws.link(f"{flags} main.o answer.o", mode="one-shot", prints="7")
    assert b".entry answer$_omp_fn$0" in (ws / "out/app").read_bytes()


def test_stack_is_executable_only_if_some_input_speaks_of_it(ws):
    ws.compile("start.s", ".globl _start\n_start: hlt")
    assert ws.link("-nostdlib -static start.o -Wl,--fatal-warnings").stderr == ""
    assert "GNU_STACK" not in ws.output_of("readelf -l out/app")
    ws.compile("other.c", "int other;")
    ws.link("-nostdlib -static start.o")
    assert "start.o: makes the stack" in ws.link("-nostdlib -static start.o other.o", mode="patched").stderr
    assert "start.o" in ws.link_error("-nostdlib -static start.o other.o -Wl,--error-execstack")


@pytest.mark.parametrize("flags", ["-Wl,-N", "-Wl,-n", "-Wl,--section-start=.data=0x403800", "-T insert.ld"])
def test_relro_never_covers_ordinary_data(ws, flags):
    ws.write("insert.ld", "SECTIONS { .table : { *(.table) } } INSERT AFTER .init_array;")
    ws.compile("start.s", '.globl _start\n_start: ret\n.section .data.rel.ro, "aw"\n.quad _start\n'
                          '.section .table, "aw"\n.quad 1\n.data\ncounter: .long 1', NO_STACK)
    ws.link(f"-nostdlib -static start.o -Wl,-z,relro {flags}", compare="section-start" not in flags)
    for row in ws.output_of("readelf -lW out/app").splitlines():
        if "GNU_RELRO" in row:
            start, size = int(row.split()[2], 16), int(row.split()[5], 16)
            assert not start // 4096 * 4096 <= ws.symbols()["counter"] < start + size


def test_properties_are_merged(ws):
    ws.cflags = "-fPIC -mno-direct-extern-access -mneeded -Wa,-mx86-used-note=yes"
    ws.set_answer(1)
    ws.link("-shared -nostdlib answer.o", "lib.so")
    assert all(text in ws.output_of("readelf -nW out/lib.so") for text in ("indirect external access", "ISA used"))


@pytest.mark.parametrize("offers, flags, is_needed", [
    (True, "", True), (False, "", False), (False, "-Wl,--gnu2-tls-tag", True), (True, "-Wl,--no-gnu2-tls-tag", False)])
def test_descriptors_need_the_glibc_that_handles_them(ws, offers, flags, is_needed):
    ws.cflags = "-fPIC -mtls-dialect=gnu2"
    ws.write("libc.map", "GLIBC_2.2.5 { *; };" + "GLIBC_ABI_GNU2_TLS {};" * offers)
    ws.compile("libc.c", "int getpid(void) { return 1; }")
    ws.run("gcc -shared -nostdlib libc.o -Wl,-soname,libc.so.6,--version-script=libc.map -o fake.so")
    for term, mode in (("0", "full"), ("own", "patched")):
        ws.set_answer(f"getpid() + {term}", "__thread int own; int getpid(void);")
        ws.link(f"-shared -nostdlib answer.o fake.so {flags}", "lib.so", mode=mode, reference=False, compare=False)
        assert ("GLIBC_ABI_GNU2_TLS" in ws.output_of("readelf -V out/lib.so")) == (is_needed and term == "own")


@needs("clang++-19", "llvm-config-19")
def test_names_of_cxx20_and_cxx23_are_demangled(ws):
    ws.cxx, ws.driver = "clang++-19", "g++"
    ws.compile("main.cc", """
        template <class T> concept Small = sizeof(T) < 9;
        template <Small T> int pack(T);
        struct Box { int open(this Box &); };
        int main() { Box box; return pack(1) + box.open(); }""", "-std=c++23")
    message = ws.link_error("main.o")
    assert "int pack<int>(int)" in message and "Box::open(this Box&)" in message


def test_symbol_in_a_section_that_the_target_does_not_define(ws):
    ws.compile("main.c", "int shared; int main(void) { return shared; }", "-fcommon")
    content = (ws / "main.o").read_bytes()
    common = b"\x11\x00\xf2\xff"  # A global variable in SHN_COMMON.
    assert content.count(common) == 1
    ws.write("main.o", content.replace(common, b"\x11\x00\x05\xff"))
    assert "main.o: symbol shared is in the unknown section 0xff05" in ws.link_error("main.o", reference=False)
