"""Linker scripts that choose addresses. The inputs are in assembly, so that every address can match GNU ld's."""

import re

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER

# Exits with the sum of `seven` and `zeroed`, less seven.
START = """
    .text
    .globl _start
    _start: mov seven(%rip), %edi
    add zeroed(%rip), %edi
    sub $7, %edi
    mov $60, %eax
    syscall
    .section .rodata
    constant: .long 1
    .data
    .p2align 3
    seven: .long 7
    .bss
    .p2align 5
    zeroed: .zero 100
"""
PARTS = """
    .section .text.b, "ax"
    code_b: .byte 0xb
    .section .text.a, "ax"
    .p2align 4
    code_a: .byte 0xa
    .section .table.20, "a"
    .p2align 1
    table_20: .short 20
    .section .table.3, "a"
    .p2align 3
    table_3: .byte 3
    .section .extra, "aw"
    extra: .byte 9
    .section .noinit, "aw", @nobits
    noinit: .zero 16
"""
USUAL = ".text : { *(.text*) } .rodata : { *(.rodata .table.*) } . = ALIGN(4K); .data : { *(.data .extra) }" \
        " .bss : { *(.bss .noinit) }"


@pytest.fixture
def bare(ws):
    ws.cflags = "-Wa,--noexecstack"
    ws.compile("start.s", START)
    ws.compile("parts.s", PARTS)
    return ws


def arguments(ws, script, flags=""):
    if script:
        ws.write("link.ld", script)
    return f"-nostdlib -static -Wl,--build-id=none {'-T link.ld' if script else ''} start.o parts.o {flags}"


def layout_of(ws, path):
    """Each symbol's address, and each loaded section's size, addresses, kind and bytes. No-ops in code may differ."""
    headers = re.findall(r"\d+ (\S+) +(\w+) +(\w+) +(\w+) .*\n +(.*ALLOC.*)", ws.output_of(f"objdump -h {path}"))
    sections = {name: (size, address, load if "LOAD" in flags else None, flags)
                for name, size, address, load, flags in headers if int(size, 16)}
    chosen = " ".join(f"-j {name}" for name in sections if "CODE" not in sections[name][3])
    return ws.symbols(path), sections, ws.output_of(f"objdump -s {chosen} {path}").split("\n", 2)[2]


def check_layout(ws, script, flags="", runs=False):
    link = ws.link(arguments(ws, script, flags), mode="one-shot", prints="" if runs else None)
    for ours, theirs in zip(layout_of(ws, "out/app"), layout_of(ws, "gnu/app")):
        assert ours == theirs
    return link


def segments_of(ws, directory):
    return re.findall(r"(LOAD|NOTE) +\w+ (\w+ \w+ \w+ \w+ ...)", ws.output_of(f"readelf -lW {directory}/app"))


SCRIPTS = {
    "usual": f"SECTIONS {{ . = 0x500000 + SIZEOF_HEADERS; . = ALIGN(4K); {USUAL} end = .; }}",
    "orphans": "SECTIONS { . = 1M; .text : { *(.text) } etext = .; . = ALIGN(4K); first = .; .data : { *(.data) }"
               " edata = .; .bss : { *(.bss) } end = .; }",
    "only-text": "SECTIONS { . = 1M; .text : { *(.text) } }",
    "sorting": """SECTIONS { . = 1M; .text : { start.o(.text) *(SORT(.text.*)) }
        .a : { *(SORT_BY_INIT_PRIORITY(.table.*)) *(.rodata) }
        .data : { *(SORT_BY_ALIGNMENT(.extra) SORT_BY_ALIGNMENT(.data)) }
        .bss : { *(EXCLUDE_FILE(*start.o) .bss .noinit) *(.bss) } }""",
    "data-and-fill": """SECTIONS { . = 1M;
        .text : { *(.text) . = 0x40; *(.text.*) . += 3; FILL(0x010203) . = ALIGN(16); } =0x90
        .rodata : SUBALIGN(16) { BYTE(1) SHORT(0x203) LONG(_start) QUAD(end - _start) *(.rodata .table.*) } =0xaabbccdd
        .data : ALIGN(64) { *(.data .extra) } .bss : { *(.bss .noinit) } .stack : { . += 1K; top = .; } end = .; }""",
    "expressions": f"""early = late + 1; count = 1; count += 2; size = DEFINED(size) ? size : 4K;
        SECTIONS {{ . = 1M; {USUAL} .tail : {{ inside = 8; fixed = ABSOLUTE(8); BYTE(0) }} late = ADDR(.data) + 1; }}
        span = SIZEOF(.text) + ALIGNOF(.bss) + LOADADDR(.data); PROVIDE(unused = 1); PROVIDE(needed = 2);
        PROVIDE(_start = 3); HIDDEN(secret = needed); ASSERT(late > _start, "no")""",
    "forward-size": "SECTIONS { . = 2M - SIZEOF(.text); " + USUAL + " }",
}

