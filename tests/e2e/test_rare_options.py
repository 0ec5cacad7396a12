"""Options that few builds need, each compared with GNU ld where that has it."""

import re
import struct

import pytest

from workspace import PRINT_ANSWER, needs

HOOK = 'int puts(); void {0}(void) {{}} __attribute__((constructor)) static void run(void) {{ puts("{0}"); }}'
LIST = """
    __attribute__((used, section("list"))) static int entry = 3;
    extern int __start_list[] __attribute__((weak)), __stop_list[] __attribute__((weak));"""


@pytest.fixture
def program(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1)
    return ws


def test_only_listed_symbols_are_retained(program):
    program.write("keep", b"answer\r\n\r\nadded\r\nabsent")
    arguments = "main.o answer.o -Wl,-s,--retain-symbols-file=keep"
    program.link(arguments, prints="1", reference=False, compare=False)
    assert set(program.symbols()) == {"answer"}
    program.set_answer(2, "static int added(void) { return 0; } int (*other)(void) = added;")
    program.link(arguments, mode="patched", prints="2", reference=False, compare=False)
    assert set(program.symbols()) == {"answer", "added"}
    program.write("keep", "main")
    program.link(arguments, compare=False)
    assert program.output_of("nm -j out/app") == program.output_of("nm -j gnu/app") == "main\n"


def test_partial_link_keeps_what_is_listed_or_visible(program):
    program.set_answer("used()", """int used(void) { return 1; } int unlisted(void) { return 0; }
                       __attribute__((visibility("hidden"))) int unseen(void) { return 2; }""", "-ffunction-sections")
    program.write("keep", "answer")
    for flags, names in (("--retain-symbols-file=keep", "answer used"),
                         ("--gc-sections,--gc-keep-exported", "answer unlisted used")):
        program.run(f"gcc -Bbin -r answer.o -Wl,{flags} -o part.o")
        assert sorted(program.symbols("part.o")) == names.split()
        program.link("main.o part.o", prints="1")


def test_visible_symbols_are_kept(program):
    source = 'int {}(void) {{ return 0; }} __attribute__((visibility("hidden"))) int unseen(void) {{ return 1; }}'
    for name, mode in (("first", "full"), ("second", "patched")):
        program.compile("spare.c", source.format(name), "-ffunction-sections")
        program.link("main.o answer.o spare.o -Wl,--gc-sections,--gc-keep-exported", mode=mode, prints="1")
        assert {name, "unseen"} & set(program.symbols()) == {name} and name not in program.symbols(flags="-D")


def test_members_that_match_a_glob_come_and_go(program):
    program.compile("plain.c", HOOK.format("plain"))
    for name, mode, prints in (("hook_a", "full", "hook_a 1"), ("gone", "patched", "1"),
                               ("hook_b", "patched", "hook_b 1")):
        program.archive("liba.a", program.compile("hook.c", HOOK.format(name), "-ffunction-sections") + " plain.o")
        program.link("main.o answer.o liba.a '-Wl,--gc-sections,--undefined-glob=hook_*'", mode=mode, prints=prints,
                     reference=False)
        assert (name in program.symbols()) == (name != "gone")


def test_auditors_are_recorded_and_run(program):
    program.compile("audit.c", 'unsigned la_version(unsigned v) { write(1, "audit ", 6); return v; }', "-fPIC")
    program.link("-shared audit.o", "libaudit.so")
    program.link("main.o answer.o -Wl,--audit=libaudit.so,--audit=libaudit.so", prints="audit 1")
    program.link("-shared answer.o -Wl,-P,a.so,--depaudit=b.so,-z,unique", "liba.so")
    assert re.search(r"DEPAUDIT.*\[a.so:b.so\][\s\S]*UNIQUE", program.output_of("readelf -d out/liba.so"))


def test_program_takes_over_the_auditors_of_its_libraries(program):
    for name, mode in (("a.so", "full"), ("b.so", "patched")):
        program.link(f"-shared answer.o -Wl,--audit={name}", "liba.so")
        program.link("main.o -L{out} -la -Wl,-P,own.so", mode=mode)
        for directory in ("out", "gnu"):
            assert f"[own.so:{name}]" in program.output_of(f"readelf -d {directory}/app")


