"""Real programs to link, built from Debian's packages, each with edits that are compiled in advance."""

import os
import pickle
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import CACHE, Command, output_of
from tests.e2e.driver import linker_arguments
from tests.oracle.machines import AARCH64_TRIPLE, emulator_for

MARKER = "reweld-was-here"
PRINT_AT_START = f'__attribute__((constructor)) static void print_marker() {{ __builtin_puts("{MARKER}"); }}\n'
NEW_FEATURE = f"""
#include <cmath>
#include <iomanip>
#include <set>
#include <sstream>
#include <unordered_map>
__attribute__((constructor)) static void print_statistics() {{
  std::unordered_map<std::string, std::set<float>> samples;
  samples["{MARKER}"].insert(std::erf(std::stof("0.5")));
  std::ostringstream line;
  for (const auto& [name, values] : samples) line << name << std::setw(12) << *values.begin();
  __builtin_puts(line.str().c_str());
}}
"""
COMPILER_SOURCE = """
#include <clang/Frontend/CompilerInstance.h>
#include <clang/FrontendTool/Utils.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/TargetSelect.h>

// Polly is not among the packaged archives, but the code generator refers to it.
llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {LLVM_PLUGIN_API_VERSION, "", "", [](auto&) {}}; }

int main(int count, const char** words) {
  for (auto initialise : {llvm::InitializeAllTargets, llvm::InitializeAllTargetMCs, llvm::InitializeAllAsmPrinters,
                          llvm::InitializeAllAsmParsers})
    initialise();
  clang::CompilerInstance instance;
  instance.createDiagnostics();
  if (!clang::CompilerInvocation::CreateFromArgs(instance.getInvocation(), {words + 1, words + count},
                                                 instance.getDiagnostics()))
    return 2;
  return clang::ExecuteCompilerInvocation(&instance) ? 0 : 1;
}
"""


@dataclass
class Edit:
    title: str
    input: Path
    original: Path
    edited: Path

    def apply(self, edited: bool) -> None:
        shutil.copyfile(self.edited if edited else self.original, self.input)


@dataclass
class Workload:
    name: str
    directory: Path
    driver_command: list[str]  # Without the output.
    run_arguments: list[str]
    expected_text: str
    edits: list[Edit]

    def linker_arguments(self) -> list[str]:
        return linker_arguments(self.driver_command, self.directory)

    def run_command(self, program: Path) -> Command:
        return [*emulator_for(program), program, *self.run_arguments]

    def check(self, program: Path, edited: bool = False) -> None:
        printed = output_of(self.run_command(program), self.directory)
        if self.expected_text not in printed or (MARKER in printed) != edited:
            sys.exit(f"{program} is wrong or stale. It printed:\n{printed[:500]}")


def shell(command: str, directory: Path) -> None:
    subprocess.run(command, shell=True, cwd=directory, check=True, stdout=sys.stderr)


def compile_edit(title: str, source: Path, change: Callable[[str], str], product: Path, rebuild: str) -> Edit:
    """`rebuild` makes `product` from `source`, in the product's directory."""
    edit = Edit(title, product, Path(f"{product}.original"), Path(f"{product}.edited"))
    text = source.read_text()
    if change(text) == text:
        sys.exit(f"{source} does not hold the text that the edit changes")
    shutil.copyfile(product, edit.original)
    try:
        source.write_text(change(text))
        shell(rebuild, product.parent)
        shutil.copyfile(product, edit.edited)
    finally:
        source.write_text(text)
        edit.apply(edited=False)
    return edit


def ahead_of_all_functions(text: str) -> str:
    head, include, rest = text.partition("\n#include")
    first_line, _, rest = rest.partition("\n")
    return f"{head}{include}{first_line}\n{PRINT_AT_START}{rest}"


def aarch64_configure() -> str:
    """The top-level script does not pass CPPFLAGS on to those below it."""
    sysroot = output_of([Path(__file__).parents[1] / "scripts/aarch64-sysroot"]).strip()
    return (f"export CPPFLAGS={shlex.quote(f'-I{sysroot}/usr/include/{AARCH64_TRIPLE}')} && "
            + shlex.join(["../gdb/configure", f"--host={AARCH64_TRIPLE}", "--without-zstd", "--without-xxhash",
                          f"CC={AARCH64_TRIPLE}-gcc", f"CXX={AARCH64_TRIPLE}-g++",
                          f"LDFLAGS=-L{sysroot}/usr/lib/{AARCH64_TRIPLE}"]))