OVERLAYS = {
    "addresses": """SECTIONS { . = 1M; .text : { *(.text*) }
        OVERLAY 2M : AT(3M) { .one { *(.table.20) } .two { *(.rodata) . += 40; } .three { *(.table.3) } }
        behind = .; . = 4M; .data : { *(.data .extra) QUAD(__load_start_two) QUAD(__load_stop_three) } }""",
    "regions": """MEMORY { rom : o = 1M, l = 4K  ram : o = 2M, l = 4K }
        SECTIONS { .text : { *(.text*) } > rom
        OVERLAY : NOCROSSREFS { .one { *(.rodata) . += 40; } .two { *(.table.*) } } > ram AT> rom
        .data : { *(.data .extra) } > ram AT> rom .bss : { *(.bss .noinit) } > ram }""",
}

FIRMWARE = """
    MEMORY { rom (rx) : ORIGIN = 0x8000, LENGTH = 4K  ram (rw!x) : ORIGIN = ORIGIN(rom) + 1M, LENGTH = 1K }
    REGION_ALIAS("code", rom)
    stack_top = ORIGIN(ram) + LENGTH(ram);
    SECTIONS {
      .text : { KEEP(*(.text*)) . = ALIGN(4); } > code
      .rodata : { *(.rodata) } > rom
      .data : { data_start = .; *(.data) data_end = .; } > ram AT > rom
      data_image = LOADADDR(.data);
      .bss (NOLOAD) : { *(.bss) *(COMMON) } > ram
      .heap (NOLOAD) : { . = ALIGN(8); heap = .; . += 64; } > ram
      /DISCARD/ : { *(.table.3) }
    }
"""
KERNEL = """
    OUTPUT_FORMAT("elf64-x86-64") OUTPUT_ARCH(i386:x86-64) ENTRY(physical_start)
    BASE = 0xffffffff80000000;
    PHDRS { text PT_LOAD FLAGS(5); data PT_LOAD; }
    SECTIONS {
      . = BASE + 1M;
      physical_start = ABSOLUTE(_start - BASE);
      .text : AT(ADDR(.text) - BASE) { _text = .; *(.text .text.*) } :text = 0xcccc
      .rodata : { *(.rodata) . = ALIGN(8); __start_table = .; KEEP(*(SORT(.table.*))) __stop_table = .; }
      . = ALIGN(2M);
      .data : AT(ADDR(.data) - BASE) { *(.data) *(.extra) } :data
      .bss : { *(.bss .noinit) . = ALIGN(4K); }
      _end = .;
    }
    . = ASSERT(_end - _text < 4M, "too big");
"""


@pytest.mark.parametrize("name", SCRIPTS)
def test_addresses_are_those_of_gnu_ld(bare, name):
    check_layout(bare, SCRIPTS[name], runs=True)


@pytest.mark.parametrize("name", OVERLAYS)
def test_overlays_are_those_of_gnu_ld(bare, name):
    check_layout(bare, OVERLAYS[name])


@pytest.mark.parametrize("script", [FIRMWARE, KERNEL], ids=["firmware", "kernel"])
def test_load_addresses_and_segments_are_those_of_gnu_ld(bare, script):
    check_layout(bare, script)
    assert segments_of(bare, "out") == segments_of(bare, "gnu")
    assert len({re.search("Entry.*", bare.output_of(f"readelf -h {d}/app"))[0] for d in ("out", "gnu")}) == 1