def test_writable_code_is_reported_by_every_kind_of_link(program):
    program.compile("rwx.s", '.section .data.jit, "awx"; .byte 1\n.section .note.GNU-stack, "", @progbits')
    # GNU ld makes all the data executable with it, so the oracle would differ.
    assert program.link("main.o answer.o rwx.o", compare=False).stderr == ""
    for value, mode in ((1, "full"), (1, "unchanged"), (2, "patched")):
        program.set_answer(value)
        link = program.link("main.o answer.o rwx.o -Wl,--warn-rwx-segments", mode=mode, compare=False)
        assert link.stderr.count("warning: out/app has a LOAD segment with RWX permissions") == 1
    for flags in ("--error-rwx-segments", "--warn-rwx-segments,--fatal-warnings"):
        assert program.link_error(f"main.o answer.o rwx.o -Wl,{flags}", reference=False).count("RWX") == 1
    program.check_last_link()
    assert program.link("main.o answer.o -Wl,--warn-rwx-segments", mode="full").stderr == ""
    assert "RWE" not in program.output_of("readelf -lW out/app")
    program.link("main.o answer.o -Wl,--error-rwx-segments,--error-execstack,-z,execstack", reference=False)
    assert "-z execstack" in program.link_error("main.o answer.o -Wl,--warn-execstack,--error-execstack,-z,execstack",
                                                reference=False)


@pytest.mark.parametrize("visibility", ["default", "protected", "hidden"])
def test_visibility_of_section_boundaries(program, visibility):
    for value, mode in ((0, "full"), (1, "patched")):
        program.set_answer(f"__start_list[0] + {value} * (__stop_list - __start_list)", LIST, "-fPIC")
        program.link(f"-shared answer.o -Wl,-z,start-stop-visibility={visibility}", "liba.so", mode, compare=False)
        program.link("main.o -L{out} -la", prints=str(3 + value), compare=False)
    found = re.findall(r"GLOBAL (\w+) .* __start_list", program.output_of("readelf -W --dyn-syms out/liba.so"))
    assert found == ([] if visibility == "hidden" else [visibility.upper()])


def test_boundaries_need_not_keep_their_section(program):
    for expression, mode, prints in (("0", "full", "0"), ("entry", "patched", "4"), ("0", "patched", "0")):
        program.set_answer(f"__stop_list - __start_list + {expression}", LIST)
        program.link("main.o answer.o -Wl,--gc-sections,-z,start-stop-gc", mode=mode, prints=prints, compare=False)


@pytest.mark.parametrize("mode", ["incremental", "no-incremental"])
def test_dynamic_section_can_be_read_only(program, mode):
    program.link(f"main.o answer.o -Wl,--{mode},-z,rodynamic", prints="1", reference=False, compare=False)
    listing = program.output_of("readelf -ldW out/app")
    assert re.search(r"DYNAMIC .* R   0x", listing) and "(DEBUG)" not in listing
    program.set_answer("getpid() > 0 ? 2 : 0", "int getpid(void);")
    program.link(f"main.o answer.o -Wl,--{mode},-z,rodynamic", mode="patched" if mode == "incremental" else "one-shot",
                 prints="2", reference=False, compare=False)


@pytest.mark.parametrize("target", ["", "-m32"])
def test_program_runs_without_section_headers(ws, target):
    ws.cc = f"gcc {target}"
    ws.compile("main.c", PRINT_ANSWER + "int answer(void) { return 1; }")
    ws.link("main.o -Wl,-z,nosectionheader,-z,nognustack", mode="one-shot", prints="1", reference=False, compare=False)
    listing = ws.output_of("readelf -SlW out/app")
    assert "There are no sections" in listing and "GNU_STACK" not in listing
    assert b"main.c" not in (ws / "out/app").read_bytes()


@needs("gdb")
def test_debugger_finds_the_separate_file(program):
    program.link("main.o answer.o -Wl,--separate-debug-file", mode="one-shot", prints="1", reference=False)
    assert not re.search(r"\.debug_|\.symtab", program.output_of("readelf -SW out/app"))
    session = program.run("gdb -nx -batch -ex 'break answer' -ex run out/app")
    assert "answer () at answer.c:2" in session.stdout and "CRC" not in session.stderr


def test_chosen_sections_are_compressed(program):
    program.compile("text.s", '.section .lore; .fill 999\n.section .note.GNU-stack, "", @progbits')
    program.link("main.o answer.o text.o '-Wl,--compress-sections=.l*=zlib:9'", prints="1", reference=False)
    assert re.findall(r"\] (\S+) .* C +0", program.output_of("readelf -SW out/app")) == [".lore"]


