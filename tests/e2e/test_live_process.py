"""`reweld live` and the processes that it runs: threads, forks, signals, debuggers and restarts."""

import os
import signal
import subprocess

import pytest

from background import wait_until
from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64


def count_by(ws, gain, more=""):
    ws.compile("step.c", f"int count; int step(void) {{ return count += {gain}; }} {more}")


def tracer_of(process):
    with open(f"/proc/{process}/status") as status:
        return int(status.read().partition("TracerPid:")[2].split()[0])


@pytest.fixture
def counter(ws, live):
    count_by(ws, 1)
    live.start("main.o step.o")
    live.answers(1)
    return live


def test_the_report_and_its_line(ws, counter):
    counter.link()
    count_by(ws, 10)
    report = counter.update()
    assert 0 < report.pop("paused_ms") < report.pop("ms")
    assert report == {"output": str((ws / "out/app").resolve()), "mode": "live", "reason": "", "functions": ["step"],
                      "still_running": []}
    assert counter.notes().startswith("reweld: app: live in ") and counter.notes().endswith(" ms; changed step\n")
    assert tracer_of(counter.program_id()) == 0


def test_other_links_and_failed_ones_are_no_updates(ws, counter):
    counter.link(output="other")
    count_by(ws, "missing()")
    ws.run(ws.link_command("main.o step.o"), status=1)
    count_by(ws, 10)
    counter.update()
    counter.answers(11)
    assert len(counter.reports()) == 1


def test_a_suspended_session_holds_up_no_link(ws, counter):
    os.kill(counter.process.pid, signal.SIGSTOP)
    for gain in (10, 100):
        count_by(ws, gain)
        counter.link()
    counter.answers(2)
    os.kill(counter.process.pid, signal.SIGCONT)
    assert counter.next_report()["mode"] == "live"
    counter.answers(102)


def test_the_session_is_private_and_leaves_nothing(ws, counter):
    count_by(ws, 10)
    counter.update()
    with open(f"/proc/{counter.program_id()}/maps") as maps:
        session = os.path.dirname(next(line.split()[-1] for line in maps if "patch-1.so" in line))
    assert os.stat(session).st_mode & 0o077 == 0
    counter.close()
    assert not os.path.exists(session) and sorted(os.listdir(ws / "out")) == [".reweld", "app"]


@pytest.mark.parametrize("command, status", [("sh -c 'exit 3'", 3), ("sh -c 'kill -USR1 $$'", -signal.SIGUSR1),
                                             ("./missing", 127), ("", 2)])
def test_it_exits_as_the_command_did(live, command, status):
    live.run(f"live -- {command}")
    assert live.process.wait() == status


def test_signals_are_passed_on(live):
    live.run("""live sh -c 'trap "exit 7" USR2; echo ready; read line'""")
    assert live.next_line() == "ready"
    live.process.send_signal(signal.SIGUSR2)
    assert live.process.wait() == 7


def test_restart(ws, live):
    count_by(ws, 1)
    live.start("main.o step.o", "--restart")
    live.answers(1)
    count_by(ws, 10, "__thread int own;")
    assert "own" in live.update("restarted")["reason"]
    live.answers(10)
    count_by(ws, 100, "__thread int own;")
    live.update()
    live.answers(110)


def test_a_running_function_is_named_and_finishes_its_old_code(ws, live):
    source = """
        #include <stdio.h>
        static int step(void) {{ return {}; }}
        int main(void) {{ char line[9]; while (gets(line)) printf("{} %d\\n", step()), fflush(stdout); }}"""
    live.start("main.o", main=source.format(1, "old"))
    live.answers("old 1")
    ws.compile("main.c", source.format(2, "new"))
    report = live.update()
    assert (report["functions"], report["still_running"]) == (["main", "step"], ["main"])
    live.answers("old 2")


def test_blocked_calls_errno_and_registers_are_undisturbed(ws, live):
    ws.compile("value.c", "int value(void) { return 1; }")
    ws.compile("step.c", """
        #include <errno.h>
        #include <poll.h>
        #include <pthread.h>
        #include <signal.h>
        #include <sys/epoll.h>
        #include <time.h>
        #include <unistd.h>
        int value(void); _Atomic int started, woken;
        void *wait(void *kind) {
          struct epoll_event event; sigset_t none = {}; struct timespec day = {86400};
          started++;
          switch ((long)kind) {
            case 0: epoll_wait(epoll_create1(0), &event, 1, -1); break;
            case 1: poll(0, 0, 86400000); break;
            case 2: nanosleep(&day, 0); break;
            case 3: sigwaitinfo(&none, 0); break;
            case 4: sigsuspend(&none); break;
          }
          woken += 100; return 0; }
        int step(void) {
          pthread_t thread; sigset_t blocked; int was = started ? errno : 42;
          if (!started) for (long kind = 0; kind < 5; kind++) pthread_create(&thread, 0, wait, (void *)kind);
          while (started < 5) usleep(1000);
          usleep(20000);
          sigprocmask(SIG_BLOCK, 0, &blocked);
          errno = 42;
          return value() + woken + (was != 42) * 1000 + sigismember(&blocked, SIGINT) * 10000; }""")
    live.start("main.o step.o value.o -pthread")
    live.answers(1, 1)
    ws.compile("value.c", '#include <math.h>\nint value(void) { volatile double n = 8; return cbrt(n) + 0.5; }')
    live.update(arguments="main.o step.o value.o -pthread -lm")
    live.answers(2)


