"""`reweld watch` as a person uses it: typed into an interactive shell on a pseudo-terminal."""

import fcntl
import os
import pty
import signal
import subprocess
import termios
import time

import pytest

from background import is_alive, wait_until
from watching import log_lines, set_answer, watching
from workspace import needs

CONTROL_C, CONTROL_Z = "\x03", "\x1a"
PROMPT = "ready> "


def take_terminal():
    for number in (signal.SIGINT, signal.SIGHUP):  # Tests that run in the background may inherit them ignored.
        signal.signal(number, signal.SIG_DFL)
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Screen:
    def __init__(self, ws):
        self._screen, self.terminal = pty.openpty()
        os.set_blocking(self._screen, False)
        self._unread = ""
        self.shell = subprocess.Popen(
            ["sh", "-i"], cwd=ws.root, env={**ws.env, "PS1": PROMPT, "ENV": "", "TERM": "xterm", "NO_COLOR": ""},
            stdin=self.terminal, stdout=self.terminal, stderr=self.terminal, start_new_session=True,
            preexec_fn=take_terminal)
        self.shows(PROMPT)

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def shows(self, text):
        """Waits for the text, and returns what came before it."""
        def has_come():
            try:
                self._unread += os.read(self._screen, 1 << 16).decode(errors="replace")
            except BlockingIOError:
                pass
            return text in self._unread
        wait_until(has_come, lambda: self._unread)
        before, _, self._unread = self._unread.partition(text)
        return before

    def echoes(self):
        return bool(termios.tcgetattr(self.terminal)[3] & termios.ECHO)

    def interrupt_watcher(self):
        self.type(CONTROL_C)
        self.shows(PROMPT)
        self.type("echo status=$?\n")
        self.shows("status=0")

    def close(self):
        """Hangs up, which ends whatever still runs."""
        os.close(self._screen)
        os.close(self.terminal)
        self.shell.kill()
        self.shell.wait()


@pytest.fixture
def screen(linked):
    screen = Screen(linked)
    yield screen
    screen.close()


def watch(ws, screen, script, options=""):
    ws.write("program", script)
    screen.type(f"bin/reweld watch out --now --exec 'exec sh program' {options}\n")


def test_the_program_reads_the_terminal_and_its_modes_are_put_back(linked, screen):
    watch(linked, screen, """
        stty -a | grep -q ' -echo ' && echo inherited
        test -t 1 && stty -echo && echo "answer $(out/app)?"
        while read line; do echo "got $line"; done""")
    for answer in (1, 2):
        assert "inherited" not in screen.shows(f"answer {answer}?")
        screen.type(f"line{answer}\n")
        assert "line" not in screen.shows(f"got line{answer}") and not screen.echoes()
        if answer == 1:
            set_answer(linked, 2)
    screen.interrupt_watcher()
    assert screen.echoes()


@pytest.mark.parametrize("handler", ["", "trap 'exit 0' INT"])
def test_control_c_stops_the_program_and_the_watcher(linked, screen, handler):
    watch(linked, screen, f"{handler}\nsleep 1000 & echo $! > pids; echo running; wait")
    screen.shows("running")
    screen.interrupt_watcher()
    assert not is_alive(log_lines(linked, "pids")[0])


def test_control_c_is_not_lost_while_the_program_ends(linked, screen):
    for _ in range(30):
        watch(linked, screen, "echo ending")
        screen.shows("ending")
        screen.interrupt_watcher()


def test_control_c_stops_the_watcher_after_the_program_has_ended(linked, screen):
    watch(linked, screen, "exit 3")
    screen.shows("ended with status 3")
    screen.interrupt_watcher()


@pytest.mark.parametrize("script", [
    "echo running; exec sleep 1000",
    "trap '' HUP; echo running; exec sleep 1000",
    "set -m; sh -c 'echo running; exec sleep 1000'; true",  # It passes the terminal on, as a debugger does.
], ids=["obeys", "ignores", "lends"])
def test_closing_the_terminal_ends_the_watcher_while_the_program_has_it(linked, script):
    screen = Screen(linked)
    try:
        watch(linked, screen, f"echo $PPID > pids; echo $$ >> pids; {script}")
        screen.shows("running")
        watcher, program = log_lines(linked, "pids")
        assert is_alive(watcher)
    finally:
        screen.close()
    try:
        wait_until(lambda: not is_alive(watcher) and not is_alive(program))
    finally:
        if is_alive(watcher):
            os.kill(int(watcher), signal.SIGTERM)


