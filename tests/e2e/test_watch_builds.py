"""The watcher never runs a program that no build would have made."""

import fcntl
import os
import signal

import pytest

from background import Background
from watching import expect, link, log_lines, set_answer, suspended, watching
from workspace import PRINT_ANSWER, needs

pytestmark = needs("make")

# Every version prints 2, but a.o of one with b.o of another prints 1.
FIELDS = "struct P { int x, y; };"
SWAPPED = "struct P { int y, x; };"
BREAKS_B = "struct P { int y, renamed; };"


@pytest.fixture
def project(ws):
    """A built project. While the pipe `gate` exists, make stops between a.o and b.o until a line is written to it."""
    ws.write("p.h", FIELDS)
    ws.write("a.c", '#include "p.h"\nvoid fill(struct P *);\n'
                    'int main(void) { struct P p; fill(&p); __builtin_printf("%d\\n", p.y); }')
    ws.write("b.c", '#include "p.h"\nvoid fill(struct P *p) { p->x = 1; p->y = 2; }')
    ws.write("Makefile", "app: a.o b.o\n\tcc $^ -o $@\na.o: p.h\nb.o: b.c p.h\n"
                         "\tif [ -p gate ]; then read line < gate; fi; cc -c b.c")
    for variable in ("MAKEFLAGS", "CFLAGS", "CC"):
        ws.env.pop(variable, None)
    ws.run("bin/reweld run -- make")
    return ws


def come_to_rest(ws, watcher):
    """Returns once the watcher has dealt with all that happened before, by giving it one more link to make."""
    set_answer(ws, len(watcher.lines()) + 100, "probe/answer.o")
    links = sum("probe.so" in line for line in watcher.lines())
    watcher.wait_until(lambda: sum("probe.so" in line for line in watcher.lines()) > links)


def add_probe(ws):
    set_answer(ws, 0, "probe/answer.o")
    ws.run("bin/ld -shared probe/answer.o -o probe/probe.so")


@pytest.mark.parametrize("build", ["make", "sh -c 'cd {root} && make'"])
def test_nothing_is_linked_or_run_during_a_build_in_another_terminal(project, build):
    with watching(project, "--exec './app >> log'", ".") as watcher:
        project.run("mkfifo gate")
        project.write("p.h", SWAPPED)
        with Background(project, f"run -- {build.format(root=project.root)}", name="run",
                        directory="/proc" if "cd" in build else None) as run:
            watcher.wait_for_note("waiting for `")
            assert watcher.lines() == [] and log_lines(project) == []
            project.write("gate", "open")
            assert run.process.wait() == 0
        watcher.wait_for_note("ended with status 0")
    assert log_lines(project) == ["2"]


@pytest.mark.parametrize("watcher_is_first", [True, False])
def test_nor_after_one_that_failed(project, watcher_is_first):
    def fail():
        project.write("p.h", BREAKS_B)
        project.run("bin/reweld run -- make; bin/reweld run -- make; bin/reweld run -- true")
    if not watcher_is_first:
        fail()
    with watching(project, "--exec './app >> log'", ".") as watcher:
        if watcher_is_first:
            fail()
        watcher.wait_for_note("app is not linked, because `make` failed")
        assert project.output_of("./app") == "2\n"
        project.write("p.h", SWAPPED)
        project.run("bin/reweld run -- make -j2")
        watcher.wait_for_note("ended with status 0")
    assert log_lines(project) == ["2"]


def test_nor_after_one_that_was_killed(project):
    with watching(project, "", ".") as watcher:
        project.run("mkfifo gate")
        project.write("p.h", SWAPPED)
        with Background(project, "run -- make", name="run") as run:
            watcher.wait_for_note("waiting for `make`")
            watcher.wait_until(lambda: any("read line" in line for line in run.lines()))  # So a.o is new.
            run.stop(signal.SIGKILL)
        watcher.wait_for_note("because `make` failed")
    os.close(os.open(project / "gate", os.O_RDWR))  # For a shell that has outlived make.
    assert project.output_of("./app") == "2\n"


def test_nor_with_what_the_compiler_of_a_killed_build_writes_later(project):
    add_probe(project)
    with watching(project, "", ".") as watcher:
        project.write("p.h", SWAPPED)
        project.run("bin/reweld run -- sh -c 'cc -c a.c -o draft.o; kill -9 $PPID'", status=None)
        set_answer(project, 1, "probe/answer.o")
        watcher.wait_for_note("probe.so is not linked")  # So it has seen the build end.
        project.run("mv draft.o a.o")
        watcher.wait_for_note("app is not linked")
    assert project.output_of("./app") == "2\n"


