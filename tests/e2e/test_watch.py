"""`reweld watch`. To show that something did not happen, a test waits for a later event and looks at the order."""

import fcntl
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from background import is_alive
from watching import answer_object, expect, link, log_lines, set_answer, suspended, watching
from workspace import PRINT_ANSWER, needs


@pytest.fixture
def app(ws):
    """A workspace in which out/app prints what answer.o, outside out/, returns."""
    ws.compile("main.c", PRINT_ANSWER)
    set_answer(ws, 1)
    link(ws, "main.o answer.o")
    return ws


@pytest.mark.parametrize("delivery", ["cp new.o answer.o", "mv new.o answer.o", "rm answer.o; ln new.o answer.o",
                                      "ln -sf new.o answer.o", "touch -d 2001-01-01 new.o; cp -p new.o answer.o"])
def test_a_changed_input_is_relinked_however_it_arrives(app, delivery):
    with watching(app) as watcher:
        set_answer(app, 2, "new.o")
        app.run(delivery)
        assert expect(app, watcher, 2)["changed"] == ["answer.o"]
        set_answer(app, 3)
        expect(app, watcher, 3)
    app.run("bin/reweld verify out/app")


def test_what_changed_before_the_start_is_linked_at_once(app):
    set_answer(app, 2)
    with watching(app) as watcher:
        expect(app, watcher, 2)


def test_a_deleted_output_comes_back_only_after_a_change(app):
    link(app, "main.o answer.o", "gone")
    set_answer(app, 5, "other.o")
    link(app, "main.o other.o", "other")
    app.run("rm out/gone")
    with watching(app) as watcher:
        set_answer(app, 6, "other.o")
        expect(app, watcher, 6, "out/other")
        assert not (app / "out/gone").exists()
        set_answer(app, 2)
        watcher.wait_until((app / "out/gone").exists)


def test_links_that_appear_later_are_watched(ws):
    ws.compile("main.c", PRINT_ANSWER)
    set_answer(ws, 1)
    with watching(ws) as watcher:
        ws.run("mkdir -p 'out/new/é dir'")
        link(ws, "main.o answer.o", "new/é dir/app")
        set_answer(ws, 2)
        expect(ws, watcher, 2, "out/new/é dir/app")


def test_a_new_command_replaces_the_recorded_one(app):
    set_answer(app, 5, "other.o")
    with watching(app) as watcher:
        with suspended(watcher):
            link(app, "main.o other.o")
            set_answer(app, 2)
            set_answer(app, 6, "other.o")
        watcher.wait_until(lambda: app.run("out/app", status=None).stdout == "6\n")


