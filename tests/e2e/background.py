"""A reweld subcommand that runs while a test goes on."""

import json
import os
import signal
import subprocess
import time

from workspace import COMMAND_TIMEOUT_SECONDS


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + COMMAND_TIMEOUT_SECONDS / 10
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{describe()}"
        time.sleep(0.005)
    return result


def state_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0]


def is_alive(pid):
    try:
        return state_of(pid) != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Background:
    """Use it in a `with` block, which ends the process."""

    def __init__(self, ws, arguments, stdout=None, name="", directory=None):
        self._stdout, self._stderr = ws / f".stdout{name}", ws / f".stderr{name}"
        self._lines_taken = 0
        with open(self._stdout, "w") as out, open(self._stderr, "w") as err:
            self.process = subprocess.Popen(f"exec {ws / 'bin/reweld'} {arguments}", shell=True, env=ws.env,
                                            cwd=directory or ws.root, stdin=subprocess.DEVNULL, stdout=stdout or out,
                                            stderr=err)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()

    def stop(self, number=signal.SIGTERM):
        """Returns the exit status."""
        if self.process.poll() is None:
            os.kill(self.process.pid, number)
            os.kill(self.process.pid, signal.SIGCONT)
        return self.process.wait(COMMAND_TIMEOUT_SECONDS)

    def children(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            return children.read().split()

    def is_asleep(self):
        """An event wakes a watcher at once, so one that sleeps has read all there were."""
        return state_of(self.process.pid) == "S"

    def lines(self):
        return self._stdout.read_text().split("\n")[:-1]

    def notes(self):
        return self._stderr.read_text()

    def wait_until(self, condition):
        def met():
            ended = self.process.poll() is not None
            result = condition()
            assert result or not ended, f"it ended with {self.process.returncode}:\n{self.notes()}"
            return result
        return wait_until(met, lambda: "\n".join([*self.lines(), self.notes()]))

    def wait_for_note(self, text):
        self.wait_until(lambda: text in self.notes())

    def next_line(self):
        self.wait_until(lambda: len(self.lines()) > self._lines_taken)
        self._lines_taken += 1
        return self.lines()[self._lines_taken - 1]

    def next_link(self):
        return json.loads(self.next_line())