def test_nor_with_what_a_failed_build_wrote_after_the_link_was_started(project):
    lock = os.open(project / ".reweld/app", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)  # The link waits for it before it reads any input.
    project.run("touch b.o")
    with watching(project, "", ".") as watcher:
        try:
            watcher.wait_until(watcher.children)
            project.write("p.h", BREAKS_B)
            project.run("bin/reweld run -- make", status=2)
        finally:
            os.close(lock)
        watcher.wait_until(lambda: watcher.lines() or "app is not linked" in watcher.notes())
        assert watcher.lines() == []
    assert project.output_of("./app") == "2\n"


def test_nor_with_what_a_failed_build_wrote_while_the_link_was_ending(project):
    project.run("bin/reweld run -- cc a.o b.o -o app -Wl,-Map=map; rm map; mkfifo map")
    project.run("cc -c b.c -O1")
    # The map comes last, and does not fit into this pipe.
    with open(project / "map", "rb+", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(pipe.fileno(), False)
        with watching(project, "", ".") as watcher:
            watcher.wait_until(lambda: pipe.read(1))
            project.write("p.h", BREAKS_B)
            project.run("bin/reweld run -- make", status=2)
            watcher.wait_until(lambda: not pipe.read() and (watcher.lines()[1:] or "is not linked" in watcher.notes()))
    assert project.output_of("./app") == "2\n"


def test_its_own_failed_build_keeps_the_good_program_and_shows_an_error_once(project):
    add_probe(project)
    with watching(project, "--sources . --ignore scratch.s --build 'make -s'", ".") as watcher:
        project.write("p.h", BREAKS_B)
        watcher.wait_for_note("failed with status 2")
        come_to_rest(project, watcher)
        assert project.output_of("./app") == "2\n"
        project.write("b.c", "")
        watcher.wait_until(lambda: watcher.notes().count("failed with status 2") == 2)
        come_to_rest(project, watcher)
    assert (watcher.notes() + "".join(watcher.lines())).count("undefined symbol") == 1


def test_a_save_during_someone_elses_build_waits_for_it_and_is_built(project):
    project.write("Makefile", "app: a.o b.o\n\tcc $^ -o $@\nb.o: b.c\n\tcc -c b.c -o draft\n"
                              "\tif [ -p gate ]; then read line < gate; rm gate; fi; cp draft b.o")
    project.run("mkfifo gate; touch b.c")
    with watching(project, "--sources . --build make --exec './app >> log'", ".") as watcher:
        with Background(project, "run -- make", name="run") as run:
            run.wait_until(lambda: any("gate" in line for line in run.lines()))
            project.write("b.c", "void fill(int *p) { p[1] = 3; }")
            watcher.wait_for_note("waiting for `make`")
            project.write("gate", "open")
            run.process.wait()
        watcher.wait_until(lambda: "3" in log_lines(project))


def test_a_build_that_only_compiles_is_linked_once_it_succeeds(project):
    with watching(project, "--json --exec './app >> log'", ".") as watcher:
        project.write("p.h", BREAKS_B)
        project.run("bin/reweld run -- make a.o b.o", status=2)
        project.write("b.c", "void fill(int *p) { *p = 3; }")
        project.run("bin/reweld run -- make a.o b.o")
        watcher.wait_for_note("ended with status 0")
    assert log_lines(project) == ["3"]


@pytest.mark.parametrize("command, directory", [("sleep 1000", "/proc"), ("sh -s", None)])
def test_a_run_elsewhere_or_a_shell_holds_nothing_up(linked, command, directory):
    linked.run("mkfifo keys")
    keys = os.open(linked / "keys", os.O_RDWR)
    with Background(linked, f"run -- {command} < {linked / 'keys'}", name="run", directory=directory) as run:
        run.wait_until(run.children)
        with watching(linked) as watcher:
            set_answer(linked, 2)
            expect(linked, watcher, 2)
    os.close(keys)


@pytest.mark.parametrize("removal", ["rm old", "true"])
def test_a_target_that_the_build_no_longer_makes_is_left_alone(project, removal):
    project.run(f"cp a.o old.o && bin/reweld run -- cc old.o b.o -o old && {removal}")
    with watching(project, "--json --sources . --build make --exec './app >> log'", ".") as watcher:
        project.write("p.h", SWAPPED)
        watcher.wait_for_note("ended with status 0")
    assert log_lines(project) == ["2"] and '"old"' not in "".join(watcher.lines())
    assert project.output_of("! test -e old || ./old") == ("2\n" if removal == "true" else "")


def test_what_the_build_does_after_its_link_is_not_undone(project):
    with watching(project, "--sources . --build 'make && strip app' --exec './app >> log'", ".") as watcher:
        project.write("p.h", SWAPPED)
        watcher.wait_for_note("ended with status 0")
    assert ".symtab" not in project.output_of("readelf -S app")


@pytest.mark.parametrize("launcher", ["", "bin/reweld run --"])
def test_a_command_that_builds_links_with_reweld_and_is_not_restarted_by_itself(project, launcher):
    project.write("tests.mk", "check: t\n\t./t >> log\nt: t.o b.o\n\tcc $^ -o $@\nt.o: a.c p.h\n\tcc -c a.c -o $@")
    options = f"--now --sources . --build make --exec 'echo start >> log; {launcher} make -f tests.mk'"
    with watching(project, options, ".") as watcher:
        watcher.wait_for_note("ended with status 0")
        project.write("p.h", SWAPPED)
        watcher.wait_until(lambda: watcher.notes().count("ended with status 0") == 2)
        assert log_lines(project) == ["start", "2", "start", "2"]
    assert {"full", "patched"} <= {report["mode"] for report in project.reports() if report["output"] == "t"}


def test_a_failed_link_restarts_nothing(ws):
    ws.compile("main.c", 'int answer(void); int main(void) { __builtin_printf("%d\\n", answer()); }')
    set_answer(ws, 1)
    link(ws, "-shared answer.o", "lib.so")
    link(ws, "main.o out/lib.so")
    with watching(ws, "--json --exec 'out/app >> log || echo broken >> log'") as watcher:
        ws.compile("answer.c", "int renamed;")
        watcher.wait_until(lambda: '"failed"' in "".join(watcher.lines()))
        set_answer(ws, 2)
        watcher.wait_for_note("ended with status 0")
    assert log_lines(ws) == ["2"]


def test_links_that_cannot_be_repeated_get_one_note_or_none(linked):
    linked.run(" && ".join(linked.link_command("main.c answer.o", name) for name in "xyz"))
    for options, notes in (("", 1), ("--sources . --build true", 0)):
        with watching(linked, options) as watcher:
            assert "".join(watcher.lines()).count("unwatchable") == notes


def test_a_restart_waits_until_the_programs_failed_link_is_mended(ws):
    ws.compile("main.c", PRINT_ANSWER)
    set_answer(ws, 1)
    link(ws, "-shared answer.o", "lib.so")
    link(ws, "main.o out/lib.so")
    add_probe(ws)
    ws.run("cp main.o good.o")
    with watching(ws, "--json --exec 'echo start >> log; out/app >> log'", ".") as watcher:
        with suspended(watcher):
            set_answer(ws, 2)
            ws.compile("main.c", PRINT_ANSWER.replace("answer", "misspelt"))
        watcher.wait_until(lambda: '"failed"' in "".join(watcher.lines()))
        come_to_rest(ws, watcher)
        come_to_rest(ws, watcher)
        assert log_lines(ws) == []
        ws.run("cp good.o main.o")
        watcher.wait_for_note("ended with status 0")
    assert log_lines(ws) == ["start", "2"]


def test_a_restart_that_a_failed_link_put_off_follows_an_unchanged_one(linked):
    linked.run("cp main.o tool.o")
    link(linked, "tool.o answer.o", "tool")
    with watching(linked, "--json --exec 'out/app >> log'") as watcher:
        with suspended(watcher):
            linked.compile("main.c", PRINT_ANSWER.replace("answer()", "answer() + 1"))
            linked.run("mv tool.o good.o")
            linked.compile("tool.c", "int no_main;")
        watcher.wait_until(lambda: all(mode in "".join(watcher.lines()) for mode in ('"failed"', '"patched"')))
        linked.run("mv good.o tool.o")
        watcher.wait_for_note("ended with status 0")
    assert log_lines(linked) == ["2"]


def test_a_link_elsewhere_does_not_start_what_a_failed_build_left(project):
    add_probe(project)
    with watching(project, "--exec './app >> log'", ".") as watcher:
        project.write("p.h", BREAKS_B)
        project.run("bin/reweld run -- make", status=2)
        watcher.wait_for_note("app is not linked")
        come_to_rest(project, watcher)
        come_to_rest(project, watcher)
        assert log_lines(project) == []


def test_a_parallel_build_is_waited_for_while_a_compiler_outlasts_its_link(linked):
    linked.write("slow-cc", "#!/bin/sh\ncp f.c read; read line < gate; cp read f.o")
    linked.write("Makefile", "f.o: f.c\n\tcp f.c f.o")
    linked.write("other", f"./slow-cc -c &\nuntil [ -s read ]; do sleep 0.01; done\n"
                          f"{linked.link_command('main.o answer.o')}; echo linked; wait")
    linked.run("mkfifo gate; chmod +x slow-cc; echo old > f.c")
    with watching(linked, "--sources f.c --build make --exec 'cat f.o >> log'") as watcher:
        with Background(linked, "run -- sh other", name="run") as run:
            run.wait_until(run.lines)
            linked.write("f.c", "new")
            try:
                watcher.wait_until(lambda: "waiting for" in watcher.notes())
                assert not (linked / "f.o").exists()
            finally:
                linked.write("gate", "open")
            run.process.wait()
        watcher.wait_for_note("ended with status")
    assert log_lines(linked) == ["new"]