def test_a_link_that_waited_for_the_lock_does_not_undo_a_newer_one(app):
    set_answer(app, 5, "other.o")
    lock = os.open(app / "out/.reweld/app", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    set_answer(app, 2)
    with watching(app) as watcher:
        children = Path(f"/proc/{watcher.process.pid}/task/{watcher.process.pid}/children")
        child = int(watcher.wait_until(children.read_text))
        assert app.output_of("out/app") == "1\n"
        os.kill(child, signal.SIGSTOP)
        watcher.wait_until(lambda: "stopped" in Path(f"/proc/{child}/status").read_text())
        os.close(lock)
        link(app, "main.o other.o")
        os.kill(child, signal.SIGCONT)
        watcher.wait_until(lambda: not is_alive(child))
        assert app.output_of("out/app") == "5\n"
    assert "failed" not in "".join(watcher.lines())


@pytest.mark.parametrize("removal", ["rm -r out", "mv out old"])
def test_the_directory_may_be_deleted_and_rebuilt(app, removal):
    with watching(app) as watcher:
        shell_in_it = os.open(app / "out", os.O_RDONLY)
        for value in (2, 3):
            with suspended(watcher):
                app.run(f"rm -rf old; {removal}; mkdir -p out/deep/objects")
            set_answer(app, 1, "out/deep/objects/answer.o")
            link(app, "main.o out/deep/objects/answer.o")
            set_answer(app, value, "out/deep/objects/answer.o")
            expect(app, watcher, value)
        os.close(shell_in_it)


def test_a_directory_of_inputs_may_be_replaced(app):
    set_answer(app, 1, "one/lib/answer.o")
    app.run("ln -s one current")
    link(app, "main.o current/lib/answer.o")
    with watching(app) as watcher:
        app.run("rm -r one")
        watcher.wait_for_note("current/lib/answer.o, which is missing")
        set_answer(app, 2, "one/lib/answer.o")
        expect(app, watcher, 2)
        set_answer(app, 3, "two/lib/answer.o")
        app.run("ln -sfn two current")
        expect(app, watcher, 3)
        set_answer(app, 4, "two/lib/answer.o")
        expect(app, watcher, 4)


def test_changes_survive_an_overflowing_event_queue(app):
    queue_size = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with watching(app) as watcher:
        with suspended(watcher):
            for number in range(queue_size + 1):
                os.close(os.open(app / f"noise{number % 2}", os.O_CREAT | os.O_WRONLY))
            set_answer(app, 2)
        expect(app, watcher, 2)
        set_answer(app, 3)
        expect(app, watcher, 3)


def test_the_watch_limit_is_named(app):
    # The limit can be lowered for a user namespace of one's own, without touching the system's.
    limited = "unshare --map-root-user sh -c 'echo 2 > /proc/sys/user/max_inotify_watches && {}'"
    if app.run(limited.format("true"), status=None).returncode != 0:
        pytest.skip("user namespaces are not available")
    assert "fs.inotify.max_user_watches" in app.run(limited.format("exec bin/reweld watch out"), status=1).stderr


def test_a_burst_of_changes_is_one_link(app):
    with watching(app) as watcher:
        with suspended(watcher):
            for value in range(2, 10):
                set_answer(app, value)
        expect(app, watcher, 9)
        set_answer(app, 10)
        expect(app, watcher, 10)
    assert len(watcher.lines()) == 2


@pytest.mark.parametrize("name", ["answer.o", "libanswer.a"])
def test_a_half_written_input_is_waited_for(app, name):
    app.archive("libanswer.a", "answer.o")
    link(app, f"main.o {name}")
    set_answer(app, 2, "new/answer.o")
    app.archive("new/libanswer.a", "new/answer.o")
    whole = (app / "new" / name).read_bytes()
    with watching(app) as watcher:
        app.write(name, whole[:-100])
        watcher.wait_for_note(f"out/app waits for {name}, which is incomplete")
        assert watcher.lines() == [] and app.output_of("out/app") == "1\n"
        app.write(name, whole)
        expect(app, watcher, 2)


def test_an_error_is_shown_and_watching_goes_on(app):
    with watching(app) as watcher:
        app.write("answer.o", answer_object(app, 2, name="misspelt"))
        report = watcher.next_link()
        assert report["mode"] == "failed" and "undefined symbol: answer" in report["messages"]
        assert app.output_of("out/app") == "1\n"
        set_answer(app, 3)
        expect(app, watcher, 3)


def test_libraries_are_linked_before_their_users(ws):
    ws.compile("main.c", PRINT_ANSWER)
    set_answer(ws, 1)
    link(ws, "-shared answer.o", "libz.so.1")
    ws.run("ln -s libz.so.1 out/libz.so")
    link(ws, "main.o out/libz.so")
    with watching(ws) as watcher:
        with suspended(watcher):
            ws.compile("main.c", PRINT_ANSWER.replace("answer", "renamed"))
            ws.write("answer.o", answer_object(ws, 2, name="renamed"))
        assert watcher.next_link()["output"] == "out/libz.so.1"
        expect(ws, watcher, 2)


@pytest.mark.parametrize("tool", ["make", pytest.param("ninja", marks=needs("ninja"))])
def test_the_build_tool_still_runs_its_own_link_step(app, tool):
    command = f"{app.link_command('main.o answer.o')} && echo ran >> log"
    app.write("Makefile", f"out/app: main.o answer.o\n\t{command}")
    app.write("build.ninja", f"rule link\n  command = {command}\nbuild out/app: link main.o answer.o")
    app.run(f"rm out/app && {tool}")
    with watching(app) as watcher:
        set_answer(app, 2)
        expect(app, watcher, 2)
        app.run(f"{tool} && {tool}")
    assert log_lines(app) == ["ran", "ran"]
    assert app.reports()[-1]["mode"] == "unchanged"


def test_a_link_of_temporary_inputs_is_named_once(app):
    set_answer(app, 1, "other.o")
    with watching(app) as watcher:
        link(app, "main.c other.o", "quick")
        report = watcher.next_link()
        assert (report["output"], report["mode"]) == ("out/quick", "unwatchable") and "temporary" in report["reason"]
        link(app, "main.c other.o", "quick")
        set_answer(app, 2)
        expect(app, watcher, 2)


def test_a_copied_directory_does_not_relink_the_original(app):
    app.run("cp -a out copy")
    with watching(app, directory="copy") as watcher:
        set_answer(app, 2)
        assert "moved or copied" in watcher.next_link()["messages"]
    assert app.output_of("out/app") == "1\n"


def test_lines_are_plain_in_a_pipe_and_coloured_on_a_terminal(app):
    with watching(app, "") as watcher:
        set_answer(app, 2)
        line = watcher.next_line()
        assert line.startswith("out/app: patched in ") and line.endswith(" ms; changed answer.o")
    app.env.update(TERM="xterm", NO_COLOR="")
    screen, terminal = pty.openpty()
    with watching(app, "", stdout=terminal):
        os.close(terminal)
        set_answer(app, 3)
        assert os.read(screen, 100).startswith(b"\033[32mout/app")
    os.close(screen)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_exec_restarts_the_program_and_a_signal_stops_all_of_it(app, number):
    with watching(app, "--json --exec 'out/app >> log; echo noise; sleep 1000 & echo $! >> pids; wait'") as watcher:
        for runs, value in enumerate((2, 3), 1):
            set_answer(app, value)
            expect(app, watcher, value)
            watcher.wait_until(lambda: len(log_lines(app, "pids")) == runs)
        assert log_lines(app) == ["2", "3"]
        assert [is_alive(pid) for pid in log_lines(app, "pids")] == [False, True]
        assert watcher.stop(number) == 0
        assert not is_alive(log_lines(app, "pids")[1])


def test_a_program_that_ignores_sigterm_is_killed(app):
    with watching(app, "--now --exec 'trap \"\" TERM; echo $$ >> pids; exec sleep 1000'") as watcher:
        watcher.wait_until(lambda: log_lines(app, "pids"))
    assert not is_alive(log_lines(app, "pids")[0])


def test_exec_follows_a_link_by_the_build_tool_too(app):
    with watching(app, "--exec 'out/app >> log'") as watcher:
        with suspended(watcher):
            set_answer(app, 2)
            link(app, "main.o answer.o")
        watcher.wait_for_note("ended with status 0")
    assert log_lines(app) == ["2"]


def test_a_save_builds_and_nothing_is_linked_or_run_until_the_build_ends(app):
    app.write("src/deep/answer.c", "int answer(void) { return 1; }")
    build = "gcc -c src/deep/answer.c && echo built >> log && read line < gate"
    app.run("mkfifo gate")
    with watching(app, f"--json --sources src --build '{build}' --exec 'out/app >> log'") as watcher:
        app.write("src/.answer.c.swp", "an editor's")
        app.write("src/deep/answer.c", "a syntax error")
        watcher.wait_for_note("failed with status 1")
        app.write("src/deep/answer.c", "int answer(void) { return 2; }")
        watcher.wait_until(lambda: log_lines(app) == ["built"])
        app.write("src/deep/answer.c", "int answer(void) { return 3; }")
        app.write("gate", "open")
        watcher.wait_until(lambda: log_lines(app) == ["built", "built"])
        assert watcher.lines() == []
        app.write("gate", "open")
        expect(app, watcher, 3)
        watcher.wait_for_note("ended with status 0")
    assert log_lines(app) == ["built", "built", "3"]


def test_a_build_that_writes_among_the_sources_comes_to_rest(ws):
    ws.write("main.c", PRINT_ANSWER)
    ws.write("Makefile", "app: main.o answer.o\n\t$(CC) $^ -o $@")
    ws.write("answer.c", "int answer(void) { return 1; }")
    options = "--json --now --sources . --build 'date +%N > stamp.h; make' --exec './app >> log'"
    with watching(ws, options, directory=".") as watcher:
        assert watcher.next_link()["mode"] == "full"
        watcher.wait_until(lambda: log_lines(ws) == ["1"])
        assert "stamp.h" in watcher.notes()
        ws.write("answer.c", "int answer(void) { return 2; }")
        watcher.wait_until(lambda: log_lines(ws) == ["1", "2"])


@needs("cargo")
def test_one_command_gives_cargo_the_save_to_run_loop(ws):
    ws.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]')
    ws.write("src/main.rs", 'fn main() { println!("1"); }')
    ws.env.pop("CARGO_TARGET_DIR", None)
    options = "--json --now --sources . --build 'cargo build --offline' --exec 'target/debug/app >> log'"
    with watching(ws, options, directory="target") as watcher:
        watcher.wait_until(lambda: log_lines(ws) == ["1"])
        ws.write("src/main.rs", 'fn main() { println!("2"); }')
        watcher.wait_until(lambda: log_lines(ws) == ["1", "2"])
        assert [watcher.next_link()["mode"] for _ in range(3)] == ["unwatchable", "full", "patched"]


