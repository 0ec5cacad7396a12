"""Links each dimension of an input at one and ten times its size. A ratio far above ten shows superlinear work."""

import argparse
import os
import resource
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.measure import CACHE, REWELD, empty_directory, format_time, milliseconds, output_of, table, take_reports

LARGEST_RATIO = 20
# Below this a ratio is mostly noise.
NEGLIGIBLE_MILLISECONDS = 60


class Trial:
    """A directory in which a dimension writes `count` of something, and links. The last link is the one that counts."""

    def __init__(self, directory: Path, count: int) -> None:
        self.directory, self.numbers = directory, range(count)
        self.milliseconds, self.mode = 0.0, ""
        self.assemble("start.o", ".globl _start; _start: ret")

    def lines(self, pattern: str) -> str:
        """One for each number. N stands for it, and M for the next."""
        return "".join(pattern.replace("N", f"{n:05}").replace("M", f"{n + 1:05}") + "\n" for n in self.numbers)

    def write(self, name: str, text: str) -> str:
        (self.directory / name).write_text(text)
        return name

    def assemble(self, name: str, text: str) -> str:
        output_of(["as", "--noexecstack", self.write("source.s", text + "\n"), "-o", name], self.directory)
        return name

    def objects(self, text: str) -> list[str]:
        """One for each number, stamped from a template in which that is called AAAAA and the next BBBBB."""
        template = (self.directory / self.assemble("template.o", text)).read_bytes()
        for n in self.numbers:
            stamped = template.replace(b"AAAAA", b"%05d" % n).replace(b"BBBBB", b"%05d" % (n + 1))
            (self.directory / f"{n}.o").write_bytes(stamped)
        return [f"{n}.o" for n in self.numbers]

    def link(self, *words: str | Iterable[str]) -> None:
        arguments = [item for word in words for item in ([word] if isinstance(word, str) else word)]
        self.write("arguments", "\n".join(["start.o", *arguments, "-o", "app"]))
        report = self.directory / "report.jsonl"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        milliseconds([REWELD, "@arguments"], self.directory, REWELD_REPORT=str(report))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.milliseconds = (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000
        self.mode = take_reports(report)[-1]["mode"]

    def link_each(self, pattern: str, *words: str) -> None:
        self.link(self.assemble("all.o", self.lines(pattern)), words)

    def patch_each(self, before: str, after: str) -> None:
        # What stays gives the sections reserves that the edit fits in.
        self.assemble("ballast.o", ".text; .skip 8000000; .data; .skip 8000000")
        for pattern in (before, after):
            self.link_each(pattern, "ballast.o")

    def link_with_versions(self, script: str) -> None:
        self.link_each(FUNCTION, "-shared", "--version-script", self.write("versions", script))


FUNCTION = ".globl fN_x; fN_x: ret"
CHAIN = ".globl fAAAAA; .weak fBBBBB; fAAAAA: call fBBBBB; ret"


def archive_members(trial: Trial) -> None:
    members = trial.objects(CHAIN.replace(".weak", ".globl"))
    output_of(["ar", "qcS", "all.a", "@" + trial.write("members", " ".join(reversed(members)))], trial.directory)
    trial.link("-uf00000", "all.a", f"--defsym=f{len(members):05}=0")


def libraries_in_directories(trial: Trial) -> None:
    for n in trial.numbers:
        (trial.directory / f"d{n:05}").mkdir()
        trial.write(f"d{n:05}/lib{n:05}.a", "!<arch>\n")
    trial.link(trial.lines("-LdN -lN").split())


def changed_objects(trial: Trial) -> None:
    for size in (16, 32):
        trial.link(trial.objects(f'{CHAIN}; .section .debug_ranges; .fill {size}, 1, 1; .skip 16'))


def removed_objects(trial: Trial) -> None:
    objects = trial.objects(f'{CHAIN}; .section .init_array, "aw"; .quad fAAAAA')
    trial.link(objects)
    trial.link(objects[::2])


# The smaller count, and what to do.
DIMENSIONS: dict[str, tuple[int, Callable[[Trial], None]]] = {
    "objects": (1000, lambda t: t.link(t.objects(CHAIN))),
    "archive members that load each other": (1000, archive_members),
    "a chain under --gc-sections": (1000, lambda t: t.link("--gc-sections", "-uf00000", t.objects(CHAIN))),
    "-L times -l": (150, libraries_in_directories),
    "symbols": (9000, lambda t: t.link_each(FUNCTION)),
    "exports": (9000, lambda t: t.link_each(FUNCTION, "-shared")),
    "imports": (9000, lambda t: t.link_each("call fN@PLT", "-shared")),
    "input sections": (6000, lambda t: t.link_each('.section .text.N, "ax"; ret')),
    "named sections": (1000, lambda t: t.link_each('.section sN, "a"; .byte 1')),
    "groups": (3000, lambda t: t.link_each('.section .text.N, "axG", @progbits, gN, comdat; ret')),
    "sections under -r": (3000, lambda t: t.link_each('.section .text.N, "ax"; call fM', "-r")),
    "emitted relocations": (9000, lambda t: t.link_each("call _start@PLT", "-q")),
    "--wrap": (2000, lambda t: t.link_each("call fN@PLT", "-shared", *t.lines("--wrap=fN").split())),
    "--defsym": (2000, lambda t: t.link(t.lines("--defsym=aN=_start").split())),
    "PROVIDE": (4000, lambda t: t.link(t.write("script", t.lines("PROVIDE(romN = 1);")))),
    "output sections of a script": (1000, lambda t: t.link_each(
        '.section .sN, "a"; .byte 1', "-T", t.write("script", f"SECTIONS {{ {t.lines('.oN : { *(.sN) }')} }}"))),
    "globs with a prefix": (2000, lambda t: t.link_with_versions(f"{{ {t.lines('fN_*;')} }};")),
    "globs with a suffix": (2000, lambda t: t.link_with_versions(f"{{ {t.lines('*N_x;')} }};")),
    "version nodes": (2000, lambda t: t.link_with_versions(t.lines("VN { fN_x; };"))),
    "patch: new functions": (4000, lambda t: t.patch_each("", '.section .text.N, "ax"; .p2align 4; ret')),
    "patch: renamed symbols": (4000, lambda t: t.patch_each(FUNCTION, FUNCTION.replace("f", "other"))),
    "patch: thread-local sections": (2000, lambda t: t.patch_each(
        *(f'.section .tbss.N, "awT", @nobits; .p2align 3; .skip {size}' for size in (1, 9)))),
    "patch: changed objects": (1000, changed_objects),
    "patch: removed objects": (1000, removed_objects),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.sweep", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of a dimension's name")
    rows, superlinear = [], []
    only = parser.parse_args().only
    for name, (count, run) in DIMENSIONS.items():
        if only not in name:
            continue
        times = []
        for size in (count, 10 * count):
            trial = Trial(empty_directory(CACHE / f"sweep-{os.getpid()}"), size)
            run(trial)
            times.append(trial.milliseconds)
        empty_directory(trial.directory).rmdir()
        rows.append([name, f"{count:,}", trial.mode, *map(format_time, times), f"{times[1] / times[0]:.1f}"])
        if times[1] > max(LARGEST_RATIO * times[0], NEGLIGIBLE_MILLISECONDS):
            superlinear.append(name)
    print(table(["Dimension", "Count", "Link", "Processor time", "At ten times", "Ratio"], rows))
    if superlinear:
        sys.exit(f"superlinear: {', '.join(superlinear)}")


if __name__ == "__main__":
    main()