def prepare_gdb(root: Path, built_tree: Path | None, is_aarch64: bool) -> Workload:
    source, build = root / "gdb", root / "build"
    if built_tree and not build.exists():
        output_of(["cp", "-a", built_tree / "gdb", built_tree / "build", root])
    if not (build / "gdb/gdb").exists():
        shell("tar xf /usr/src/gdb.tar.xz && mkdir -p build", root)
        features = "--disable-nls --disable-werror --disable-sim --disable-gdbserver --disable-source-highlight"
        configure = aarch64_configure() if is_aarch64 else "../gdb/configure"
        shell(f"{configure} {features} --without-python --without-guile --without-debuginfod MAKEINFO=true "
              f"CFLAGS='-g -O0' CXXFLAGS='-g -O0' && make -j{os.cpu_count()} MAKEINFO=true all-gdb", build)
    log = output_of(["make", "V=1", "--what-if=gdb.o", "gdb"], build / "gdb")
    command = shlex.split(next(line for line in reversed(log.splitlines()) if " -o gdb " in line)
                          .removeprefix("libtool: link:"))
    del command[command.index("-o"):command.index("-o") + 2]

    def edit_object(title: str, stem: str, change: Callable[[str], str]) -> Edit:
        return compile_edit(title, source / f"gdb/{stem}.c", change, build / f"gdb/{stem}.o", f"make {stem}.o")

    edits = [
        edit_object("one-line edit", "top", lambda text: text.replace('"GNU gdb %s', f'"{MARKER} GNU gdb %s')),
        edit_object("new templates and imports", "valprint", lambda text: text + NEW_FEATURE),
        compile_edit("one member of an archive", source / "gdbsupport/common-utils.cc", ahead_of_all_functions,
                     build / "gdbsupport/libgdbsupport.a", "make libgdbsupport.a"),
        edit_object("much-called functions shift", "utils", ahead_of_all_functions),
    ]
    return Workload("GDB for AArch64" if is_aarch64 else "GDB", build / "gdb", command,
                    ["-nx", "-batch", "-ex", "show version", "-ex", "print 1234*2"], "= 2468", edits)


def prepare_clang(root: Path) -> Workload:
    (root / "compiler.cc").write_text(COMPILER_SOURCE)
    (root / "sample.c").write_text("long scale(long a, long b) { return a * b; }\n")
    rebuild = "g++ -w -g -O0 $(llvm-config --cxxflags) -c compiler.cc"
    shell(rebuild, root)
    libraries = Path(output_of(["llvm-config", "--libdir"]).strip())
    archives = [str(path) for pattern in ("libclang[A-Z]*.a", "libLLVM*.a") for path in sorted(libraries.glob(pattern))
                if "Tidy" not in path.name and "Daemon" not in path.name]
    command = ["g++", "compiler.o", "-Wl,--start-group", *archives, "-Wl,--end-group",
               "-lz", "-ltinfo", "-lz3", "-lxml2"]
    edit = compile_edit("a large object changes", root / "compiler.cc", ahead_of_all_functions, root / "compiler.o",
                        rebuild)
    return Workload("clang", root, command, ["-O2", "-S", "sample.c", "-o", "-"], "imulq", [edit])


def load(name: str, built_gdb_tree: Path | None = None) -> Workload:
    """Prepares the workload on first use."""
    root = CACHE / name
    record = root / "workload.pickle"
    if not record.exists():
        root.mkdir(parents=True, exist_ok=True)
        made = prepare_clang(root) if name == "clang" else prepare_gdb(root, built_gdb_tree, name == "gdb-aarch64")
        record.write_bytes(pickle.dumps(made))
    workload: Workload = pickle.loads(record.read_bytes())
    for edit in workload.edits:
        edit.apply(edited=False)  # An interrupted run may have left one in place.
    return workload