def test_an_idle_watcher_sleeps_without_a_timeout(app):
    if subprocess.run(["cat", "/proc/self/syscall"], capture_output=True).returncode != 0:
        pytest.skip("the kernel does not show system calls")
    with watching(app) as watcher:
        set_answer(app, 2)
        expect(app, watcher, 2)
        poll, forever = "7", "0xffffffff"

        def waits_forever():
            call = Path(f"/proc/{watcher.process.pid}/syscall").read_text().split()
            return call[0] == poll and call[3].startswith(forever)
        watcher.wait_until(waits_forever)


def test_an_output_that_something_else_wrote_last_is_run_and_not_linked_over(app):
    set_answer(app, 5, "other.o")
    with watching(app, "--exec 'out/app >> log'") as watcher:
        with suspended(watcher):
            set_answer(app, 3)
            app.run("sleep 0.02 && gcc -fuse-ld=bfd main.o other.o -o out/app")
        watcher.wait_for_note("ended with status 0")
        assert log_lines(app) == ["5"] and watcher.lines() == []
        set_answer(app, 2)
        watcher.wait_until(lambda: log_lines(app) == ["5", "2"])


def test_a_directory_of_inputs_is_watched_again_after_a_build_that_needed_no_link(app):
    app.run("mkdir objects && mv answer.o objects")
    link(app, "main.o objects/answer.o")
    rebuild = f"mv objects old && cp -r old objects && {app.link_command('main.o objects/answer.o')}"
    with watching(app, "--exec 'out/app >> log'") as watcher:
        with suspended(watcher):
            app.run(f"bin/reweld run -- sh -c '{rebuild} -Wl,-z,now && strip out/app'")
        watcher.wait_for_note("ended with status 0")
        set_answer(app, 2, "objects/answer.o")
        watcher.wait_until(lambda: log_lines(app) == ["1", "2"])