def test_keep_and_extern_protect_sections_from_collection(bare):
    bare.compile("named.s", '.section .text.named, "ax"\n.globl named\nnamed: ret')
    script = "SECTIONS { . = 1M; .kept : { KEEP(*(.table.3)) } " + USUAL + " } ENTRY(_start) EXTERN(named)"
    check_layout(bare, script, "named.o -Wl,--gc-sections")
    assert {"table_3", "named"} <= bare.symbols().keys() and "table_20" not in bare.symbols()


def test_archive_members_are_matched_by_archive_or_name(bare):
    bare.archive("libm.a", " ".join(bare.compile(f"{name}.s", f".data\n{name}: .byte 1") for name in ("one", "two")))
    script = "SECTIONS { . = 1M; .two : { *two.o(.data) } .lib : { *libm.a:(.data) } " + USUAL + " }"
    check_layout(bare, script, "-Wl,--whole-archive libm.a", runs=True)


def test_sections_start_where_options_say(bare):
    starts = {"_start": 0x700000, "seven": 0x900000, "zeroed": 0x910000, "extra": 0x300000}
    flags = "-Wl,-Ttext=700000,-Tdata=0x900000,-Tbss,910000,--section-start=.extra=0x300000"
    bare.link(arguments(bare, "", flags), mode="one-shot", prints="")
    assert starts.items() <= bare.symbols().items()


def test_omagic_gives_one_writable_segment(bare):
    bare.link(arguments(bare, "", "-Wl,-N,-Ttext=0x100000"), mode="one-shot")
    assert [fields[-3:] for _, fields in segments_of(bare, "out")] == ["RWE"]
    assert bare.symbols()["seven"] < 0x100100


@pytest.mark.parametrize("script, flags", [
    ("", "-Wl,-N"), ("", "-Wl,-n"), (f"ENTRY(_start) SECTIONS {{ . = 1M; {USUAL} }}", ""),
], ids=["omagic", "nmagic", "script"])
def test_header_that_is_not_in_memory_has_no_address(bare, script, flags):
    reader = '.section .text.reader, "ax"\n.globl reader\nreader: mov $__ehdr_start, %eax\n'
    bare.compile("reader.s", reader)
    assert "__ehdr_start" in bare.link_error(arguments(bare, script, f"reader.o {flags}"))
    bare.link(arguments(bare, script, f"reader.o {flags} -Wl,--gc-sections"), mode="one-shot")
    bare.link(arguments(bare, script, f"reader.o {flags} -Wl,--defsym=__ehdr_start=16"), mode="one-shot")
    bare.compile("reader.s", reader + ".weak __ehdr_start")
    bare.link(arguments(bare, script, f"reader.o {flags}"), mode="one-shot", compare=False)
    for directory in ("out", "gnu"):
        assert "mov    $0x0,%eax" in bare.output_of(f"objdump --disassemble=reader {directory}/app")


@pytest.mark.parametrize("script, flags, message", [
    (FIRMWARE.replace("1K", "64"), "", r"link.ld:\d+: .*\.bss.* ram"),
    (KERNEL.replace("< 4M", "< 1M"), "", "link.ld:15: too big"),
    ("SECTIONS { .text : { *(.text)\n . = 1; } }", "", "link.ld:2: .*backwards"),
    ("SECTIONS { .text 1M : { *(.text) } .data 1M : { *(.data) } }", "", r"\.data.* overlaps .*\.text"),
    ("SECTIONS { /DISCARD/ : { *(.data) } }", "", "discards"),
    ("SECTIONS { . = absent; }", "", "link.ld:1: .*absent"),
    ("SECTIONS { .text : { *(.text) } :nowhere }", "", "nowhere"),
    (f"SECTIONS {{ {USUAL.replace('.extra', '')} }}", "-Wl,--orphan-handling=error", r"\.extra"),
], ids=["region", "assert", "backwards", "overlap", "discarded", "undefined", "segment", "orphan"])
def test_impossible_layout_is_explained(bare, script, flags, message):
    assert re.search(message, bare.link_error(arguments(bare, script, flags)))


@pytest.mark.parametrize("script, message", [
    ("SECTIONS { .text : { *(.text) . += SIZEOF(.text) + 1; } }", "settle"),
    ("SECTIONS { .text : { *(.text) . += 1 << 50; } }", "large"),
])
def test_endless_layout_is_refused(bare, script, message):
    assert message in bare.link_error(arguments(bare, script), reference=False)