def test_dropped_code_gets_the_chosen_address(program):
    program.set_answer(1, "int unused(void) { return 0; }", "-ffunction-sections")
    program.link("main.o answer.o -Wl,--gc-sections,-z,'dead-reloc-in-nonalloc=.debug_i*=0xdead'", compare=False,
                 reference=False)
    assert re.search(r"DW_AT_low_pc *: 0xdead\n", program.output_of("readelf -wi out/app"))


def test_output_goes_to_standard_output(program):
    program.run("gcc -Bbin main.o answer.o -Wl,--no-incremental -o out/app && echo text > log")
    program.run("gcc -Bbin main.o answer.o -o out/unused -Wl,-o,- >> log")
    assert (program / "log").read_bytes() == b"text\n" + (program / "out/app").read_bytes()
    assert not (program / "-").exists()


def test_directory_is_found_under_the_sysroot(program):
    program.run("mkdir -p root/lib && ar qcs root/lib/liba.a answer.o")
    program.run("bin/ld -r --sysroot=root main.o -L=/lib -la -o out/a.o && bin/ld -r main.o -L=root/lib -la -o out/b.o")
    assert "answer" in program.symbols("out/a.o") and "answer" in program.symbols("out/b.o")


def test_later_inputs_are_remapped(program):
    program.write("remap", b"# mocks\r\nold?.o = answer.o\r\n*/libgone.so /dev/null\r\n")
    program.link("-Wl,--remap-inputs-file=remap,--remap-inputs=first.o=main.o -Wl,first.o,old1.o -lgone", mode="full",
                 prints="1", reference=False)
    program.set_answer(2)
    program.relink(prints="2", reference=False)
    assert "cannot find old.o" in program.link_error("main.o -Wl,old.o,--remap-inputs=old.o=answer.o", reference=False)
    assert "expected PATTERN=FILE" in program.link_error("main.o -Wl,--remap-inputs=a.o", reference=False)


def test_addresses_are_taken_from_another_program(ws):
    ws.cflags += " -fno-pie"
    ws.compile("main.c", 'extern char table[]; int main(void) { printf("%lx", (long)table); }')
    for size, mode in ((1, "full"), (99, "patched")):
        ws.compile("rom.c", f"char before[{size}] = {{1}}, table[1] = {{1}}; int main(void) {{}}")
        ws.run("gcc -no-pie rom.o -o rom")
        ws.link("-no-pie main.o -Wl,--just-symbols=rom", mode=mode, prints=f"{ws.symbols('rom')['table']:x}",
                reference=False, compare=False)
    assert "duplicate symbol: main" in ws.link_error("-no-pie main.o -Wl,-R,rom,--disable-multiple-abs-defs")
    assert "main.c: is no ELF file" in ws.link_error("-no-pie main.o -Wl,-R,main.c", reference=False)
    assert "no symbol table" in ws.link_error("-no-pie main.o -Wl,-R,/bin/sh", reference=False)


def test_one_unresolved_symbol_is_tolerated(program):
    program.set_answer("1", "void absent(void), other(void); void f(void) { absent(); }", "-fPIC")
    program.link("-shared answer.o -Wl,-z,defs,--ignore-unresolved-symbol=absent", "liba.so")
    program.link("main.o -L{out} -la -Wl,--ignore-unresolved-symbol=absent", prints="1")
    assert "absent" in program.link_error("-shared answer.o -Wl,-z,defs,--ignore-unresolved-symbol=other", "libb.so")


def test_common_symbols_can_be_left_alone(program):
    program.set_answer("value", "int value;", "-fcommon -fPIC")
    program.archive("libvalue.a", program.compile("value.c", "int value = 5;"))
    program.link("main.o answer.o libvalue.a -Wl,--fortran-common", prints="5", reference=False)
    program.link("main.o answer.o libvalue.a -Wl,--no-fortran-common", prints="0", reference=False)
    program.link("-shared answer.o -Wl,--no-define-common", "liba.so", compare=False)
    program.link("main.o value.o -L{out} -la", prints="5", compare=False)
    assert "value" not in program.symbols("out/liba.so")


def test_marks_for_the_loader(ws):
    ws.compile("unique.cc", "inline int counter; int *address() { return &counter; }", "-fPIC")
    ws.link("-shared unique.o -Wl,--no-gnu-unique,-z,indirect-extern-access,--build-id=sha256", "liba.so",
            reference=False)
    listing = ws.output_of("readelf -nW --dyn-syms out/liba.so")
    assert re.search(r"OBJECT +GLOBAL .* counter", listing) and "indirect external access" in listing
    assert re.search(r"Build ID: \w{64}\n", listing)