@needs("gdb")
def test_a_debugger_keeps_control_c_and_is_restarted(linked, screen):
    watch(linked, screen, "exec gdb -nx -q -iex 'set style enabled off' -ex 'break answer' -ex run out/app")
    screen.shows("Breakpoint 1, ")
    screen.shows("(gdb) ")
    screen.type(CONTROL_C)
    screen.shows("Quit")
    linked.set_answer(42)
    screen.shows("Breakpoint 1, ")
    screen.shows("(gdb) ")
    screen.type("finish\n")
    screen.shows("= 42")


def test_control_z_gives_the_shell_its_prompt_and_fg_goes_on(linked, screen):
    watch(linked, screen, 'stty -echo; echo running; while read line; do echo "got $line"; done')
    screen.shows("running")
    screen.type(CONTROL_Z)
    screen.shows(PROMPT)
    assert screen.echoes()
    screen.type("fg\n")
    wait_until(lambda: not screen.echoes())
    screen.type("more\n")
    screen.shows("got more")
    screen.interrupt_watcher()


@pytest.mark.parametrize("options, note", [
    ("--exec 'stty -F /dev/tty -echo' < /dev/null", "is stopped, because it needs the terminal"),
    ("--sources . --build 'read password < /dev/tty'", "it needs the terminal, which only --exec gets"),
])
def test_a_command_that_cannot_have_the_terminal_does_not_hang_in_silence(screen, options, note):
    screen.type(f"bin/reweld watch out --now {options}\n")
    screen.shows(note)
    screen.interrupt_watcher()


@needs("make")
def test_one_command_takes_a_cold_checkout_to_a_watched_program_and_clears_the_screen(linked, screen):
    linked.write("Makefile", "build/app: main.c answer.c\n\tmkdir -p build; cc $^ -o $@")
    screen.type("bin/reweld watch build --now --clear --sources . --build make --exec 'echo got $(build/app)'\n")
    assert screen.shows("got 1").count("\033[2J") == 1
    linked.write("answer.c", "int answer(void) { return 2; }")
    shown = screen.shows("got 2")
    assert shown.count("\033[2J") == 1 and "\033[32mbuild/app\033[0m: patched" in shown.split("\033[2J")[1]
    screen.interrupt_watcher()


def test_the_stop_signal_and_its_grace_time_can_be_chosen(linked):
    linked.write("program", """
        trap 'sleep 2.2; echo clean >> log; exit' USR1
        trap '' TERM
        echo $$ >> log; while :; do sleep 0.05; done""")
    with watching(linked, "--now --exec 'exec sh program' --stop-signal sigusr1 --stop-timeout 5m") as watcher:
        watcher.wait_until(lambda: log_lines(linked) and watcher.children())
    assert log_lines(linked)[1:] == ["clean"]


def test_process_groups_that_the_program_made_are_stopped_too(linked):
    linked.write("program", "timeout 1000 sh -c 'echo $$ > pids; exec sleep 1000'; true")
    with watching(linked, "--now --exec 'sh program'") as watcher:
        watcher.wait_until(lambda: log_lines(linked, "pids"))
    assert not is_alive(log_lines(linked, "pids")[0])


def test_a_program_that_deals_with_control_c_keeps_its_own_status(linked, screen):
    linked.write("program", "trap 'echo caught' INT; echo running; until read line; do :; done; exit 5")
    screen.type("bin/reweld watch out --now --exec 'sh program'\n")
    screen.shows("running")
    screen.type(CONTROL_C)
    screen.shows("caught")
    time.sleep(3.1)  # A program that ends any sooner takes the watcher with it.
    screen.type("\n")
    screen.shows("ended with status 5")
    screen.interrupt_watcher()
