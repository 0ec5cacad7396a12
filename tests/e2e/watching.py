"""What the tests of `reweld watch` share."""

import os
import shlex
import signal
from contextlib import contextmanager

from background import Background


def answer_object(ws, value, name="answer"):
    """The bytes of an object whose function `name` returns `value`."""
    source = f".globl {name}\n.type {name}, @function\n{name}: mov ${value}, %eax\nret\n.section .note.GNU-stack"
    ws.write("scratch.s", source)
    ws.run("as scratch.s -o scratch.o")
    return (ws / "scratch.o").read_bytes()


def set_answer(ws, value, path="answer.o"):
    ws.write(path, answer_object(ws, value))


def link(ws, arguments, output="app"):
    ws.run(ws.link_command(arguments, output))


@contextmanager
def watching(ws, options="--json", directory="out", stdout=None):
    with Background(ws, f"watch {directory} {options}", stdout) as watcher:
        watcher.wait_for_note("watching")
        yield watcher
        assert watcher.stop() == 0


@contextmanager
def suspended(watcher):
    os.kill(watcher.process.pid, signal.SIGSTOP)
    yield
    os.kill(watcher.process.pid, signal.SIGCONT)


def expect(ws, watcher, value, output="out/app"):
    """The next link that does anything must be a patch after which the program prints `value`."""
    while (report := watcher.next_link())["mode"] == "unchanged":
        pass
    assert (report["output"], report["mode"]) == (output, "patched"), report
    assert ws.output_of(shlex.quote(output)) == f"{value}\n"
    return report


def log_lines(ws, name="log"):
    return (ws / name).read_text().split() if (ws / name).exists() else []