def test_overflow_can_be_cut_off(ws):
    ws.compile("main.s", '.globl main; main: mov $far, %eax; ret\n.section .note.GNU-stack, "", @progbits')
    ws.link("-no-pie main.o -Wl,--defsym=far=0x100000007,-z,noreloc-overflow", reference=False)
    ws.run("out/app", status=7)


def test_constants_start_where_they_are_told(program):
    program.link("-no-pie main.o answer.o -Wl,-Trodata-segment=0x900000", mode="one-shot", prints="1", compare=False)
    assert program.symbols()["_IO_stdin_used"] == program.symbols("gnu/app")["_IO_stdin_used"] == 0x900000


@pytest.mark.parametrize("flags", ["", "-r"])
def test_local_symbols_are_numbered(ws, flags):
    ws.compile("main.c", "static int twin(void) { return 0; } int main(void) { return twin(); }")
    ws.compile("other.c", "static int twin(void) { return 1; } int other(void) { return twin(); }")
    ws.link(f"{flags} main.o other.o -Wl,-z,unique-symbol", mode="one-shot", compare=False)
    for directory in ("gnu", "out"):
        assert [name for name in ws.symbols(f"{directory}/app") if "twin" in name] == ["twin.0", "twin.1"]


@pytest.mark.parametrize("keyword, made_as, kind", [("common", "no", "COMMON"), ("nocommon", "yes", "OBJECT")])
def test_type_of_common_symbols_is_chosen(ws, keyword, made_as, kind):
    ws.compile("shared.c", "int shared;", f"-fcommon -Wa,--elf-stt-common={made_as}")
    ws.link(f"-r shared.o -Wl,-z,{keyword}", "part.o")
    for directory in ("gnu", "out"):
        assert re.search(rf"{kind} .* COM shared", ws.output_of(f"readelf -s {directory}/part.o"))


def test_imports_are_versioned_with_the_soname(program):
    program.link("-shared -nostdlib answer.o -Wl,-soname,libanswer.so", "libanswer.so")
    program.link("main.o {out}/libanswer.so -Wl,--default-imported-symver", compare=False)
    for directory in ("gnu", "out"):
        assert "answer@libanswer.so" in program.output_of(f"nm -D {directory}/app")


def test_spare_program_headers_are_null(program):
    for mode, value in (("full", 1), ("patched", 2)):
        program.set_answer(value)
        program.link("main.o answer.o -Wl,--spare-program-headers=3", mode=mode, prints=str(value), reference=False)
        assert program.output_of("readelf -l out/app").count("  NULL ") == 3


def test_code_is_made_unreadable(program):
    for mode, value in (("full", 1), ("patched", 2)):
        program.set_answer(value)
        program.link("main.o answer.o -Wl,--execute-only", mode=mode, prints=str(value), reference=False)
        assert re.findall(r"LOAD.* (...) 0x\w+$", program.output_of("readelf -lW out/app"), re.M).count("  E") == 1
    program.env["REWELD_INCREMENTAL"] = "0"
    assert "hold only code" in program.link_error("main.o answer.o -Wl,--execute-only,--no-rosegment", reference=False)


@pytest.mark.parametrize("flag, has_address, addend", [("", True, 0), (",--apply-dynamic-relocs", True, 5),
                                                       (",--no-apply-dynamic-relocs", False, 0)])
def test_fields_of_dynamic_relocations_hold_what_was_asked(program, flag, has_address, addend):
    program.compile("table.c", """extern char *environ[]; int answer(void);
        __attribute__((section("pointers"))) void *table[] = {answer, (char *)environ + 5};""")
    program.compile("main.c", 'extern int (*table[])(void); int main(void) { printf("%d", table[0]()); }')
    for mode, padding in (("full", 1), ("patched", 4000)):
        program.set_answer(1, f'__asm__(".zero {padding}");')
        program.link(f"main.o answer.o table.o -Wl,-pie{flag}", mode=mode, prints="1", reference=False, compare=False)
        program.run("objcopy -O binary -j pointers out/app table.bin")
        assert struct.unpack("QQ", (program / "table.bin").read_bytes()[:16]) == (
            program.symbols()["answer"] if has_address else 0, addend)


