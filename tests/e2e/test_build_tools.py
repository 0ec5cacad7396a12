"""Real build tools, each with an executable, a static library and a shared library, through a day's routine."""

import os
from dataclasses import dataclass

import pytest

from workspace import needs

C_SOURCES = {
    "main.c": """
        #include <stdio.h>
        int from_static(void), from_shared(void), added(void) __attribute__((weak));
        int main(void) { printf("%d %d %d %d\\n", 100, from_static(), from_shared(), added ? added() : 0); }""",
    "static.c": "int from_static(void) { return 200; }",
    "shared.c": "int from_shared(void) { return 300; }",
}


@dataclass
class Tool:
    description: str  # The file that lists the sources.
    text: str
    configure: str
    build: str
    program: str


MAKE = Tool("Makefile", """
VPATH = ..
CFLAGS = -g -fPIC
app: $(patsubst %.c,%.o,main.c) libstatic.a libshared.so
\t$(CC) $(LDFLAGS) $(filter %.o,$^) -L. -lstatic -lshared -Wl,-rpath,'$$ORIGIN' -o $@
libstatic.a: static.o
\t$(AR) rcs $@ $^
libshared.so: shared.o
\t$(CC) $(LDFLAGS) -shared $^ -o $@""", "mkdir build", "make -C build -f ../Makefile", "build/app")

CMAKE_LISTS = """
    cmake_minimum_required(VERSION 3.16)
    project(app C)
    include(CheckFunctionExists)
    check_function_exists(puts HAVE_PUTS)
    add_library(static STATIC static.c)
    add_library(shared SHARED shared.c)
    set_target_properties(shared PROPERTIES VERSION 1.2.3 SOVERSION 1)
    add_executable(app main.c)
    target_link_libraries(app static shared)"""
CMAKE = "cmake -B build -DCMAKE_BUILD_TYPE=Debug"
CMAKE_NINJA = Tool("CMakeLists.txt", CMAKE_LISTS, f"{CMAKE} -G Ninja", "ninja -C build", "build/app")
CMAKE_MAKE = Tool("CMakeLists.txt", CMAKE_LISTS, f"{CMAKE} -G 'Unix Makefiles'", "make -C build", "build/app")

MESON = Tool("meson.build", """
    project('app', 'c')
    assert(meson.get_compiler('c').has_function('puts'))
    libraries = [static_library('static', 'static.c'), shared_library('shared', 'shared.c', version: '1.2.3')]
    executable('app', 'main.c'.split(), link_with: libraries)""", "meson setup build", "ninja -C build", "build/app")

AUTOTOOLS = Tool("Makefile.am", """
    bin_PROGRAMS = app
    noinst_LIBRARIES = libstatic.a
    lib_LTLIBRARIES = libshared.la
    libstatic_a_SOURCES = static.c
    libshared_la_SOURCES = shared.c
    libshared_la_LDFLAGS = -export-symbols-regex '^from_'
    app_SOURCES = main.c
    app_LDADD = libstatic.a libshared.la""", "sh -c 'mkdir build && cd build && ../configure --disable-static'",
                 "make -C build", "build/app")


class Project:
    """A git repository in project/ that ignores nothing of reweld's."""

    def __init__(self, ws, files, launcher="../bin/reweld run --"):
        self.ws, self.root, self.launcher = ws, ws / "project", launcher
        for variable in ("CC", "CFLAGS", "LDFLAGS", "MAKEFLAGS", "RUSTFLAGS", "CARGO_TARGET_DIR"):
            ws.env.pop(variable, None)
        for name, text in files.items():
            self.write(name, text)
        self.output_of("git init -q")

    def write(self, name, text):
        self.ws.write(f"project/{name}", text)

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def output_of(self, command):
        return self.ws.output_of(f"cd project && {command}")

    def build(self, command):
        """Returns the reports of the links that the command made."""
        before = len(self.ws.reports())
        self.output_of(f"{self.launcher} {command}")
        return self.ws.reports()[before:]

    def rebuild(self, command, program, prints):
        reports = self.build(command)
        assert {"patched"} <= {report["mode"] for report in reports} <= {"patched", "unchanged"}, reports
        assert self.output_of(program).split() == prints.split()
        assert self.build(command) == []

    def state_directories(self):
        return list(self.root.rglob(".reweld"))

    def check_git_sees_no_state(self):
        assert self.state_directories()
        assert ".reweld" not in self.output_of("git status --porcelain --untracked-files=all")


