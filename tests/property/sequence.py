"""Takes one generated program through a sequence of edits, and checks every link."""

import contextlib
import json
import os
import random
import re
import shlex
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tests.oracle.compare import LinkCommand
from tests.oracle.machines import emulator_for
from tests.property.builder import Builder
from tests.property.edits import Editor, Program
from tests.property.toolchain import Toolchain

# The only reasons for which an edit may cost a full link.
ACCEPTED_REASONS = re.compile("reserve")
# Valid code that GNU ld cannot link: two forms of clang's for i386, and a far call of an IFUNC. A one-shot link is the
# reference then.
GNU_LD_LIMITS = re.compile("TLS transition from R_386_TLS_(GD|LDM)|unsupported non-PIC call to IFUNC|"
                           "truncated to fit: R_AARCH64_(CALL|JUMP)26")
# readelf takes the list that is used first for the lowest one, and so complains of intact lists.
MISREADING = re.compile(r"readelf: Warning: Location lists in \.debug_loc section start at .*\n")
# elfutils 0.188 does not know PT_GNU_SFRAME, which GNU ld 2.40 leaves out under --gc-sections.
UNKNOWN_SFRAME = re.compile(r"program header entry \d+: unknown program header entry type 0x6474e554\n")
# llvm-dwarfdump takes gcc's lists of views for locations, unless it reaches each list through .debug_info.
ALL_BUT_LOCATIONS = ("--debug-info --debug-abbrev --debug-aranges --debug-line --debug-ranges --debug-rnglists "
                     "--debug-macro --debug-frame")


class Violation(Exception):
    pass


@dataclass(frozen=True)
class Reference:
    """What GNU ld makes of a program."""
    errors: str | None  # If it refuses to link it.
    printed: str = ""


