"""How one generated program is compiled and linked."""

import random
from dataclasses import dataclass

from tests.oracle.machines import I386_KERNEL_HEADERS

OUTPUT_KINDS = {
    "pie": (["-fPIE"], ["-pie"]),
    "no-pie": (["-fno-pie"], ["-no-pie"]),
    "static": (["-fno-pie"], ["-static"]),
    "static-pie": (["-fPIE"], ["-static-pie"]),
    "shared": (["-fPIC"], ["-shared", "-Wl,-z,defs"]),
}
DEBUG_FLAGS = ["-g0", "-g", "-g3", "-gdwarf-4"]
OPTIONAL_LINK_FLAGS = ["-rdynamic", "-Wl,-z,now", "-Wl,--hash-style=both", "-Wl,-z,pack-relative-relocs"]


@dataclass(frozen=True)
class Toolchain:
    kind: str = "pie"
    compiler: str = "gcc"
    machine: str = "-m64"
    optimisation: str = "-O0"
    debug: str = "-g"
    has_cxx: bool = True
    collects: bool = False
    extra_compile_flags: tuple[str, ...] = ()
    extra_link_flags: tuple[str, ...] = ()

    @staticmethod
    def for_seed(seed: int) -> "Toolchain":
        """Any ten consecutive seeds cover every output kind on both machines, and any eighty do so for each
        compiler and optimisation level, with and without --gc-sections."""
        dice = random.Random(f"toolchain {seed}")
        kind = list(OUTPUT_KINDS)[seed % len(OUTPUT_KINDS)]
        variant = (seed // 10 + seed % 10 * 3 // 2) % 8
        return Toolchain(
            kind=kind, compiler=["gcc", "clang"][variant % 2], machine=["-m64", "-m32"][seed % 2],
            optimisation=["-O0", "-O2"][variant // 2 % 2], collects=variant >= 4, debug=dice.choice(DEBUG_FLAGS),
            has_cxx=dice.random() < 0.5,
            extra_compile_flags=tuple(flag for flag in ["-fno-plt", "-fPIC"] if dice.random() < 0.2),
            extra_link_flags=tuple(flag for flag in OPTIONAL_LINK_FLAGS
                                   if dice.random() < 0.15 and not kind.startswith("static")))

    @property
    def is_static(self) -> bool:
        return self.kind.startswith("static")

    @property
    def exports_all(self) -> bool:
        return self.kind == "shared" or "-rdynamic" in self.extra_link_flags

    def driver(self, cxx: bool) -> list[str]:
        return [{"gcc": "g++", "clang": "clang++"}[self.compiler] if cxx else self.compiler, self.machine]

    def compile_command(self, cxx: bool) -> list[str]:
        sections = ["-ffunction-sections", "-fdata-sections"] if self.collects else []
        headers = [I386_KERNEL_HEADERS] if self.machine == "-m32" else []
        return [*self.driver(cxx), *headers, "-c", "-w", "-pipe", "-fno-builtin", self.optimisation, self.debug, *sections,
                *OUTPUT_KINDS[self.kind][0], *self.extra_compile_flags]

    def link_command(self) -> list[str]:
        collection = ["-Wl,--gc-sections"] if self.collects else []
        return [*self.driver(self.has_cxx), *OUTPUT_KINDS[self.kind][1], *collection, *self.extra_link_flags]

    def __str__(self) -> str:
        return f"{' '.join(self.compile_command(self.has_cxx))}; {' '.join(self.link_command()[2:])}"
