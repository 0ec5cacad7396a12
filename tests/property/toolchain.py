"""How one generated program is compiled and linked."""

import random
from dataclasses import dataclass, replace

from tests.oracle.machines import AARCH64_TRIPLE, I386_KERNEL_HEADERS

OUTPUT_KINDS = {
    "pie": (["-fPIE"], ["-pie"]),
    "no-pie": (["-fno-pie"], ["-no-pie"]),
    "static": (["-fno-pie"], ["-static"]),
    "static-pie": (["-fPIE"], ["-static-pie"]),
    "shared": (["-fPIC"], ["-shared", "-Wl,-z,defs"]),
}
DEBUG_FLAGS = ["-g0", "-g", "-g3", "-gdwarf-4"]
OPTIONAL_LINK_FLAGS = ["-rdynamic", "-Wl,-z,now", "-Wl,--hash-style=both", "-Wl,-z,pack-relative-relocs"]
OPTIONAL_AARCH64_FLAGS = {"gcc": ["-mbranch-protection=standard", "-mtls-dialect=trad", "-fpic"],
                          "clang": ["-mbranch-protection=standard"]}


@dataclass(frozen=True)
class Toolchain:
    kind: str = "pie"
    compiler: str = "gcc"
    machine: str = "-m64"  # Or "-m32" or "aarch64".
    optimisation: str = "-O0"
    debug: str = "-g"
    has_cxx: bool = True
    collects: bool = False
    extra_compile_flags: tuple[str, ...] = ()
    extra_link_flags: tuple[str, ...] = ()
    has_gap: bool = False  # Half of the objects lie beyond a call's reach from the others.

    @staticmethod
    def for_seed(seed: int) -> "Toolchain":
        """Any ten consecutive seeds cover every output kind on both machines, and any eighty do so for each
        compiler and optimisation level, with and without --gc-sections."""
        dice = random.Random(f"toolchain {seed}")
        kind = list(OUTPUT_KINDS)[seed % len(OUTPUT_KINDS)]
        variant = (seed // 10 + seed % 10 * 3 // 2) % 8
        # Only GNU as writes .sframe, and not for i386. Every other seed that can have it does.
        traces = ["-Wa,--gsframe"] if variant % 2 == 0 and seed % 4 == 0 else []
        indexes = ["-Wl,--gdb-index"] if seed % 3 == 0 else []
        return Toolchain(
            kind=kind, compiler=["gcc", "clang"][variant % 2], machine=["-m64", "-m32"][seed % 2],
            optimisation=["-O0", "-O2"][variant // 2 % 2], collects=variant >= 4, debug=dice.choice(DEBUG_FLAGS),
            has_cxx=dice.random() < 0.5,
            extra_compile_flags=(*traces, *(flag for flag in ["-fno-plt", "-fPIC"] if dice.random() < 0.2)),
            extra_link_flags=(*indexes, *(flag for flag in OPTIONAL_LINK_FLAGS
                                          if dice.random() < 0.15 and not kind.startswith("static"))))

    def for_aarch64(self, seed: int, has_gap: bool) -> "Toolchain":
        dice = random.Random(f"aarch64 {seed}")
        flags = [flag for flag in OPTIONAL_AARCH64_FLAGS[self.compiler] if dice.random() < 0.25]
        # GNU ld 2.40 cannot pack relocations for this machine.
        link_flags = tuple(flag for flag in self.extra_link_flags if "pack-relative" not in flag)
        return replace(self, machine="aarch64", extra_compile_flags=(*self.extra_compile_flags, *flags),
                       extra_link_flags=(*link_flags, "-Wl,--fix-cortex-a53-843419"), has_gap=has_gap)

    def tool(self, name: str) -> str:
        """A program of gcc or binutils."""
        return f"{AARCH64_TRIPLE}-{name}" if self.machine == "aarch64" else name

    @property
    def is_static(self) -> bool:
        return self.kind.startswith("static")

    @property
    def exports_all(self) -> bool:
        return self.kind == "shared" or "-rdynamic" in self.extra_link_flags

    def driver(self, cxx: bool, compiler: str | None = None) -> list[str]:
        compiler = compiler or self.compiler
        name = {"gcc": "g++", "clang": "clang++"}[compiler] if cxx else compiler
        if self.machine != "aarch64":
            return [name, self.machine]
        return [self.tool(name)] if compiler == "gcc" else [name, f"--target={AARCH64_TRIPLE}"]

    def compile_command(self, cxx: bool) -> list[str]:
        sections = ["-ffunction-sections", "-fdata-sections"] if self.collects else []
        headers = [I386_KERNEL_HEADERS] if self.machine == "-m32" else []
        return [*self.driver(cxx), *headers, "-c", "-w", "-pipe", "-fno-builtin", self.optimisation, self.debug,
                *sections,
                *OUTPUT_KINDS[self.kind][0], *self.extra_compile_flags]

    def link_command(self) -> list[str]:
        collection = ["-Wl,--gc-sections"] if self.collects else []
        return [*self.driver(self.has_cxx), *OUTPUT_KINDS[self.kind][1], *collection, *self.extra_link_flags]

    def __str__(self) -> str:
        link_flags = self.link_command()[len(self.driver(False)):]
        return f"{' '.join(self.compile_command(self.has_cxx))}; {' '.join(link_flags)}"
