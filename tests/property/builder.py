"""Turns a generated program into input files and a linker command, redoing only what an edit touched."""

import hashlib
import subprocess
from pathlib import Path

from tests.e2e.driver import linker_arguments
from tests.property.edits import Program
from tests.property.sources import HEADERS, Dependency, Source, main_source
from tests.property.toolchain import Toolchain

MAIN_OBJECT = "main.o"
GAP = '__asm__(".section .text.gap, \\"axR\\"; .space 129 << 20; .text");'
LAUNCHER = """
void *dlopen(const char *, int), *dlsym(void *, const char *);
int main(int count, char **words) { return ((int (*)(void))dlsym(dlopen(words[1], 0x101), "run"))(); }
"""


class Builder:
    def __init__(self, directory: Path, toolchain: Toolchain, thin_archive: bool = False) -> None:
        self.directory, self.toolchain, self.thin_archive = directory, toolchain, thin_archive
        self.installed: dict[str, str] = {}
        self.archived: list[tuple[str, str]] = []
        for name in ("cache", "out", "gnu"):
            (directory / name).mkdir()
        for name, text in HEADERS.items():
            (directory / "cache" / name).write_text(text)
        self.install(MAIN_OBJECT, self.compile("main", main_source(toolchain), toolchain.has_cxx))
        libraries = ["-L.", "-Wl,--as-needed", "-lmembers", "-ldep", "-lm"]
        if toolchain.exports_all:
            libraries.append("-Wl,--version-script=exports.map")
        self.template = linker_arguments([*toolchain.link_command(), MAIN_OBJECT, *libraries], directory)
        # Loading gcc's LTO plugin would be a large part of GNU ld's time.
        self.template = [word for word in self.template if "plugin" not in word]
        if "-o" in self.template:
            del self.template[self.template.index("-o"):self.template.index("-o") + 2]
        if toolchain.kind == "shared":
            (directory / "launcher.c").write_text(LAUNCHER)
            self.run(*toolchain.driver(False, "gcc"), "-fuse-ld=bfd", "launcher.c", "-o", "launcher")
        self.gap = [self.compile("gap", GAP, False)] if toolchain.has_gap else []

    def run(self, *command: str) -> None:
        subprocess.run(command, cwd=self.directory, check=True)

    def compile(self, name: str, text: str, cxx: bool, *flags: str) -> str:
        stem = f"cache/{name}-{hashlib.sha1(text.encode()).hexdigest()[:10]}"
        if not (self.directory / f"{stem}.o").exists():
            source = f"{stem}.{'cc' if cxx else 'c'}"
            (self.directory / source).write_text(text)
            self.run(*self.toolchain.compile_command(cxx), *flags, source, "-o", f"{stem}.o")
        return f"{stem}.o"

    def install(self, name: str, cached: str) -> None:
        if self.installed.get(name) != cached:
            (self.directory / name).write_bytes((self.directory / cached).read_bytes())
            self.installed[name] = cached

    def install_source(self, source: Source, program: Program) -> str:
        name = f"{source.name}.{program.renames.get(source.name, 0)}.o"
        self.install(name, self.compile(source.name, source.text(), source.is_cxx))
        return name

    def install_archive(self, program: Program) -> None:
        names = [self.install_source(member, program) for member in program.members]
        members = [(name, self.installed[name]) for name in names]
        if members != self.archived:
            (self.directory / "libmembers.a").unlink(missing_ok=True)
            self.run("ar", "qcsT" if self.thin_archive else "qcs", "libmembers.a", *names)
            self.archived = members

    def install_dependency(self, dependency: Dependency) -> None:
        is_static = self.toolchain.is_static
        compiled = self.compile("dep", dependency.text(is_static), False, "-fPIC")
        library = f"{compiled}.{dependency.version}.{'a' if is_static else 'so'}"
        if not (self.directory / library).exists():
            if is_static:
                self.run("ar", "qcs", library, compiled)
            else:
                version = f"DEP_{dependency.version}" if dependency.version else ""
                (self.directory / "dep.map").write_text(f"{version} {{ global: *; }};")
                self.run(*self.toolchain.driver(False, "gcc"), "-fuse-ld=bfd", "-shared", compiled, "-o", library,
                         "-Wl,-soname,libdep.so,--version-script=dep.map")
        self.install("libdep.a" if is_static else "libdep.so", library)

    def build(self, program: Program) -> list[str]:
        """Returns the linker's arguments, without the output."""
        objects = [self.install_source(source, program) for source in program.objects]
        self.install_archive(program)
        self.install_dependency(program.dependency)
        (self.directory / "exports.map").write_text(program.exports)
        objects[len(objects) // 2:len(objects) // 2] = self.gap
        at = self.template.index(MAIN_OBJECT)
        return [*self.template[:at], *objects, *self.template[at:]]
