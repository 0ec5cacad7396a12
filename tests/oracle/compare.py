"""Links the same inputs with GNU ld, and lists how reweld's output differs from that one, addresses aside."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.oracle.deliberate import Difference, is_deliberate
from tests.oracle.facts import facts_of
from tests.oracle.link_map import open_input
from tests.oracle.machines import tool_for
from tests.oracle.output import Output

GNU_LD = os.environ.get("GNU_LD", "ld.bfd")
# What GNU ld does without these is chosen when it is built. They come first, so the link's own options override them.
DEFAULTS = ["--enable-new-dtags", "-z", "separate-code"]
# In GNU ld's map: an archive member, the file that it was loaded for, and the name.
LOADED_MEMBER = re.compile(r"^(\S+\))\s+(\S+) \((\S+)\)$", re.M)
WAYS_OF_WORKING = re.compile(
    r"--((no-)?(incremental|threads|warn-backrefs|gdb-index)|explain|error-limit|time-trace)(=.*)?")


def differences_between(ours: Output, theirs: Output) -> list[Difference]:
    our_facts, their_facts = facts_of(ours, theirs), facts_of(theirs, ours)

    def look_up(facts, key, other_facts):
        # A target may go by another of its names there.
        if key[0] == "GOT entry" and key not in facts:
            return next((target for (kind, _), target in facts.items()
                         if kind == "GOT entry" and target == other_facts[key]), None)
        return facts.get(key)

    found = [Difference(*key, look_up(our_facts, key, their_facts), look_up(their_facts, key, our_facts))
             for key in sorted(our_facts.keys() | their_facts.keys()) if our_facts.get(key) != their_facts.get(key)]
    return [one for one in found if one.ours != one.theirs and not is_deliberate(one, ours, theirs)]


@dataclass
class LinkCommand:
    """A link that reweld has carried out. Repeating it leaves the output and its state alone."""
    reweld: Path
    directory: Path
    arguments: list[str]  # The linker's own.
    output: Path
    environment: dict[str, str]

    @property
    def gnu_ld(self) -> str:
        """The cross linker for the output's machine, unless another was named."""
        return tool_for(self.output, GNU_LD) if GNU_LD == "ld.bfd" else GNU_LD

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in self.environment.items() if not name.startswith("REWELD_")}
        return subprocess.run(command, cwd=self.directory, env=environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, errors="replace")

    def _read(self, output: Path, link_map: Path) -> Output:
        words = [*self.arguments, *(word for name in self.arguments if name.startswith("@")
                                    for word in (self.directory / name[1:]).read_text(errors="replace").split())]
        return Output(output, link_map, self.directory, any(word.strip("\"'-") == "gc-sections" for word in words))

    def _link_into(self, scratch: Path, linker: str | Path, *flags: str) -> Output | str:
        """The output, or the linker's complaint."""
        scratch.mkdir()
        output, link_map = scratch / self.output.name, scratch / "map"
        arguments = [word for word in self.arguments if not WAYS_OF_WORKING.fullmatch(word)]
        defaults = DEFAULTS if linker == self.gnu_ld else []
        done = self.run(linker, *defaults, *arguments, *flags, "-o", output, f"-Map={link_map}",
                        f"--dependency-file={scratch}/dependencies")
        if done.returncode or not output.exists():
            return done.stderr
        with output.open("rb") as file:
            return self._read(output, link_map) if file.read(4) == b"\x7fELF" else "no ELF file"

    def _compare(self, ours: Output, theirs: Output, scratch: Path) -> list[Difference]:
        """Of two archives that define a name reweld takes the first, as lld does, and GNU ld the first behind the user.
        Where they load different members, -u puts a user before all archives, and then nothing may differ."""
        found = differences_between(ours, theirs)
        only_theirs = {part.file for part in theirs.parts} - {part.file for part in ours.parts}
        if not found or not only_theirs:
            return found
        scratch = Path(tempfile.mkdtemp(dir=scratch))
        self._link_into(scratch / "causes", self.gnu_ld, "--no-demangle")
        causes = LOADED_MEMBER.findall((scratch / "causes/map").read_text(errors="replace"))
        flags = [f"--undefined={name}" for member, user, name in causes
                 if open_input(self.directory, member)[0] in only_theirs
                 and open_input(self.directory, user)[0] not in only_theirs]
        again = self._link_into(scratch / "first", self.gnu_ld, *flags)
        return found if isinstance(again, str) else differences_between(ours, again)

    def differences(self, is_incremental: bool, also_one_shot: bool = False) -> list[str] | None:
        """None if GNU ld refuses the link. An incremental output has to pass `verify` in any case, and
        `also_one_shot` compares a one-shot link of its inputs as well."""
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if is_incremental:
                verdict = self.run(self.reweld, "verify", f"--map={scratch}/map", self.output)
                if verdict.returncode:
                    return [f"verify exited {verdict.returncode}: {verdict.stderr}"]
            theirs = self._link_into(scratch / "gnu", self.gnu_ld)
            if isinstance(theirs, str):
                return None
            found: list[str] = []
            if is_incremental:
                found += map(str, self._compare(self._read(self.output, scratch / "map"), theirs, scratch))
            if also_one_shot or not is_incremental:
                # The same inputs give the same bytes, so this link's map describes a one-shot output too.
                ours = self._link_into(scratch / "one-shot", self.reweld, "--no-incremental")
                if isinstance(ours, str):
                    return [f"a one-shot link fails: {ours}"]
                found += (f"one-shot: {difference}" for difference in self._compare(ours, theirs, scratch))
            return found


def recorded_links(reweld: Path, top: Path, environment: dict[str, str],
                   is_wanted: Callable[[Path], bool]) -> Iterator[LinkCommand]:
    """The incremental links below `top` whose outputs are up to date, whoever asked for them."""
    for record in top.glob("**/.reweld/*/command"):
        output = record.parents[2] / record.parent.name
        command = LinkCommand(reweld, top, [], output, environment)
        if not output.is_file() or not is_wanted(output) or command.run(reweld, "verify", output).returncode:
            continue
        fields = [(key, os.fsdecode(re.sub(rb"\\x(..)", lambda escape: bytes.fromhex(escape[1].decode()), value)))
                  for key, _, value in (line.partition(b" ") for line in record.read_bytes().split(b"\n"))]
        command.directory = Path(dict(fields)[b"directory"])
        command.arguments = [value for key, value in fields if key == b"argument"]
        settings = (value.split("=", 1) for key, value in fields if key == b"environment" and "=" in value)
        command.environment = environment | dict(settings)
        yield command
