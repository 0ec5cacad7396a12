"""--emit-relocs: the relocations that an output keeps must describe its bytes, and serve the tools that read them."""

import re

import pytest

from workspace import needs

PROGRAM = """
    extern "C" int printf(const char *, ...); extern int far; extern thread_local int own;
    static int table[4] = {1, 2, 3, 4}; int *pointers[] = {table + 2, &far};
    __attribute__((visibility("hidden"), noinline)) int pick(int n) {
      switch (n) { case 0: return far; case 1: return own; case 2: throw 7; case 3: return *pointers[0];
                   case 4: return printf("four"); case 5: return table[n - 4]; default: return 0; } }
    int main() { try { pick(2); } catch (int n) { printf("%d %s\\n", n + pick(0) + pick(1) + pick(3), "text"); } }
"""


def compile_program(ws, flags):
    ws.compile("main.cc", PROGRAM, flags)
    ws.compile("far.cc", "int far = 10; thread_local int own = 20;", flags)


def relocations_of(ws, path):
    """Section, address, type, and the symbol's value, name and addend."""
    found, section = [], None
    for line in ws.output_of(f"readelf -rW {path}").splitlines():
        if line.startswith("Relocation section"):
            section = line.split("'")[1]
        elif row := re.fullmatch(r"(\w+) +\w+ +(R_\w+) +(\w+) +(\S+)(?: ([+-]) (\w+))?", line.strip()):
            found.append((section, int(row[1], 16), row[2], int(row[3], 16), row[4],
                          int(row[5] + row[6], 16) if row[6] else 0))
    return found


@pytest.mark.parametrize("flags, link_flags", [("-O2 -fPIC", "-no-pie"), ("-fno-pie", "-no-pie -Wl,-x,--gc-sections"),
                                               ("-O1 -fPIE", "-pie")])
def test_relocations_describe_the_bytes(ws, flags, link_flags):
    compile_program(ws, flags)
    ws.link(f"main.o far.o {link_flags} -Wl,-q", mode="one-shot", prints="40 text")
    assert ws.run("readelf -aW out/app").stderr == ""
    image = (ws / "out/app").read_bytes()
    headers = re.findall(r"\] (\.\S+) +\S+ +(\w{16}) (\w+)", ws.output_of("readelf -SW out/app"))
    shifts = {f".rela{name}": int(offset, 16) - int(address, 16) for name, address, offset in headers}
    relocations = relocations_of(ws, "out/app")
    left_to_loader = {row[1] for row in relocations if row[0] in (".rela.dyn", ".rela.plt")}
    checked = set()
    for section, address, kind, value, name, addend in relocations:
        size = {"PC32": 4, "PLT32": 4, "32": 4, "32S": 4, "64": 8}.get(kind.removeprefix("R_X86_64_"))
        if not size or address in left_to_loader or (value == 0 and not name.startswith(".")):
            continue
        wanted = value + addend - (address if "P" in kind else 0)
        assert image[address + shifts[section]:][:size] == (wanted % 2 ** (8 * size)).to_bytes(size, "little"), name
        checked.add(section)
    assert checked >= {".rela.text", ".rela.eh_frame", ".rela.debug_info", ".rela.init_array"}


def test_relaxed_load_is_reported_as_what_it_became(ws):
    ws.compile("start.s", ".globl _start, value; _start: mov value@GOTPCREL(%rip), %rax; .data; value: .long 1", "-g0")
    ws.link("-nostdlib -static-pie start.o -Wl,-q,-z,noexecstack")
    for path in ("out/app", "gnu/app"):
        assert [(row[2], row[4], row[5]) for row in relocations_of(ws, path)] == [("R_X86_64_PC32", "value", -4)]


def test_real_mode_code_with_a_script(ws):
    ws.compile("real.s", ".code16; .globl go, table; go: ljmpw $segment, $go; movl $physical, %eax\n"
                         ".data; table: .long physical", "-m32 -g0")
    ws.write("real.ld", "SECTIONS { segment = 0; . = 0; .text : { *(.text) } . = ALIGN(16); .data : { *(.data) }"
                        " physical = table; /DISCARD/ : { *(.note*) } }")
    ws.link("-m32 -nostdlib -static -T real.ld real.o -Wl,-q,-e,go,-z,noexecstack,--build-id=none")
    assert len(relocations_of(ws, "out/app")) == 4
    assert relocations_of(ws, "out/app") == relocations_of(ws, "gnu/app")


@needs("llvm-bolt-19")
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_bolt_moves_every_function(ws, kind):
    compile_program(ws, "-O2 -fPIC -fno-reorder-blocks-and-partition")
    ws.link(f"main.o far.o {kind} -Wl,-q", reference=False, compare=False)
    assert "enabling relocation mode" in ws.output_of("llvm-bolt-19 out/app -o moved -lite=0 -reorder-blocks=reverse")
    assert ws.symbols("moved")["main"] != ws.symbols()["main"]
    assert ws.output_of("./moved") == "40 text\n"