def test_an_input_that_only_a_failed_link_read_is_watched(app):
    app.archive("libanswer.a", "answer.o", thin=True)
    link(app, "main.o libanswer.a")
    app.write("new.o", answer_object(app, 2, name="misspelt"))
    with watching(app) as watcher:
        app.archive("libanswer.a", "new.o", thin=True)
        watcher.wait_until(lambda: "undefined symbol" in "".join(watcher.lines()))
        set_answer(app, 2, "new.o")
        watcher.wait_until(lambda: '"patched"' in "".join(watcher.lines()))
    assert app.output_of("out/app") == "2\n"


def test_an_input_that_is_no_longer_listed_is_not_waited_for(app):
    app.write("objects.ld", "INPUT(answer.o)")
    link(app, "main.o objects.ld")
    set_answer(app, 2, "new.o")
    with watching(app) as watcher:
        with suspended(watcher):
            app.run("rm answer.o; echo 'INPUT(new.o)' > objects.ld")
        watcher.wait_until(lambda: app.run("out/app", status=None).stdout == "2\n")


def test_inputs_that_are_meant_to_look_unfinished_are_not_waited_for(app):
    app.run("touch empty.ld libstub.a; head -c 16 /dev/zero > table.bin")
    link(app, "main.o answer.o empty.ld libstub.a -Wl,-z,noexecstack,-b,binary,table.bin,-b,default")
    with watching(app) as watcher:
        with suspended(watcher):
            app.run("head -c 8 /dev/zero > table.bin; touch empty.ld")
            set_answer(app, 2)
        expect(app, watcher, 2)