@pytest.mark.parametrize("keyword", ["lam-u48", "lam-u57"])
def test_output_is_marked_as_ready_for_tagged_pointers(program, keyword):
    program.link(f"main.o answer.o -Wl,-z,{keyword}", prints="1")
    assert keyword.upper().replace("-", "_") in program.output_of("readelf -n out/app")


@pytest.mark.parametrize("keyword, named", [("lam-u48-report", ["U48"]), ("lam-u57-report", []),
                                            ("lam-report", ["U48"])])
def test_objects_that_are_not_ready_for_tagged_pointers_are_named(program, keyword, named):
    program.run("ld -r -z lam-u57 answer.o -o marked.o")
    for mode in ("full", "unchanged"):
        warnings = program.link(f"main.o marked.o -Wl,-z,{keyword}=warning", mode=mode, prints="1").stderr
        assert re.findall(r"marked.o: is missing the LAM_(\w+)", warnings) == named and "main.o" in warnings
    assert "main.o: is missing the LAM" in program.link_error(f"main.o marked.o -Wl,-z,{keyword}=error")


def test_output_asks_to_be_sealed(program):
    program.link("main.o answer.o -Wl,-z,memory-seal", prints="1", compare=False)
    program.run("objcopy -O binary -j .note.gnu.property out/app note")
    assert struct.unpack_from("II", (program / "note").read_bytes(), 16) == (3, 0)
    assert "x86 ISA needed" in program.output_of("readelf -n out/app")


@pytest.mark.parametrize("flags", ["", ",-z,pack-relative-relocs", ",--no-incremental"])
def test_relative_relocations_are_reported(program, flags):
    for count in (2, 70):
        program.set_answer(1, f"int x, *table[{count}] = {{[0 ... {count - 1}] = &x}};", "-fdata-sections")
        reported = program.link(f"main.o answer.o -Wl,-z,report-relative-reloc{flags}", prints="1",
                                reference=False).stderr
        places = re.findall(r": RELATIVE \(offset: (\w+)\) for section '\S*table' in answer.o", reported)
        assert [int(place, 16) - program.symbols()["table"] for place in places] == list(range(0, 8 * count, 8))


def test_resolvers_beside_text_relocations_are_warned_of(program):
    program.compile("text.s", ".text; .quad main; .section .note.GNU-stack")
    arguments = "main.o answer.o text.o -Wl,-z,notext,--warn-ifunc-textrel"
    assert program.link(arguments, reference=False, compare=False).stderr == ""
    program.compile("answer.c", """static int one(void) { return 1; } static void *choose(void) { return one; }
                    int answer(void) __attribute__((ifunc("choose")));""")
    assert "IFUNCs with relocations in code" in program.link(arguments, reference=False, compare=False).stderr


def test_a_script_warns_of_alignment_and_of_spills(ws):
    ws.compile("a.s", ".globl _start; _start: ret; .data; .balign 16; .quad 1, 2; .section .note.GNU-stack")
    ws.write("aligning", "SECTIONS { . = 0x1000; .text : { *(.text) } .data : { *(.data) } }")
    for linker in ("ld", "bin/ld"):
        warnings = ws.run(f"{linker} a.o -T aligning --warn-section-align -o a").stderr
        assert "start of section .data changed by 15" in warnings and ".text" not in warnings
    ws.write("spilling", """
        MEMORY { small : ORIGIN = 0x1000, LENGTH = 8  large : ORIGIN = 0x2000, LENGTH = 4K }
        SECTIONS { .first : { *(.text .data) } > small  .second : { *(.data) } > large }""")
    command = "bin/ld a.o -T spilling --enable-non-contiguous-regions -o a"
    assert ws.run(command).stderr == ""
    warnings = ws.run(f"{command} --enable-non-contiguous-regions-warnings").stderr
    assert "a.o: section .data spills out of .first" in warnings


@pytest.mark.parametrize("option", ["-C 'a b'", "'-Ca b'", "-C out '--directory=../a b'"])
def test_link_in_another_directory(ws, option):
    ws.write("a b/script", "ENTRY(begin)")
    for status in (1, 2):
        ws.compile("a b/begin.s", f".globl begin; begin: mov $60, %eax; mov ${status}, %edi; syscall")
        ws.run(f"bin/ld script -z noexecstack -o -C {option} begin.o")
        ws.run("'a b/-C'", status=status)
    ws.check_last_link("../a b/-C", mode="patched")
    assert "cannot enter absent" in ws.run("bin/ld -C absent begin.o", status=1).stderr
