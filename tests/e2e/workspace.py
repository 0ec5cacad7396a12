"""A scratch directory in which a test compiles, links and runs programs.

Every link is made twice: by reweld into out/, and by GNU ld into gnu/. In link arguments `{out}` names whichever
of the two is being written. The oracle (tests/oracle) compares the structure of the outputs.
Commands are shell lines, run in the workspace.

    def test_edit_is_patched(ws):
        ws.compile("main.c", PRINT_ANSWER)
        ws.compile("answer.c", "int answer(void) { return 1; }")
        ws.link("main.o answer.o", mode="full", prints="1")
        ws.compile("answer.c", "int answer(void) { return 2; }")
        ws.relink(prints="2")
"""

import json
import os
import shlex
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from driver import linker_arguments, linker_invocation
from tests.oracle.compare import LinkCommand, recorded_links
from tests.oracle.machines import AARCH64_TRIPLE, I386_KERNEL_HEADERS, emulator_for

PRINT_ANSWER = 'int printf(const char *, ...), answer(void); int main(void) { printf("%d\\n", answer()); }'

# For each kind of executable: the flag to compile with and the flag to link with.
EXECUTABLE_KINDS = {
    "pie": ("-fPIE", "-pie"),
    "no-pie": ("-fno-pie", "-no-pie"),
    "static": ("-fno-pie", "-static"),
    "static-pie": ("-fPIE", "-static-pie"),
}

AARCH64_TOOLS = ("gcc", "g++", "gcc-ar", "nm", "objdump", "objcopy", "strip")

# Only there to end a hung test, so far above what a loaded machine needs.
COMMAND_TIMEOUT_SECONDS = 600