class Sequence:
    def __init__(self, reweld: Path, directory: Path, seed: int, toolchain: Toolchain) -> None:
        self.reweld, self.directory = reweld, directory
        self.dice = random.Random(seed)
        self.toolchain = toolchain
        self.editor = Editor(self.dice, self.toolchain)
        self.builder = Builder(directory, self.toolchain, thin_archive=self.dice.random() < 0.3)
        self.environment = {"PATH": os.environ["PATH"], "REWELD_REPORT": "report.jsonl", "LD_LIBRARY_PATH": "."}
        self.last_linked: Program | None = None
        self.references: dict[Program, Reference] = {}
        self.step, self.edit_name = 0, "first link"
        self.outcomes: Counter[str] = Counter()

    def run(self, steps: int, skip_last_link: bool = False, together: int = 1) -> None:
        program = self.editor.first_program()
        self.check_link(program)
        for self.step in range(1, steps + 1):
            self.edit_name, edited = self.editor.edit_together(program, together)
            if skip_last_link and self.step == steps:
                self.prepare(edited)
                return
            with self.output_disturbed():
                if self.check_link(edited) and edited.should_link():
                    program = edited
        self.check_tools()

    def execute(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.directory, env=self.environment, capture_output=True, text=True,
                              errors="replace", timeout=600)

    @contextlib.contextmanager
    def output_disturbed(self) -> Iterator[None]:
        """Now and then the output is deleted before the link, or held open during it."""
        output, roll = self.directory / "out/app", self.dice.random()
        if roll < 0.05:
            output.unlink(missing_ok=True)
        if roll < 0.85 or not output.exists():
            yield
            return
        with open(output, "rb") as held:
            before = held.read()
            yield
            if os.pread(held.fileno(), len(before) + 1, 0) != before:
                raise Violation("a file that was held open changed")

    def prepare(self, program: Program) -> list[str]:
        arguments = self.builder.build(program)
        (self.directory / "link.rsp").write_text(shlex.join([*arguments, "-o", "out/app"]))
        return arguments

    def run_program(self, output: str) -> subprocess.CompletedProcess[str]:
        launcher = ["./launcher"] if self.toolchain.kind == "shared" else []
        return self.execute(*emulator_for(self.directory / output), *launcher, output)

    def link_with_gnu_ld(self, arguments: list[str]) -> subprocess.CompletedProcess[str]:
        known = [word for word in arguments if word != "--gdb-index"]
        return self.execute(self.toolchain.tool("ld.bfd"), *known, "-o", "gnu/app")

    def reference_for(self, program: Program, arguments: list[str]) -> Reference:
        key = replace(program, renames={})
        if key not in self.references:
            link = self.link_with_gnu_ld([*arguments, "--strip-all"])
            if GNU_LD_LIMITS.search(link.stderr):
                link = self.execute(self.reweld, *arguments, "--no-incremental", "-o", "gnu/app")
                (self.directory / "report.jsonl").unlink(missing_ok=True)
            if link.returncode:
                return Reference(link.stderr)
            done = self.run_program("gnu/app")
            if done.returncode or done.stderr or "sum" not in done.stdout:
                raise Violation(f"GNU ld's program failed, so the generator is at fault: {done}")
            self.references[key] = Reference(None, done.stdout)
        return self.references[key]

    def check_link(self, program: Program) -> bool:
        arguments = self.prepare(program)
        (self.directory / "report.jsonl").unlink(missing_ok=True)
        reference = self.reference_for(program, arguments)
        link = self.execute(self.reweld, *arguments, "-o", "out/app")
        if link.returncode != (reference.errors is not None):
            raise Violation(f"reweld exited {link.returncode}:\n{link.stderr}GNU ld: {reference.errors or 'linked'}")
        if link.returncode:
            self.outcomes["refused, as by GNU ld"] += 1
            return False
        command = LinkCommand(self.reweld, self.directory, arguments, self.directory / "out/app", self.environment)
        if differences := command.differences(is_incremental=True, also_one_shot=self.step % 10 == 0):
            raise Violation("\n".join(differences[:10]))
        self.check_behaviour("out/app", reference)
        self.check_mode(program, json.loads((self.directory / "report.jsonl").read_text()))
        self.last_linked = program
        return True

    def check_behaviour(self, output: str, reference: Reference) -> None:
        done = self.run_program(output)
        if (done.returncode, done.stdout, done.stderr) != (0, reference.printed, ""):
            raise Violation(f"GNU ld's program printed {reference.printed!r}, but: {done}")

    def check_mode(self, program: Program, report: dict[str, str]) -> None:
        mode, reason = report["mode"], report["reason"]
        if self.last_linked is None:
            if mode != "full":
                raise Violation(f"the first link was {mode}")
            return
        self.outcomes[f"{mode}: {reason}" if mode == "full" else mode] += 1
        if self.interface(program) == self.interface(self.last_linked) and mode != "unchanged":
            raise Violation(f"nothing that matters changed, but the link was {mode}: {reason}")
        if mode == "one-shot" or (mode == "full" and program.should_link() and not ACCEPTED_REASONS.search(reason)):
            raise Violation(f"the link was {mode}: {reason}")

    def interface(self, program: Program) -> Program:
        """The program without what the linker has no business with: the code inside a shared library."""
        if self.toolchain.is_static:
            return program
        return replace(program, dependency=replace(program.dependency, behaviour=0))

    def check_tools(self) -> None:
        """`verify` renders holes with the same code as a patch, so only other readers can judge the fillers."""
        assert self.last_linked
        if not (self.directory / "out/app").exists():
            self.check_link(self.last_linked)
        arguments = self.prepare(self.last_linked)
        self.link_with_gnu_ld(arguments)
        dwarfdump = f"llvm-dwarfdump {ALL_BUT_LOCATIONS if self.toolchain.compiler == 'gcc' else '--all'}"
        for tool in ("readelf --wide --all --debug-dump", dwarfdump, "eu-elflint --gnu-ld --quiet"):
            if tool.startswith("eu-") and "pack-relative-relocs" in arguments:
                continue  # elfutils 0.188 does not know that section type.
            ours, theirs = (self.execute(*tool.split(), output) for output in ("out/app", "gnu/app"))
            complaints = MISREADING.sub("", ours.stderr)
            if not complaints and UNKNOWN_SFRAME.fullmatch(ours.stdout):
                continue
            if (complaints or ours.returncode) and not (theirs.returncode or theirs.stderr):
                raise Violation(f"{tool} complains: {complaints[:1000] or ours.stdout[:1000]}")
        self.execute(self.toolchain.tool("strip"), "out/app", "-o", "out/stripped")
        self.check_behaviour("out/stripped", self.reference_for(self.last_linked, arguments))
