"""What each option does to the output, checked against GNU ld wherever it has the option."""

import re
import shutil

import pytest

from workspace import PRINT_ANSWER, needs


@pytest.fixture
def program(ws):
    ws.cflags = "-g -fPIC"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("1")
    return ws


def found(ws, command, pattern, output="app"):
    """What `pattern` finds in a tool's listing of the output, which must be the same for both linkers."""
    ours, theirs = (sorted(re.findall(pattern, ws.output_of(f"{command} {d}/{output}"))) for d in ("out", "gnu"))
    assert ours == theirs
    return ours


def link_both_ways(ws, flags):
    """Links a program, or a library if the flags ask for one."""
    ws.link(f"main.o answer.o {flags}", prints=None if "-shared" in flags else "1")


DYNAMIC_TAGS = r"\((SONAME|RPATH|RUNPATH|AUXILIARY|FILTER|FLAGS|FLAGS_1)\) +(.*)"
SEGMENTS = r"(GNU_RELRO|GNU_EH_FRAME|INTERP) "
SECTIONS = r"\] (\.symtab|\.debug_info|\.hash|\.gnu\.hash|\.relr\.dyn|\.note\.gnu\.build-id|\.note\.package) "

# Flags, then a listing and the part of it that they must change as they do with GNU ld.
EFFECTS = [
    ("-Wl,-rpath,'$ORIGIN/a:',-R,/tmp,-z,origin,-z,now", "readelf -d", DYNAMIC_TAGS),
    ("-Wl,-rpath=/a,--disable-new-dtags", "readelf -d", r"\((RPATH|RUNPATH)\) +(.*)"),
    ("-shared -Wl,-h,x.so,-f,a.so,-F,b.so,-z,nodelete,-z,nodlopen,-z,initfirst,-z,interpose", "readelf -d",
     DYNAMIC_TAGS),
    ("-shared -Wl,-Bsymbolic,-z,global,-z,nodefaultlib,-z,nodump,-z,loadfltr", "readelf -d", DYNAMIC_TAGS),
    ("-Wl,-z,norelro,--no-eh-frame-hdr", "readelf -lW", SEGMENTS),
    ("-Wl,-z,execstack,-z,stack-size=0x123000", "readelf -lW", r"GNU_STACK.* (0x\w+ R\S*)"),
    ("-Wl,-z,max-page-size=0x10000", "readelf -lW", r"LOAD +0x0+ .* (0x\w+)\n"),
    ("-no-pie -Wl,-Ttext-segment=0x800000", "readelf -lW", r"LOAD +0x0+ (0x\w+)"),
    ("-Wl,-I,/lib64/../lib64/ld-linux-x86-64.so.2", "readelf -lW", r"interpreter: .*"),
    ("-Wl,-s,--hash-style=sysv,--build-id=none", "readelf -SW", SECTIONS),
    ("-Wl,-S,--hash-style=both,-z,pack-relative-relocs", "readelf -SW", SECTIONS),
    ("-Wl,--build-id=0x0123abcd", "readelf -n", r"Build ID: .*"),
    ("-Wl,--build-id=uuid", "readelf -n", r"(0x\w+)\s+NT_GNU_BUILD_ID"),
    ("""-Xlinker '--package-metadata={"a":1}'""", "readelf -n", r"Metadata: .*"),
    ("-Wl,-z,ibt,-z,shstk", "readelf -n", r"x86 feature: .*"),
    ("-Wl,-z,ibtplt", "objdump -d -j .plt -j .plt.sec", r"<printf@plt>:\n.*(endbr64)"),
    ("-Wl,-x", "nm", r" (frame_dummy|main)\n"),
    ("-Wl,-E", "nm -D", r" T (main|answer)\n"),
    ("'-Wl,--export-dynamic-symbol=ans*'", "nm -D", r" T (main|answer)\n"),
    ("-Wl,--no-relax", "readelf -d", r"\(NEEDED\).*"),
    ("-Wl,--no-as-needed -lm -Wl,--push-state,--as-needed -lresolv -Wl,--pop-state -lanl", "readelf -d",
     r"\(NEEDED\).*"),
    ("-Wl,--defsym=low=0x12,--defsym=high=low*2+1", "nm", r"\w+ A (?:low|high)"),
]


@pytest.mark.parametrize("flags, command, pattern", EFFECTS, ids=[row[0] for row in EFFECTS])
def test_effect_is_that_of_gnu_ld(program, flags, command, pattern):
    link_both_ways(program, flags)
    assert found(program, command, pattern)


def test_optimising_flags_are_accepted(program):
    flags = "-O2,--sort-common,--icf=all,--gdb-index,-z,noseparate-code,--no-rosegment,--warn-once"
    assert program.link(f"main.o answer.o -Wl,{flags}", prints="1", reference=False).stderr == ""