def test_a_lone_thread_that_is_always_busy(ws, live):
    ws.cflags = "-g -O2"
    ws.compile("value.c", "int value(void) { return 0; }")
    live.start("main.o value.o", main="""
        #include <stdio.h>
        #include <stdlib.h>
        int value(void);
        int main(void) {
          for (int last = -1;;) {
            void *volatile block = malloc(5000); free(block);
            double sum = 0; for (int i = 0; i < 64; i++) sum += i * (last + 2.0);
            if (sum != 2016 * (last + 2.0)) abort();
            if (value() != last) printf("%d\\n", ++last), fflush(stdout); } }""")
    for version in range(1, 6):
        assert live.next_line() == str(version - 1)
        ws.compile("value.c", f"int value(void) {{ return {version}; }}")
        live.update()


def test_forks_and_later_programs_are_updated_too(ws, live):
    count_by(ws, 1)
    live.start("main.o step.o", main="""
        #include <stdio.h>
        #include <unistd.h>
        int step(void);
        int main(int argc, char **argv) {
          int down[2], has_child = 0; char c;
          while (read(0, &c, 1) == 1) {
            if (has_child && c == '\\n') printf("%d ", step()), fflush(stdout);
            if (has_child) { write(down[1], &c, 1); continue; }
            if (c == '\\n') { printf("%d\\n", step()); fflush(stdout); continue; }
            pipe(down);
            if (fork()) has_child = 1;
            else { dup2(down[0], 0); close(down[1]); if (c == 'e') execl("out/app", "app", NULL); }
          } }""")
    live.answers(1)
    live.process.stdin.write(b"f")
    live.answers("2 2")
    count_by(ws, 10)
    live.update()
    live.process.stdin.write(b"f")
    live.answers("12 12 12")
    live.process.stdin.write(b"e")
    live.answers("22 22 22 10")
    count_by(ws, 100)
    live.update()
    live.answers("122 122 122 110")


def test_a_child_that_becomes_another_program_during_an_update(ws, live):
    count_by(ws, 1)
    # No code can be loaded while the child waits as for a lock. It leaves once its parent has the patch.
    live.start("main.o step.o", main="""
        #include <linux/futex.h>
        #include <stdio.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int step(void); char maps[65536]; int lock;
        int main(void) {
          int parents = fileno(fopen("/proc/self/maps", "r"));
          if (fork()) { while (getchar() >= 0) printf("%d\\n", step()), fflush(0); return 0; }
          while (!strstr(maps, "patch-")) {
            syscall(SYS_futex, &lock, FUTEX_WAIT, 0, &(struct timespec){0, 50000000});
            for (long at = 0, got; (got = pread(parents, maps + at, sizeof maps - at - 1, at)) > 0;) at += got;
          }
          execlp("sleep", "sleep", "60", NULL); }""")
    live.answers(1)
    count_by(ws, 10)
    live.update()
    live.answers(11)


def test_a_fiber_with_a_small_stack_keeps_what_lies_below_it(ws, live):
    count_by(ws, 1)
    live.start("main.o step.o -Wl,-z,now", main="""
        #include <stdio.h>
        #include <string.h>
        #include <ucontext.h>
        int step(void); struct { char neighbour[100000], stack[4096]; } fiber; ucontext_t context;
        void serve(void) {
          while (getchar() >= 0)
            printf("%d\\n", strnlen(fiber.neighbour, 100000) == 100000 ? step() : -1), fflush(0);
        }
        int main(void) {
          memset(fiber.neighbour, 'x', sizeof fiber.neighbour);
          getcontext(&context);
          context.uc_stack = (stack_t){.ss_sp = fiber.stack, .ss_size = sizeof fiber.stack};
          makecontext(&context, serve, 0);
          setcontext(&context); }""")
    live.answers(1)
    count_by(ws, 10)
    live.update()
    live.answers(11)