def test_memory_usage_is_printed(bare):
    ours = check_layout(bare, FIRMWARE, "-Wl,--print-memory-usage").stdout
    theirs = bare.output_of(bare.link_command(arguments(bare, FIRMWARE, "-Wl,--print-memory-usage"), directory="gnu"))
    assert ours.split() == theirs.split()


def default_script(ws, flags):
    ws.write("default.ld", ws.output_of(f"ld.bfd {flags} --verbose").split("=" * 50)[1])
    return "-T default.ld"


@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_gnu_lds_default_script_links_a_cxx_program(ws, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.compile("main.cc", """
        extern "C" int printf(const char*, ...);
        thread_local int counter = 1, zeroed;
        struct Step { Step(int n) { printf("%d ", n); } };
        Step late(2), early __attribute__((init_priority(200))) (1);
        int main() { try { throw counter + zeroed + 2; } catch (int n) { printf("%d", n); } }
    """, compile_flag)
    script = default_script(ws, "-pie" if kind in ("pie", "static-pie") else "")
    ws.link(f"{link_flag} main.o {script}", mode="one-shot", prints="1 2 3")
    assert "GNU_RELRO" in ws.output_of("readelf -lW out/app && strip out/app")
    ws.check_prints("1 2 3")


def test_gnu_lds_default_script_links_a_library(ws):
    ws.set_answer("value", "__thread int value = 4;", "-fPIC")
    ws.link(f"-shared answer.o {default_script(ws, '-shared')}", "liba.so", mode="one-shot")
    ws.link(f"{ws.compile('main.c', PRINT_ANSWER)} -L{{out}} -la", prints="4")


def test_insert_adds_a_section_to_the_default_layout(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("(last - first) * 100 + first[0] * 10 + first[1]", """extern int first[], last[];
        __attribute__((section(".plugin.b"))) int b = 2; __attribute__((section(".plugin.a"))) int a = 1;""")
    ws.write("add.ld", "SECTIONS { .plugins : { first = .; KEEP(*(SORT(.plugin.*))) last = .; } } INSERT AFTER .data;")
    ws.link("main.o answer.o -T add.ld -Wl,--gc-sections", mode="one-shot", prints="212")


def test_computed_symbols_need_no_sections_command(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("pair[1] + *(int *)middle", "int pair[2] = {1, 5}; extern char middle[];")
    ws.write("more.ld", 'middle = pair + (answer != main ? 4 : 0); ASSERT(SIZEOF(.text) > 0, "empty")')
    ws.link("-no-pie main.o answer.o more.ld", mode="one-shot", prints="10")


@pytest.mark.parametrize("heading, flag", [("OUTPUT_FORMAT(binary)", ""), ("", "-Wl,--oformat,binary")])
def test_flat_binary_holds_what_is_loaded(ws, heading, flag):
    ws.compile("boot.s", ".globl _start; _start: jmp _start; .data; .long _start; .bss; .zero 99")
    ws.write("boot.ld", heading + "SECTIONS { .text 0x7c00 : { *(.text) } .data 0x9000 : AT(0x7c04) { *(.data) } }")
    ws.link(f"-nostdlib -static -Wl,--build-id=none boot.o -T boot.ld {flag}", mode="one-shot")
    assert (ws / "out/app").read_bytes() == (ws / "gnu/app").read_bytes() == bytes.fromhex("ebfe0000007c0000")


def test_reversed_patterns_and_strings(bare):
    """Debian 12's GNU ld is too old for these."""
    script = r"""SECTIONS { . = 1M; .text : { *(.text) *(REVERSE(.text.*)) LINKER_VERSION; }
        .rodata : { *(SORT_BY_INIT_PRIORITY(REVERSE(.table.*))) } .name : { ASCIZ "a\tb\101" } }"""
    bare.link(arguments(bare, script), prints="", reference=False, compare=False)
    symbols = bare.symbols()
    assert symbols["code_b"] < symbols["code_a"] and symbols["table_20"] < symbols["table_3"]
    assert bare.output_of("objcopy -O binary -j .name out/app name && cat name") == "a\tbA\0"


def test_startup_file_comes_first(bare):
    bare.write("link.ld", f"ENTRY(_start) TARGET(elf64-x86-64) STARTUP(parts.o) SECTIONS {{ . = 1M; {USUAL} }}")
    bare.link("-nostdlib -static -Wl,--build-id=none start.o -T link.ld", prints="")
    assert bare.symbols()["code_b"] < bare.symbols()["_start"]


@pytest.mark.parametrize("ban, is_broken", [("NOCROSSREFS(.data .text)", True), ("NOCROSSREFS_TO(.data .text)", True),
                                            ("NOCROSSREFS_TO(.text .data)", False)])
def test_forbidden_references(bare, ban, is_broken):
    command = arguments(bare, f"{ban} SECTIONS {{ . = 1M; {USUAL} }}")
    if is_broken:
        assert "NOCROSSREFS forbids the reference of start.o from .text to .data" in bare.link_error(command)
    else:
        bare.link(command, prints="")


def test_dynamic_relocations_are_gathered_by_the_names_of_their_sections(ws):
    ws.compile("start.c", "static int value; int *pointer = &value; int read(void) { return *pointer; }", "-fPIC")
    ws.write("firmware.ld", """SECTIONS { .hash : { *(.hash) } .text : { *(.text*) } . = ALIGN(4K);
        .data : { *(.got*) *(.data*) *(.bss) } .dynamic : { *(.dynamic) } . = ALIGN(4K);
        .rela : { *(.rela.data*) *(.rela.got) } .dynsym : { *(.dynsym) } .dynstr : { *(.dynstr) } }""")
    ws.link("-shared -nostdlib -Wl,-Bsymbolic,-z,nocombreloc -T firmware.ld start.o", "firmware.so")
    assert re.findall(r"Relocation section '(.*)'", ws.output_of("readelf -r out/firmware.so")) == [".rela"]


def test_sections_spill_into_a_later_region(ws):
    ws.compile("start.s", START + "".join(f'.section .part.{name}, "a"\n{name}: .zero {size}\n'
                                          for name, size in (("a", 40), ("b", 40), ("c", 8), ("d", 100))))
    ws.write("script", """
        MEMORY { rom : o = 0x10000, l = 4K  near : o = 0x20000, l = 64  middle : o = 0x30000, l = 64
                 far : o = 0x40000, l = 4K  ram : o = 0x50000, l = 4K }
        SECTIONS {
          .text : { *(.text .rodata) } >rom
          .near : { *(.part.*) } >near
          .middle : { *(.part.*) } >middle
          .far : { *(.part.*) } >far
          .data : { *(.data .bss) } >ram
        }""")
    arguments = "-nostdlib -static start.o -Wl,-T,script,--build-id=none"
    assert "overflows memory region near" in ws.link_error(arguments)
    ws.link(f"{arguments},--enable-non-contiguous-regions", prints="")
    for directory in ("gnu", "out"):
        assert [ws.symbols(f"{directory}/app")[name] for name in "abcd"] == [0x20000, 0x30000, 0x30028, 0x40000]


@pytest.mark.parametrize("flag, content", [("enable", rb"<reweld [\d.]+\0>"), ("disable", b"<>")])
def test_linker_version_is_written_on_request(ws, flag, content):
    ws.compile("start.s", START)
    ws.write("script", "SECTIONS { .stamp : { BYTE(60) LINKER_VERSION; BYTE(62) } } INSERT AFTER .rodata;")
    ws.link(f"-nostdlib -static start.o -Wl,-T,script,--{flag}-linker-version", prints="", reference=False)
    ws.run("objcopy -O binary -j .stamp out/app stamp")
    assert re.fullmatch(content, (ws / "stamp").read_bytes())


def test_headers_of_a_kernel_that_joins_its_notes_and_discards_its_dynamic_symbols(ws):
    ws.compile("start.s", """
        .data; pointer: .quad pointer
        .section .note.own, "a", @note; .p2align 2; .long 4, 0, 1; .asciz "Own" """, "-g0")
    ws.write("script", """
        SECTIONS { .notes : { *(.note.*) } .rela.dyn : { *(.rela*) } .data : { *(.data) }
                   /DISCARD/ : { *(.dynamic .dynsym .dynstr .hash .gnu.hash .note.gnu.property) } }""")
    ws.run("bin/ld -shared --build-id -T script start.o -o out/app")
    assert ws.output_of("readelf -lW out/app").count("NOTE") == 1
    listing = ws.run("readelf -rSW out/app")
    assert "R_X86_64_RELATIVE" in listing.stdout and listing.stderr == ""