@needs("ld.bfd")
def test_every_option_of_gnu_ld_is_known(ws):
    elf_part = re.split(r"\ni386pep?:", ws.output_of("ld.bfd --help"))[0]
    # Later releases of GNU ld have more.
    if "2.40" not in ws.output_of("ld.bfd --version"):
        pytest.skip("the option table follows GNU ld 2.40")
    usages = " ".join(re.findall(r"^  (-\S+(?: \S+)*)", elf_part, re.MULTILINE))
    for option in set(re.findall(r"(?<!\S)(-z [a-z][\w-]*\w(?=[ =])|--?[a-zA-Z][\w-]*)", usages)) - {"-z"}:
        assert "unknown " not in ws.run(f"bin/ld {option} 1 --version", status=None).stderr, option


def test_options_of_other_linkers_spoil_no_abbreviation(program):
    program.link("main.o answer.o -Wl,--no-g,--depe=deps,--ctf-sh=share-unconflicted", prints="1", reference=False)
    assert "answer.o" in (program / "deps").read_text()
    program.link("main.o answer.o -Wl,--bp-compression-sort-section=.text", prints="1", reference=False)


def test_help_and_version_satisfy_build_tools(ws):
    assert re.fullmatch(r"GNU ld \(compatible: reweld v\d\S+\) 2\.\d+\n", ws.output_of("bin/ld -v"))
    text = ws.output_of("bin/ld --help")
    assert re.search(": supported targets:.* elf", text)
    assert all(option in text for option in ("--no-whole-archive", "--push-state", "--pop-state"))


def test_wrap_redirects_only_undefined_references(program):
    program.compile("wrap.c", "int __real_answer(void); int __wrap_answer(void) { return __real_answer() + 10; }")
    program.link("main.o answer.o wrap.o -Wl,--wrap=answer", prints="11")


def test_defsym_makes_an_alias_and_keeps_its_target(program):
    program.archive("libother.a", program.compile("other.c", "int other(void) { return 5; }", "-ffunction-sections"))
    program.link("main.o -Wl,--defsym=answer=other,--gc-sections libother.a", prints="5")


def test_undefined_and_required_symbols_pull_members(program):
    source = 'int puts(); void hook(void) {} __attribute__((constructor)) static void run(void) { puts("in"); }'
    program.archive("libhook.a", program.compile("hook.c", source))
    program.link("main.o answer.o libhook.a -Wl,-u,absent", prints="1")
    program.link("main.o answer.o -Wl,-u,hook libhook.a", prints="in 1")
    program.link("main.o answer.o -Wl,--require-defined=hook libhook.a", prints="in 1")
    program.link("main.o answer.o -Wl,--start-lib hook.o -Wl,--end-lib", prints="1", reference=False)
    assert "absent" in program.link_error("main.o answer.o -Wl,--require-defined=absent")


def test_first_of_multiple_definitions_is_taken(program):
    program.compile("second.c", "int answer(void) { return 2; }")
    program.link("main.o second.o answer.o -Wl,-z,muldefs", prints="2")


def test_init_and_fini_name_a_librarys_functions(program):
    program.set_answer("1", 'int puts(); void up(void) { puts("up"); } void down(void) { puts("down"); }')
    program.link("-shared answer.o -Wl,-init=up,-fini,down", "liba.so")
    program.link("main.o -L{out} -la", prints="up 1 down")


@pytest.mark.parametrize("flags, expected", [
    ("", "22"),
    ("-Wl,-Bsymbolic", "11"),
    ("-Wl,-Bsymbolic-functions", "12"),
    ("-Wl,--dynamic-list=list", "21"),
    ("-Wl,--dynamic-list-data", "12"),
    ("-Wl,-Bsymbolic,--export-dynamic-symbol=get", "21"),
    ("-Wl,--export-dynamic-symbol-list=list", "22"),
])
def test_what_a_program_may_interpose(program, flags, expected):
    program.write("list", "{ get; };")
    program.set_answer("10 * get() + value", "int value = 1; int get(void) { return 1; }")
    program.link(f"-shared answer.o {flags}", "liba.so")
    program.compile("own.c", "int value = 2; int get(void) { return 2; }")
    program.link("main.o own.o -L{out} -la", prints=expected)


@pytest.mark.parametrize("name", ["ALL", "liba.a", "liba"])
def test_excluded_archive_exports_nothing(program, name):
    program.archive("liba.a", "answer.o")
    program.link(f"-shared main.o liba.a -Wl,--exclude-libs={name}")
    assert found(program, "nm -D", r" T (main|answer)\n") == ["main"]


