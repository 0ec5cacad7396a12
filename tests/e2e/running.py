"""A program that runs under `reweld live` while a test edits it."""

import json
import os
import platform
import select
import signal
import subprocess

import pytest

from background import wait_until
from workspace import COMMAND_TIMEOUT_SECONDS

ONLY_ON_X86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="live updates are for x86-64")

ANSWER_EACH_LINE = """
    int getchar(void), printf(const char *, ...), fflush(void *), step(void);
    int main(void) { while (getchar() >= 0) printf("%d\\n", step()), fflush(0); }"""


class Running:
    """The program answers each line of input with one line: by default, the value of step()."""

    def __init__(self, ws):
        self.ws = ws
        self.process = None
        self.arguments = None
        self._reports_taken = 0

    def start(self, arguments, options="", main=ANSWER_EACH_LINE, command="out/app"):
        if main:
            self.ws.compile("main.c", main)
        self.arguments = arguments
        self.link()
        self.run(f"live {options} -- {command}")

    def run(self, words):
        environment = {**self.ws.env, "REWELD_REPORT": str(self.ws / "live.jsonl"), "LD_LIBRARY_PATH": "out"}
        with open(self.ws / "live.log", "w") as log:
            self.process = subprocess.Popen(f"exec bin/reweld {words}", shell=True, cwd=self.ws.root, env=environment,
                                            bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                                            start_new_session=True)

    def close(self):
        if not self.process:
            return
        try:
            os.killpg(self.process.pid, signal.SIGTERM)
            os.killpg(self.process.pid, signal.SIGCONT)
        except ProcessLookupError:
            pass
        self.process.communicate(timeout=COMMAND_TIMEOUT_SECONDS)

    def notes(self):
        return (self.ws / "live.log").read_text()

    def program_id(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            return int(children.read().split()[0])

    def next_line(self):
        assert select.select([self.process.stdout], [], [], COMMAND_TIMEOUT_SECONDS / 10)[0], "there is no answer"
        line = self.process.stdout.readline().decode()
        assert line, f"the program has ended with {self.process.wait()}:\n{self.notes()}"
        return line.strip()

    def ask(self):
        self.process.stdin.write(b"\n")
        return self.next_line()

    def answers(self, *expected):
        assert [self.ask() for _ in expected] == [str(answer) for answer in expected], self.notes()

    def link(self, arguments=None, output="app"):
        self.ws.run(self.ws.link_command(arguments or self.arguments, output))

    def reports(self):
        path = self.ws / "live.jsonl"
        lines = [json.loads(line) for line in (path.read_text().split("\n")[:-1] if path.exists() else [])]
        return [report for report in lines if "paused_ms" in report]

    def next_report(self):
        wait_until(lambda: len(self.reports()) > self._reports_taken, self.notes)
        self._reports_taken += 1
        return self.reports()[self._reports_taken - 1]

    def update(self, mode="live", arguments=None, output="app"):
        """Links again, as a build in another terminal would, and returns what became of the process."""
        self.link(arguments, output)
        report = self.next_report()
        assert mode in (None, report["mode"]), json.dumps(report)
        return report

    def refused(self, *words, arguments=None, output="app"):
        reason = self.update("needs-restart", arguments, output)["reason"]
        assert all(word in reason for word in words), reason