@needs("gdb")
def test_a_debugger_sees_new_code_moved_lines_and_old_state(ws, live):
    source = "int total = 5;\nint f(int n) {{{}\n  return n; }}\nint g(int n) {{\n  return n + 1; }}"
    ws.compile("f.c", source.format(""))
    ws.compile("step.c", """
        #include <pthread.h>
        #include <unistd.h>
        extern int total; int f(int), g(int); void *again(void *_) { for (total = 6;;) f(21), g(1), usleep(1000); }
        int step(void) { pthread_t t; pthread_create(&t, 0, again, 0); return 0; }""")
    live.start("main.o step.o f.o -pthread")
    live.answers(0)
    ws.compile("f.c", source.format("\n  int doubled = n * 2 + total;\n  n = doubled;\n\n"))
    assert live.update()["functions"] == ["f"]
    commands = "tbreak f.c:9", "continue", "delete", "break f.c:4", "continue", "print doubled", "print total", "bt"
    shown = ws.output_of(f"gdb -nx -batch -p {live.program_id()} " + " ".join(f"-ex '{line}'" for line in commands))
    for wanted in ("g (n=1) at f.c:9", "f (n=21) at f.c:4", "$1 = 48", "$2 = 6", " in again "):
        assert wanted in shown


@needs("strace")
def test_an_attached_debugger_is_named_and_linking_again_tries_again(ws, counter):
    with subprocess.Popen(["strace", "-o", os.devnull, "-qp", str(counter.program_id())]) as tracer:
        try:
            wait_until(lambda: tracer_of(counter.program_id()))
            count_by(ws, 10)
            counter.refused("debugger", str(tracer.pid))
        finally:
            tracer.terminate()
    counter.answers(2)
    counter.update()
    counter.answers(12)


@needs("strace")
@pytest.mark.parametrize("call, count", [("pwrite64", count) for count in (9, 10, 11, 12)] +
                         [("ptrace", count) for count in (7, 20)])
def test_killing_it_leaves_the_program_wholly_old_or_wholly_new(ws, live, call, count):
    source = ("int tuning = {0}; int a(void) {{ return {0}; }}"
              " int step(void) {{ return tuning * 100 + a() * 10 + {0}; }}")
    ws.compile("step.c", source.format(1))
    live.start("main.o step.o")
    live.answers(111)
    session = live.process.pid
    with subprocess.Popen(["strace", "-o", os.devnull, "-qfp", str(session), "-e", f"trace={call}",
                           "-e", f"inject={call}:signal=KILL:when={count}"]) as tracer:
        try:
            wait_until(lambda: tracer_of(session))
            ws.compile("step.c", source.format(2))
            live.link()
            wait_until(lambda: live.process.poll() is not None or live.reports())
        finally:
            tracer.terminate()
    assert live.process.poll() == -signal.SIGKILL
    # The ninth write begins the journal, and the kill comes just before a write.
    assert live.ask() in (["111", "222"] if call == "ptrace" else ["111"] if count < 10 else ["222"])


def test_watch_updates_from_a_save_and_restarts_only_when_it_must(ws, live):
    ws.compile("main.c", """
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        int step(void);
        int main(void) { int in = open("questions", O_RDWR); puts("started"); fflush(0);
                         for (char c; read(in, &c, 1) == 1; fflush(0)) printf("%d\\n", step()); }""")
    ws.write("step.c", "int count; int step(void) { return ++count; }")
    os.mkfifo(ws / "questions")

    def ask():
        (ws / "questions").write_text("?")
        return live.next_line()

    live.run("watch --now --sources step.c --build 'gcc -g main.o step.c -o out/app' --exec 'out/app >&3' --live"
             " 3>&1 >links")
    assert (live.next_line(), ask()) == ("started", "1")
    ws.write("step.c", "int count; int step(void) { return count += 10; }")
    assert (live.next_report()["mode"], ask()) == ("live", "11")
    ws.write("step.c", "long count; int step(void) { return count += 100; }")
    assert (live.next_report()["mode"], live.next_line(), ask()) == ("restarted", "started", "100")


@needs("strace")
def test_a_session_that_cannot_be_cleared_away_hides_no_other(ws, live):
    ws.compile("step.c", "int step(void) { return 1; }")
    live.start("main.o step.o")
    live.answers(1)
    ws.compile("step.c", "int step(void) { return 2; }")
    abandoned = f"/tmp/reweld-live-{os.geteuid()}/0-{os.getpid()}"
    ws.run(f"mkdir {abandoned} && touch {abandoned}/socket; strace -f -o /dev/null -P {abandoned} -P {abandoned}/socket"
           f" -e inject=unlink,unlinkat:error=ENOTEMPTY {ws.link_command(live.arguments)}")
    assert live.next_report()["mode"] == "live"
    live.answers(2)
