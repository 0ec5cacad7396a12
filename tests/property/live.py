"""Edits running programs at random. Each update must be refused, or behave as the new code does on the old state."""

import argparse
import copy
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.property.live_program import FILES, MAIN, Editor, Model, Program, StateMisread

PATIENCE_SECONDS = 60


class Session:
    def __init__(self, reweld: Path, directory: Path, seed: int) -> None:
        choose = random.Random(seed).choice
        self.reweld, self.directory, self.editor = reweld, directory, Editor(seed)
        self.compiler, self.optimisation = ["gcc", "clang"][seed % 2], ["-O0", "-O2", "-O1"][seed % 3]
        self.kind, self.link_flags = choose([("-fPIE", "-pie"), ("-fno-pie", "-no-pie"), ("-fPIC", "-shared")])
        self.sections = choose(["", "", "-ffunction-sections -fdata-sections"])
        self.sources: dict[str, str] = {}
        self.outcomes: Counter[str] = Counter()
        self.position = "the start"
        (directory / "ld").symlink_to(reweld)

    def __str__(self) -> str:
        return f"{self.compiler} {self.optimisation} {self.kind} {self.sections}"

    def shell(self, line: str) -> None:
        subprocess.run(line, shell=True, cwd=self.directory, check=True)

    def compile(self, name: str, source: str) -> None:
        if self.sources.get(name) != source:
            self.sources[name] = source
            (self.directory / name).write_text(source)
            self.shell(f"{self} -g -w -c {name}")

    def link(self, program: Program) -> None:
        for file in range(FILES):
            self.compile(f"part{file}.c", program.source(file))
        files = "-o libparts.so" if self.link_flags == "-shared" else "main.o -o app"
        collection = "-Wl,--gc-sections" if self.sections else ""
        self.shell(f"{self.compiler} -B. {self.link_flags} {collection} part?.o {files}")

    def report(self, number: int) -> dict[str, str]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(lines := (self.directory / "report").read_text().split("\n")) <= number + 1:
            if time.monotonic() > deadline:
                raise StateMisread("no update was reported")
            time.sleep(0.005)
        return dict(json.loads(lines[number]))

    def run(self, steps: int) -> None:
        running = self.editor.first_program()
        self.compile("main.c", MAIN)
        self.link(running)
        if self.link_flags == "-shared":
            self.shell(f"{self.compiler} -B. main.o ./libparts.so -o app")
        (self.directory / "report").touch()
        with open(self.directory / "log", "w") as log, subprocess.Popen(
                [self.reweld, "live", "./app"], cwd=self.directory, env={**os.environ, "REWELD_REPORT": "report"},
                text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                self.converse(process, running, steps)
            finally:
                process.terminate()

    def converse(self, process: subprocess.Popen[str], running: Program, steps: int) -> None:
        assert process.stdin and process.stdout
        model, written = Model(), running
        for step in range(steps + 1):
            for _ in range(2):
                print(file=process.stdin, flush=True)
                if (answer := process.stdout.readline().strip()) != (expected := model.answer(running)):
                    raise StateMisread(f"the program answered {answer!r}, not {expected!r}")
            if step == steps:
                return
            # An edit that was refused is usually taken back.
            written = copy.deepcopy(written if self.editor.random.random() < 0.2 else running)
            written.version = step + 1
            self.position = f"step {step + 1} ({self.editor.edit(written)})"
            self.link(written)
            report = self.report(step)
            self.outcomes[re.sub(r"\b[fv]\d+(_t|::\w+)?( \(\S+\))?", "X", report["reason"]) or "live"] += 1
            running = written if report["mode"] == "live" else running


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.property.live", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed; the others follow on")
    parser.add_argument("--programs", type=int, default=1)
    parser.add_argument("--steps", type=int, default=50, help="edits to each program")
    options = parser.parse_args()
    reweld = Path(os.environ.get("REWELD", "build/reweld")).absolute()

    outcomes: Counter[str] = Counter()
    failures = 0
    for seed in range(options.seed, options.seed + options.programs):
        directory = Path(tempfile.mkdtemp(prefix=f"reweld-live-property-{seed}-"))
        session = Session(reweld, directory, seed)
        try:
            session.run(options.steps)
            shutil.rmtree(directory)
        except StateMisread as error:
            failures += 1
            print(f"seed {seed}, {session.position}: {error}\n  {session}\n  kept in {directory}", flush=True)
        outcomes += session.outcomes
    for outcome, count in outcomes.most_common():
        print(f"{count:7}  {outcome}")
    print(f"{outcomes['live']} of {outcomes.total()} updates went live; "
          f"{failures} of {options.programs} programs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