def go_through_the_routine(project, tool):
    probes = project.build(tool.configure)
    assert all(probe["mode"] == "one-shot" for probe in probes) and bool(probes) == (tool is not MAKE)
    assert project.state_directories() == []

    assert [report["mode"] for report in project.build(tool.build)] == ["full", "full"]
    assert project.output_of(tool.program) == "100 200 300 0\n"

    project.replace("main.c", "100", "101")
    project.rebuild(tool.build, tool.program, "101 200 300 0")
    project.replace("static.c", "return 200", "volatile int more = 1; return 200 + more")
    project.replace("shared.c", "return 300", "volatile int more = 1; return 300 + more")
    project.rebuild(tool.build, tool.program, "101 201 301 0")

    project.write("added.c", "int added(void) { return 400; }")
    project.replace(tool.description, "main.c", "main.c added.c")
    if tool is MAKE:
        os.utime(project.root / "main.c")  # make does not notice a changed Makefile.
    project.rebuild(tool.build, tool.program, "101 201 301 400")

    project.check_git_sees_no_state()
    for state in project.state_directories():
        for output in state.glob("*/command"):
            project.ws.run(f"bin/reweld verify {state.parent / output.parent.name}")


@pytest.mark.parametrize("tool", [
    pytest.param(MAKE, id="make", marks=needs("make", "git")),
    pytest.param(CMAKE_NINJA, id="cmake-ninja", marks=needs("cmake", "ninja", "git")),
    pytest.param(CMAKE_MAKE, id="cmake-make", marks=needs("cmake", "make", "git")),
    pytest.param(MESON, id="meson", marks=needs("meson", "git")),
])
def test_under_reweld_run(ws, tool):
    go_through_the_routine(Project(ws, {**C_SOURCES, tool.description: tool.text}), tool)


@needs("make", "git")
def test_with_the_b_directory_in_ldflags(ws):
    launcher = f"LDFLAGS=-B{ws.reweld.resolve().parent / 'libexec/reweld'}"
    go_through_the_routine(Project(ws, {**C_SOURCES, MAKE.description: MAKE.text}, launcher), MAKE)


@needs("autoreconf", "libtoolize", "make", "git")
def test_autotools_with_libtool(ws):
    project = Project(ws, {**C_SOURCES, AUTOTOOLS.description: AUTOTOOLS.text, "configure.ac": """
        AC_INIT([app], [1])
        AM_INIT_AUTOMAKE([foreign])
        AC_PROG_CC
        LT_INIT
        AC_OUTPUT([Makefile])"""})
    project.replace("shared.c", "int from_shared", "int not_exported;\nint from_shared")
    project.output_of("autoreconf --install")
    go_through_the_routine(project, AUTOTOOLS)
    exported = ws.symbols("project/build/.libs/libshared.so", "-D")
    assert "from_shared" in exported and "not_exported" not in exported


def crate(name, extra=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{extra}'


@needs("cargo", "git")
def test_cargo(ws):
    project = Project(ws, {
        ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "configured"]',
        "Cargo.toml": crate("app", '[dependencies]\nfixed = { path = "fixed" }\n[workspace]\nmembers = ["shared"]'),
        "fixed/Cargo.toml": crate("fixed"),
        "fixed/src/lib.rs": "pub fn number() -> i32 { 200 }",
        "shared/Cargo.toml": crate("shared", '[lib]\ncrate-type = ["cdylib"]'),
        "shared/src/lib.rs": '#[no_mangle] pub extern "C" fn number() -> i32 { 300 }',
        "src/main.rs": 'fn main() { println!("{} {} {}", cfg!(configured), 100, fixed::number()); }',
    })
    ws.write("load.c", "int number(void); int main(void) { __builtin_printf(\"%d\\n\", number()); }")
    build = "cargo build --offline --workspace"
    programs = "target/debug/app && LD_LIBRARY_PATH=target/debug ../load"

    assert [report["mode"] for report in project.build(build)] == ["full", "full"]
    ws.run("gcc load.c -Lproject/target/debug -lshared -o load")
    assert project.output_of(programs).split() == ["true", "100", "200", "300"]
    assert "Compiling" not in project.output_of(f"{build} 2>&1"), "leaving `reweld run` out must not rebuild"

    project.replace("src/main.rs", "100", "101")
    project.rebuild(build, programs, "true 101 200 300")
    project.replace("fixed/src/lib.rs", "200", "201")
    project.replace("shared/src/lib.rs", "300", "301")
    project.rebuild(build, programs, "true 101 201 301")
    project.write("src/added.rs", "pub fn number() -> i32 { 400 }")
    project.replace("src/main.rs", "fn main() {", 'mod added;\nfn main() { println!("{}", added::number());')
    project.rebuild(build, programs, "400 true 101 201 301")
    project.check_git_sees_no_state()