def test_unresolved_symbols_of_objects(program):
    program.link("-shared main.o")
    assert "answer" in program.link_error("-shared main.o -Wl,--no-undefined")
    assert program.link("main.o -Wl,--unresolved-symbols=ignore-in-object-files").stderr == ""
    assert "answer" in program.link("main.o -Wl,--warn-unresolved-symbols").stderr
    assert "answer" in program.link_error("main.o -Wl,--warn-unresolved-symbols,--fatal-warnings")
    assert program.link("main.o -Wl,--warn-unresolved-symbols,--no-warnings").stderr == ""


def test_unresolved_symbols_of_libraries(program):
    program.link(f"-shared {program.compile('deep.c', 'int deep(void) { return 4; }')}", "libdeep.so")
    program.set_answer("deep()", "int deep(void);")
    program.link("-shared answer.o", "liba.so")
    assert "deep" in program.link_error("main.o -L{out} -la")
    assert "deep" in program.link_error("-shared main.o -L{out} -la -Wl,--no-allow-shlib-undefined")
    program.link("main.o -L{out} -la -Wl,--allow-shlib-undefined")
    program.link("-shared answer.o -L{out} -ldeep", "liba.so")
    program.link("main.o -L{out} -la -Wl,-rpath-link={out}", prints="4")


def test_library_search_obeys_static_and_the_sysroot(program):
    (program / "root/lib").mkdir(parents=True)
    program.archive("root/lib/liba.a", "answer.o")
    program.set_answer("2")
    program.link("-shared answer.o -Wl,-soname=liba.so", "liba.so")
    shutil.copy(program / "gnu/liba.so", program / "root/lib/liba.so.1")
    program.write("root/lib/liba.so", "GROUP(/lib/liba.so.1)")
    program.link("main.o -Wl,--sysroot=root,-L=/lib -la", prints="2")
    program.link("main.o -Lroot/lib -Wl,-Bstatic -la -Wl,-Bdynamic", prints="1")
    program.link("main.o -Lroot/lib -l:liba.a", prints="1")


def test_text_relocations_are_refused_or_accepted(program):
    program.compile("table.s", '.section .rodata\n.quad answer\n.section .note.GNU-stack')
    assert "table.o" in program.link_error("main.o answer.o table.o -Wl,-z,text")
    assert program.link("main.o answer.o table.o -Wl,-z,notext", prints="1").stderr == ""
    assert found(program, "readelf -d", r"\(TEXTREL\)")


def test_executable_stack_follows_the_inputs_unless_told(program):
    program.compile("bare.s", "nop")
    assert "bare.o" in program.link("main.o answer.o bare.o").stderr
    assert program.link("main.o answer.o bare.o -Wl,--no-warn-execstack").stderr == ""
    assert found(program, "readelf -lW", r"GNU_STACK.* (R\S*)") == ["RWE"]
    program.link("main.o answer.o bare.o -Wl,-z,noexecstack")
    assert found(program, "readelf -lW", r"GNU_STACK.* (R\S*)") == ["RW"]


def test_cet_report_names_the_unmarked_input(program):
    assert "answer.o" in program.link_error("-nostdlib -shared answer.o -Wl,-z,cet-report=error")


def test_undefined_weak_symbol_can_be_kept_from_the_loader(program):
    program.set_answer("maybe ? maybe() : 1", "__attribute__((weak)) int maybe(void);")
    for keyword, expected in (("dynamic-undefined-weak", ["maybe"]), ("nodynamic-undefined-weak", [])):
        link_both_ways(program, f"-Wl,-z,{keyword}")
        assert found(program, "nm -D", "maybe") == expected


def test_copy_relocations_can_be_forbidden(program):
    program.set_answer("environ != 0", "extern char **environ;", "-fno-pic")
    assert "environ" in program.link_error("-no-pie main.o answer.o -Wl,-z,nocopyreloc,-z,text")
    assert "environ" in program.link_error("-no-pie main.o answer.o -Wl,-z,indirect-extern-access,-z,text")
    program.link("-no-pie main.o answer.o -Wl,-z,indirect-extern-access,-z,noindirect-extern-access", prints="1")


def test_temporary_labels_are_kept_unless_they_mark_merged_pieces(program):
    program.compile("label.s", """.Lspot: nop
        .section .rodata.str1.1, "aMS", @progbits, 1
        .Ltext: .asciz "text"
        .section .note.GNU-stack""", "-Wa,-L")
    for flag, expected in ("--discard-none", [".Lspot", ".Ltext"]), ("-O1", [".Lspot"]), ("-X", []):
        link_both_ways(program, f"label.o -Wl,{flag}")
        assert found(program, "readelf -sW", r"\.L(?:spot|text)") == expected
    program.run("bin/ld -r label.o -o joined.o")
    assert ".Ltext" in program.output_of("readelf -sW joined.o")


def test_response_file_as_windows_saves_it(program):
    shutil.copy(program / "answer.o", program / "é a.o")
    program.write("list", '\ufeffmain.o\r\n\r\n"é a.o"\r\n'.encode())
    program.link("-Wl,@list", prints="1", reference=False)
