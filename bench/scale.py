"""Shows how link times follow the size of a generated program, and its number of files."""

import argparse
import shutil
import statistics
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.measure import (CACHE, REWELD, empty_directory, format_size, format_time, milliseconds, output_of, table,
                           time_link)
from tests.e2e.driver import linker_arguments

NUMBER_PLACEHOLDER = 0x5EED5EED
NO_EXECUTABLE_STACK = '.section .note.GNU-stack,"",@progbits\n'
MAIN = """
int printf(const char *, ...), edited(void);
long file00000_0(long steps, long sum);
int main(void) { printf("%ld %d\\n", file00000_0(FILES, 0), edited()); }
"""
STAT_ALL = """
#include <sys/stat.h>
int main(int count, char **words) { struct stat facts; while (--count) stat(words[count], &facts); }
"""


def template_source(functions: int, padding: int) -> str:
    """Each function adds its file's number to a sum and goes on to its namesake in the next file."""
    text = "".join(f"""
        .text
        .globl fileTHIS__{n}
        .type fileTHIS__{n}, @function
        fileTHIS__{n}: .cfi_startproc
          lea .Ldatum{n}(%rip), %rax; add ${NUMBER_PLACEHOLDER}, %rsi; dec %rdi; jnz fileNEXT__{n}@PLT
          mov %rsi, %rax; ret
          .fill {padding // 3}, 1, 0xcc
        .cfi_endproc
        .section .rodata
        .Ldatum{n}: .fill {padding - padding // 3}, 1, 1""" for n in range(functions))
    return f"{text}\n{NO_EXECUTABLE_STACK}"


@dataclass
class Result:
    output_size: int
    full: float
    patch: float
    unchanged: float
    stat: float


def generate(directory: Path, files: int, functions: int, padding: int) -> list[str]:
    """Assembles one file and stamps out the rest from its bytes. Returns the linker's arguments."""
    (directory / "template.s").write_text(template_source(functions, padding))
    (directory / "main.c").write_text(MAIN)
    output_of(["gcc", "-c", f"-DFILES={files}", "template.s", "main.c"], directory)
    template = (directory / "template.o").read_bytes()
    for n in range(files):
        stamped = template.replace(b"THIS_", b"%05d" % n).replace(b"NEXT_", b"%05d" % ((n + 1) % files))
        (directory / f"{n}.o").write_bytes(stamped.replace(struct.pack("<I", NUMBER_PLACEHOLDER), struct.pack("<I", n)))
    compile_edit(directory, 0)
    arguments = linker_arguments(["gcc", "main.o", "edited.o", "-o", "out/program"], directory)
    at = arguments.index("edited.o")
    return [*arguments[:at], *(f"{n}.o" for n in range(files)), *arguments[at:]]


def compile_edit(directory: Path, version: int) -> None:
    (directory / "edited.c").write_text(f"int edited(void) {{ volatile int n = 0; {'n++; ' * version}return n; }}\n")
    output_of(["gcc", "-g", "-c", "edited.c"], directory)


def measure(files: int, functions: int, padding: int, rounds: int) -> Result:
    directory = empty_directory(CACHE / "scale")
    command = [str(REWELD), *generate(directory, files, functions, padding)]

    def link(mode: str, version: int) -> float:
        if mode == "full":
            empty_directory(directory / "out")
        if mode == "patched":
            compile_edit(directory, version)
        elapsed = time_link(command, directory, mode)
        if output_of([directory / "out/program"]) != f"{files * (files - 1) // 2} {version}\n":
            sys.exit("the generated program is wrong or stale")
        return elapsed

    full = statistics.median(link("full", 0) for _ in range(rounds))
    (directory / "stat.c").write_text(STAT_ALL)
    output_of(["gcc", "-O2", "stat.c", "-o", "stat"], directory)
    turns = [(link("patched", version + 1), milliseconds([directory / "stat", *command[1:]], directory))
             for version in range(rounds * 3)]
    patch, stat = (statistics.median(times) for times in zip(*turns))
    unchanged = statistics.median(link("unchanged", rounds * 3) for _ in range(rounds * 3))
    result = Result((directory / "out/program").stat().st_size, full, patch, unchanged, stat)
    shutil.rmtree(directory)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.scale", description=__doc__)
    parser.add_argument("--functions", type=int, default=500, help="in each of 200 files, at 1×")
    parser.add_argument("--inputs", type=int, nargs="+", default=[200, 2000, 20000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    small, large = (measure(200, options.functions * factor, 1000, options.rounds) for factor in (1, 10))
    print(table(["200 files", "Symbols", "Output", "Full link", "One-line edit"], [
        *([f"{factor}×", f"{200 * options.functions * factor:,}", format_size(result.output_size),
           format_time(result.full), format_time(result.patch)] for factor, result in ((1, small), (10, large))),
        ["Ratio", "10", f"{large.output_size / small.output_size:.1f}", f"{large.full / small.full:.1f}",
         f"{large.patch / small.patch:.2f}"]]), flush=True)

    results = {files: measure(files, 5, 30, options.rounds) for files in options.inputs}
    print(table(["Inputs", "Full link", "One-line edit", "Nothing changed", "`stat` alone", "The edit against that"], [
        [f"{files:,}", format_time(result.full), format_time(result.patch), format_time(result.unchanged),
         format_time(result.stat), f"{result.patch / result.stat:.2f}×"] for files, result in results.items()]))


if __name__ == "__main__":
    main()