def needs(*programs):
    """Marks a test to be skipped, visibly, where one of the programs is not installed."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


NEEDS_AARCH64 = needs(f"{AARCH64_TRIPLE}-g++", "qemu-aarch64")


def additions(count):
    """A C expression worth `count`, whose machine code grows with `count` at any optimisation level."""
    return "({ volatile int total = 0; " + "total += 1; " * count + "total; })"


@dataclass
class Link:
    report: dict  # The line that reweld wrote to $REWELD_REPORT.
    stdout: str
    stderr: str


class Workspace:
    def __init__(self, root, reweld, behaviour_only=False):
        self.root = root
        self.reweld = reweld
        self.behaviour_only = behaviour_only
        self.cc, self.cxx, self.cflags = "gcc", "g++", "-g"
        self.driver = None  # Unless set, the C++ compiler once a C++ file was compiled, else the C compiler.
        self._has_cxx = False
        self._last_arguments = {}
        self._compared = set()
        self._report_file = root / "report.jsonl"
        for directory in ("bin", "out", "gnu"):
            (root / directory).mkdir()
        for name in ("ld", "reweld"):
            (root / "bin" / name).symlink_to(reweld)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("REWELD_")}
        self.env.update(REWELD_REPORT=str(self._report_file), LC_ALL="C", DEBUGINFOD_URLS="")

    def __truediv__(self, name):
        return self.root / name

    def switch_to_aarch64(self):
        """From here on, the plain names of compilers and binutils mean those for AArch64."""
        commands = {name: f"{AARCH64_TRIPLE}-{name}" for name in AARCH64_TOOLS}
        commands |= {name: f"{shutil.which(name)} --target={AARCH64_TRIPLE}" for name in ("clang", "clang++")}
        for name, command in commands.items():
            self.write(f"cross/{name}", f'#!/bin/sh\nexec {command} "$@"')
            (self / "cross" / name).chmod(0o755)
        self.env["PATH"] = f"{self / 'cross'}:{self.env['PATH']}"

    # Commands and files

    def run(self, command, status=0):
        """Runs a shell line, in which reweld is bin/reweld. `status` is the exit code demanded, or None for any."""
        done = subprocess.run(command, shell=True, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, errors="replace", timeout=COMMAND_TIMEOUT_SECONDS)
        assert status in (None, done.returncode), f"`{command}` exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def output_of(self, command):
        return self.run(command).stdout

    def write(self, name, content):
        """Writes bytes as they are, and text without its common indentation."""
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else (textwrap.dedent(content) + "\n").encode())

    def compile(self, name, source, flags=""):
        """Writes a .c, .cc or .s file, compiles it to the .o beside it, and returns the object's name."""
        self.write(name, source)
        is_cxx = name.endswith(".cc")
        self._has_cxx |= is_cxx
        object_name = str(Path(name).with_suffix(".o"))
        files = shlex.join(["-c", name, "-o", object_name])
        command = f"{self.cxx if is_cxx else self.cc} -w {self.cflags} {flags} {files}"
        self.run(f"{command} {I386_KERNEL_HEADERS}" if "-m32" in command.split() else command)
        return object_name

    def set_answer(self, expression, declarations="", flags=""):
        """Compiles answer.o, whose function returns the value that PRINT_ANSWER prints."""
        self.compile("answer.c", f"{declarations}\nint answer(void) {{ return {expression}; }}", flags)

    def archive(self, name, members, thin=False):
        """Creates the archive anew, as CMake and automake do."""
        self.run(f"rm -f {name} && ar qcs{'T' if thin else ''} {name} {members}")

    # Linking

    def link_command(self, arguments, output="app", directory="out"):
        """The driver's command line: with reweld, or with GNU ld if `directory` is "gnu"."""
        driver = self.driver or (self.cxx if self._has_cxx else self.cc)
        linker = "-fuse-ld=bfd" if directory == "gnu" else "-Bbin"
        return f"{driver} {linker} {arguments.replace('{out}', directory)} -o {shlex.quote(f'{directory}/{output}')}"

    def direct_command(self, arguments, output="app"):
        """The same link as a list of words that runs reweld itself, with no driver in between."""
        driver = ["env", f"PATH={self.env['PATH']}", *shlex.split(self.link_command(arguments, output))]
        return ["bin/ld", *linker_arguments(driver, self.root)]

    def link(self, arguments, output="app", mode=None, prints=None, reference=True, compare=True):
        """Links with both linkers, and verifies reweld's output unless it is one-shot.

        mode       what the report must say, if given
        prints     what both programs must print, if given; any run of white space counts as one space
        reference  False leaves GNU ld's program out; the oracle still compares with it if it links
        compare    False leaves the oracle out, for what GNU ld gets wrong or does not know, or for huge inputs
        """
        self._last_arguments[output] = arguments
        if reference:
            self.run(self.link_command(arguments, output, "gnu"))
        self._report_file.unlink(missing_ok=True)
        done = self.run(self.link_command(arguments, output))
        report = {} if self.behaviour_only else self.check_mode(mode) if compare else self.check_last_link(output, mode)
        if report and compare:
            self.compare_with_gnu_ld(arguments, output, report["mode"])
        self._compared.add(self._identity_of(self / "out" / output))
        if prints is not None:
            self.check_prints(prints, output, reference)
        return Link(report, done.stdout, done.stderr)

    def relink(self, output="app", mode="patched", prints=None, reference=True):
        """Repeats the last link of `output`."""
        return self.link(self._last_arguments[output], output, mode, prints, reference)

    def link_error(self, arguments=None, output="app", reference=True):
        """Returns reweld's message for a link that both linkers must refuse; by default the last one again."""
        arguments = arguments or self._last_arguments[output]
        if reference:
            accepted = self.run(self.link_command(arguments, output, "gnu"), status=None).returncode == 0
            assert not accepted, "GNU ld accepts this link"
        message = self.run(self.link_command(arguments, output), status=1).stderr
        assert "terminated with signal" not in message and "due to signal" not in message, message
        return message

    # Looking at the result

    def reports(self):
        """The reports written since the start of the last call of link()."""
        lines = self._report_file.read_bytes().splitlines() if self._report_file.exists() else []
        return [json.loads(line) for line in lines]

    def check_mode(self, mode):
        report = self.reports()[-1]
        assert mode in (None, report["mode"]), f"the link was {report['mode']}, not {mode}: {report['reason']}"
        if report["mode"] in ("full", "one-shot"):
            assert report["reason"]
        return report

    def check_last_link(self, output="app", mode=None):
        report = self.check_mode(mode)
        if report["mode"] != "one-shot":
            self.run(f"bin/reweld verify {shlex.quote(f'out/{output}')}")
        return report

    def compare_with_gnu_ld(self, arguments, output, mode):
        """A full link stands for a new program, so a one-shot link of it is compared as well."""
        words, variables = linker_invocation(["env", f"PATH={self.env['PATH']}", "sh", "-c",
                                              f'{self.link_command(arguments, output)} "$0"'], self.root)
        command = LinkCommand(self.reweld, self.root, words, self / "out" / output, self.env | variables)
        differences = command.differences(is_incremental=mode != "one-shot", also_one_shot=mode == "full")
        assert not differences, "\n".join(differences)

    @staticmethod
    def _identity_of(output):
        return output.stat().st_ino, output.stat().st_mtime_ns

    def compare_other_links_with_gnu_ld(self):
        """Covers what a test linked through a build tool, the watcher or a command of its own."""
        for command in recorded_links(self.reweld, self.root, self.env,
                                      lambda output: self._identity_of(output) not in self._compared):
            differences = command.differences(is_incremental=True)
            assert not differences, "\n".join([str(command.output), *differences])

    def check_prints(self, expected, output="app", reference=True):
        """Runs the programs, each with its own directory as the library path."""
        for directory in ("gnu", "out") if reference else ("out",):
            command = shlex.join([*emulator_for(self / directory / output), f"{directory}/{output}"])
            printed = self.output_of(f"LD_LIBRARY_PATH={directory} {command}")
            assert printed.split() == expected.split(), f"{directory}/{output} printed {printed!r}, not {expected!r}"

    def symbols(self, path="out/app", flags=""):
        """The address of each defined symbol, by name. `flags` go to nm."""
        rows = (line.split(maxsplit=2) for line in self.output_of(f"nm --defined-only {flags} {path}").splitlines())
        return {name: int(address, 16) for address, _, name in rows}
