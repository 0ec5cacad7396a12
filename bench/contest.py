"""Measures reweld and its peers on one workload."""

import contextlib
import os
import resource
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import (CACHE, REWELD, Command, driver_flag, empty_directory, format_size, format_time, milliseconds,
                           output_of, time_link)
from bench.workloads import Edit, Workload
from tests.oracle.machines import emulator_for


class Contest:
    def __init__(self, workload: Workload, peers: dict[str, str], rounds: int) -> None:
        self.workload, self.peers, self.rounds = workload, peers, rounds
        self.arguments = workload.linker_arguments()
        self.scratch = empty_directory(CACHE / "outputs")
        self.patched = self.scratch / "patched"
        self.first = self.scratch / "first/program"

    def command(self, linker: str | Path, output: Path, *flags: str) -> Command:
        return [linker, *self.arguments, *flags, "-o", output]

    def link(self, command: Command, mode: str | None = None, edited: bool = False) -> float:
        elapsed = time_link(command, self.workload.directory, mode)
        self.workload.check(Path(command[-1]), edited)
        return elapsed

    def edit_and_undo(self, edit: Edit, link: Callable[[bool], float]) -> list[float]:
        results = []
        for edited in (True, False):
            edit.apply(edited)
            results.append(link(edited))
        return results

    def patch(self, edited: bool) -> float:
        return self.link(self.command(REWELD, self.patched), "patched", edited)

    def link_times(self) -> dict[str, float]:
        """Medians. Every round runs each linker and case once, so that a slow spell of the machine hits all alike."""
        samples: dict[str, list[float]] = defaultdict(list)
        self.link(self.command(REWELD, self.patched), "full")
        for _ in range(self.rounds):
            for name, linker in self.peers.items():
                samples[name].append(self.link(self.command(linker, self.scratch / name)))
            one_shot = self.command(REWELD, self.scratch / "one-shot", "--no-incremental")
            samples["reweld: one-shot link"].append(self.link(one_shot, "one-shot"))
            empty_directory(self.first.parent)
            samples["reweld: first link, with state"].append(self.link(self.command(REWELD, self.first), "full"))
            for edit in self.workload.edits:
                samples[f"reweld: {edit.title}"] += self.edit_and_undo(edit, self.patch)
            self.link(self.command(REWELD, self.patched), "unchanged")  # This one still hashes the fresh edit.
            samples["reweld: nothing changed"].append(self.link(self.command(REWELD, self.patched), "unchanged"))
        output_of([REWELD, "verify", self.patched])
        return {label: statistics.median(values) for label, values in samples.items()}

    def peak_memory(self, command: Command) -> float:
        record = self.scratch / "memory"
        milliseconds(["time", "--format=%M", f"--output={record}", *command], self.workload.directory)
        return int(record.read_text()) * 1024

    def footprints(self) -> dict[str, list[str]]:
        """Peak memory, output, state and the program's run. Needs the outputs of link_times()."""
        empty_directory(self.first.parent)
        runs = {name: self.command(linker, self.scratch / name, *(["--no-fork"] if name == "mold" else []))
                for name, linker in self.peers.items()}
        runs["reweld: one-shot link"] = self.command(REWELD, self.scratch / "one-shot", "--no-incremental")
        runs["reweld: first link, with state"] = self.command(REWELD, self.first)
        memory = {label: self.peak_memory(command) for label, command in runs.items()}
        outputs = {label: Path(command[-1]) for label, command in runs.items()}
        edit = self.workload.edits[0]
        memory[f"reweld: {edit.title}"] = max(
            self.edit_and_undo(edit, lambda _: self.peak_memory(self.command(REWELD, self.patched))))
        outputs[f"reweld: {edit.title}"] = self.patched

        starts: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.rounds * 10):
            for label, output in outputs.items():
                starts[label].append(milliseconds(self.workload.run_command(output), self.workload.directory))
        return {label: [format_size(memory[label]), format_size(output.stat().st_size), state_size(output),
                        format_time(statistics.median(starts[label]))] for label, output in outputs.items()}

    def serial_share(self) -> str:
        """While a link is serial its other cores rest, so their idle time tells for how long it is."""
        cores = len(os.sched_getaffinity(0))
        if cores == 1:
            return ""
        command = self.command(REWELD, self.scratch / "one-shot", "--no-incremental")

        def share() -> float:
            (self.scratch / "one-shot").unlink(missing_ok=True)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            elapsed = time_link(command, self.workload.directory, "one-shot") / 1000
            busy = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            return float((cores * elapsed - busy) / (cores - 1) / busy)

        return f" The serial share is {statistics.median(share() for _ in range(3 * self.rounds)):.1%}."

    @contextlib.contextmanager
    def program_running(self) -> Iterator[None]:
        """Both programs wait for their standard input when they have no arguments."""
        with subprocess.Popen([*emulator_for(self.patched), self.patched], cwd=self.scratch, stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            yield

    def in_use(self) -> tuple[dict[str, float], float]:
        """The times through g++, and how much longer a patch takes while the previous program runs."""
        edit = self.workload.edits[0]

        def patch_beside_program(edited: bool) -> float:
            with self.program_running():
                return self.patch(edited)

        def through_driver(name: str, linker: str | Path) -> Callable[[bool], float]:
            output, mode = (self.patched, "patched") if linker == REWELD else (self.scratch / name, None)
            command: Command = [*self.workload.driver_command, driver_flag(linker, self.scratch / f"bin-{name}"),
                                "-o", output]
            return lambda edited: self.link(command, mode, edited)

        cases = {"alone": self.patch, "beside the program": patch_beside_program,
                 f"reweld: {edit.title}": through_driver("reweld", REWELD)}
        cases |= {name: through_driver(name, self.peers[name]) for name in ("mold", "lld") if name in self.peers}
        self.edit_and_undo(edit, patch_beside_program)  # The first one makes the spare image.
        samples: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.rounds):
            for label, link in cases.items():
                samples[label] += self.edit_and_undo(edit, link)
        times = {label: statistics.median(values) for label, values in samples.items()}
        delay = times.pop("beside the program") - times.pop("alone")
        return times, delay


def state_size(output: Path) -> str:
    """Without the image, which is the output under another name."""
    files = list((output.parent / ".reweld" / output.name).glob("*"))
    return format_size(sum(path.stat().st_size for path in files if not path.samefile(output))) if files else ""
