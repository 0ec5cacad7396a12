"""Which changes start a build under `reweld watch --sources`, and that no save is lost."""

import shlex
from contextlib import contextmanager

import pytest

from watching import log_lines, suspended, watching
from workspace import needs


class Loop:
    """A watcher whose build only counts. A build is followed by a run, and that by a rest."""

    def __init__(self, ws, watcher):
        self.ws, self.watcher = ws, watcher

    def rounds(self):
        return self.watcher.notes().count("ended with status")

    def builds(self, change):
        before = self.rounds()
        with suspended(self.watcher):  # However slow the change is, it is seen as one.
            self.ws.run(change)
        self.watcher.wait_until(lambda: self.rounds() > before)

    def ignores(self, change):
        """A build that the change started would come before the one for marker.c, and find no mark."""
        with suspended(self.watcher):
            self.ws.run(f"rm -f log; {change}")
        self.ws.run("sleep 0.15; touch .marked")
        self.builds("touch src/marker.c")
        assert log_lines(self.ws) == ["marked"], change
        self.ws.run("rm .marked")


@contextmanager
def loop(ws, options="--sources src"):
    ws.write("src/marker.c", "")
    build = "if [ -e .marked ]; then echo marked; else echo early; fi >> log"
    with watching(ws, f"{options} --build '{build}' --exec true") as watcher:
        yield Loop(ws, watcher)


def test_sources_may_be_files_extensions_and_globs(ws):
    for name in ("VERSION", "other.txt", "assets/deep/a.glsl", "assets/a.c"):
        ws.write(name, "")
    options = "--sources src --sources VERSION --sources 'assets/**/*.glsl' --sources '*.lua' --exts 'txt, .tar.gz'"
    with loop(ws, options) as watch:
        for change in ("echo 2 > VERSION", "echo 3 > new; mv new VERSION", "rm VERSION", "touch VERSION",
                       "touch src/a.txt", "touch src/a.tar.gz", "touch assets/deep/a.glsl", "touch assets/b.glsl",
                       "touch assets/deep/new.lua"):
            watch.builds(change)
        watch.ignores("touch other.txt assets/a.c top.glsl src/a.gz src/a.c~ src/.#a.c")


def test_ignore_patterns(ws):
    ws.run("mkdir -p src/gen src/deep/gen src/third src/deep/third src/x")
    options = "--sources src --ignore gen/ --ignore src/third --ignore '*.pb.*' --ignore '!keep.pb.h' --ignore ./src/x/"
    with loop(ws, f"{options} --ignore '!./src/own.pb.h'") as watch:
        watch.ignores("touch src/gen/a.c src/deep/gen/a.c src/third/a.c src/deep/a.pb.cc src/x/a.c")
        watch.builds("touch src/deep/third/a.c")
        watch.builds("touch src/keep.pb.h")
        watch.builds("touch src/own.pb.h")


IGNORE_FILES = {
    ".gitignore": "\r\n".join([
        "\ufeffbom.c", "# comment.c", "", "*.gen.c  ", "!keep.gen.c", "/top.c", "src/anchored.c", "built/",
        "**/cache/*.h", "src/all/**", "!src/all/but.c", "\\#hash.c", "v[0-9].c", "é dir", "file.c/", "a/**/z.c"]),
    "src/deep/.gitignore": "!other.gen.c\nlocal.c\n/here.c",
    ".git/info/exclude": "mine.c",
}
CANDIDATES = """bom.c comment.c a.gen.c keep.gen.c top.c anchored.c deep/anchored.c built/a.c built/keep.gen.c
    cache/a.h cache/in/a.h all/a.c all/but.c #hash.c v1.c vx.c file.c deep/other.gen.c deep/local.c local.c deep/here.c
    deep/in/here.c mine.c""".split() + ["é dir/a.c"]


@needs("git")
def test_gitignore_is_read_as_git_reads_it(ws):
    ws.env.update(HOME=str(ws.root), XDG_CONFIG_HOME="")
    ws.run("git init -q")
    for name, text in {**IGNORE_FILES, **{f"src/{name}": "" for name in CANDIDATES}}.items():
        ws.write(name, text.encode())
    paths = [f"src/{name}" for name in CANDIDATES]
    ignored = ws.output_of(f"git -c core.quotePath=off check-ignore {shlex.join(paths)}").splitlines()
    assert len(ignored) == 13
    with loop(ws) as watch:
        watch.ignores(f"touch {shlex.join(ignored)}")
        for path in sorted(set(paths) - set(ignored)):
            watch.builds(f"touch {shlex.quote(path)}")
        watch.ignores("echo vx.c > .gitignore")
        watch.ignores("touch src/vx.c")
        watch.builds("touch src/built/a.c")


@pytest.mark.parametrize("options", ["--sources src --no-vcs-ignore", "--sources src/gen", "--sources src/gen/a.c"])
def test_what_git_ignores_can_be_asked_for(ws, options):
    ws.write(".gitignore", "gen\n*.c")
    ws.write("src/gen/a.c", "")
    with loop(ws, options) as watch:
        watch.builds("touch src/gen/a.c")


def test_symbolic_links_are_followed(ws):
    for name in ("far/one/file", "far/two/file", "far/lib/deep/a.c", "far/later/a.c"):
        ws.write(name, "")
    ws.run("mkdir src; ln -s one far/current; ln -s ../far/current/file src/a.c; ln -s ../far/lib src/lib")
    ws.run("ln -s .. src/up; ln -s .. far/lib/deep/cycle; ln -s loop.c src/loop.c")
    with loop(ws) as watch:
        for change in ("echo > far/one/file", "touch new; mv new far/one/file", "ln -sfn two far/current",
                       "echo > far/two/file", "touch far/lib/deep/a.c", "mkdir far/lib/new; touch far/lib/new/b.c",
                       "ln -s ../far/later src/later", "touch far/later/a.c", "rm src/later"):
            watch.builds(change)
        watch.ignores("touch far/one/file far/later/a.c beside.c")


def test_directories_may_come_and_go(ws):
    ws.write("new/deep/a.c", "")
    with loop(ws) as watch:
        for change in ("mv new src/new", "touch src/new/deep/a.c", "mv src/new away", "mv src old; cp -r old src",
                       "touch src/marker.c"):
            watch.builds(change)
        watch.ignores("mkdir src/empty; touch away/deep/a.c old/marker.c")


@pytest.mark.parametrize("formatter", ["true", "sed -i s/x/y/ f.c"])
def test_a_file_that_is_saved_during_every_build_is_never_written_off(ws, formatter):
    ws.run("mkfifo gate; touch f.c")
    build = f"{formatter}; cat f.c >> log; echo >> builds; read line < gate; true"
    with watching(ws, f"--now --sources . --build '{build}'") as watcher:
        for version in range(1, 16):
            watcher.wait_until(lambda: (ws / "builds").exists() and len((ws / "builds").read_text()) == version)
            ws.write("f.c", str(version))
            ws.write("gate", "open")
        watcher.wait_until(lambda: log_lines(ws)[-1:] == ["15"])


@needs("make")
def test_a_save_between_a_compilers_reading_and_its_writing_is_built(ws):
    ws.write("f.c", "old")
    ws.write("Makefile", "f.o: f.c\n\tcp f.c read; if [ -p gate ]; then read line < gate; rm gate; fi; cp read f.o")
    ws.run("mkfifo gate")
    with watching(ws, "--now --sources . --build make --exec 'cat f.o >> log'") as watcher:
        watcher.wait_until(lambda: log_lines(ws, "read"))
        ws.write("f.c", "new")
        ws.run("sleep 0.02; echo > gate")
        watcher.wait_for_note("ended with status")
    assert log_lines(ws) == ["new"]


@pytest.mark.parametrize("options", ["", "--cancel-build"])
def test_what_the_build_writes_starts_no_other_build(ws, options):
    ws.write("generate", """
        echo built >> log
        date +%N > a.h
        date +%N > draft && mv draft b.h
        sed -i "s/.*/$(date +%N)/" c.h
        mkdir -p new && cd new && awk 'BEGIN { srand(); print rand() > "../new/d.h" }' && cp ../a.h . && sleep 0.1""")
    ws.write("c.h", "old")
    with watching(ws, f"--now --sources . --build 'sh generate' --exec 'echo ran >> log' {options}") as watcher:
        watcher.wait_for_note("ended with status")
        ws.write("main.c", "")
        watcher.wait_until(lambda: watcher.notes().count("ended with status") == 2)
    assert log_lines(ws) == ["built", "ran"] * 2 and watcher.notes().count("the build writes") == 1


@pytest.mark.parametrize("content, builds", [("same", 2), ("$$", 51)])
def test_a_writer_that_cannot_be_traced_comes_to_rest_too(ws, content, builds):
    ws.write("generate", f"echo built >> log; echo {content} > a.h")
    with watching(ws, "--now --sources . --build 'env -u LD_PRELOAD sh generate' --exec true") as watcher:
        watcher.wait_for_note("ended with status")
    assert len(log_lines(ws)) == builds and ("--ignore" in watcher.notes()) == (content != "same")


def test_a_save_may_cancel_the_build(ws):
    ws.write("f.c", "sleep 1000")
    options = "--now --sources . --cancel-build --build 'echo started >> log; . ./f.c' --exec 'echo ran >> log'"
    with watching(ws, options) as watcher:
        watcher.wait_until(lambda: log_lines(ws))
        ws.write("f.c", "true")
        watcher.wait_for_note("ended with status")
    assert log_lines(ws) == ["started", "started", "ran"] and "cancelled" in watcher.notes()


@pytest.mark.parametrize("flag", ["", "-Wl,--no-incremental"])
def test_a_restart_may_depend_on_a_change_of_the_program(linked, flag):
    other = "gcc main.o answer.o -Wl,--defsym=other=$$ -o out/other"
    build = f"gcc -c answer.c && gcc main.o answer.o {flag} -o out/app && {other} && echo built >> log"
    options = f"--now --sources . --build '{build}' --exec 'out/app >> log' --restart-if-changed"
    with watching(linked, options) as watcher:
        watcher.wait_for_note("ended with status")
        linked.run("echo '// A comment.' >> answer.c")
        watcher.wait_until(lambda: len(log_lines(linked)) > 2 and not watcher.children())
        linked.write("answer.c", "int answer(void) { return 2; }")
        watcher.wait_until(lambda: "2" in log_lines(linked))
    assert log_lines(linked) == ["built", "1", "built", "built", "2"]


@needs("make")
@pytest.mark.parametrize("change", ["mv backup f.c",
                                    "bin/reweld run -- sh -c 'cc -c f.c -o draft; echo new > f.c; echo old > f.o'"])
def test_a_source_that_is_no_newer_than_its_stale_object_is_built(ws, change):
    ws.write("Makefile", "f.o: f.c\n\tcp f.c f.o")
    ws.run("echo new > backup; touch f.c f.o")
    with watching(ws, "--sources . --build make --exec 'cat f.o >> log'", ".") as watcher:
        with suspended(watcher):
            ws.run(change)
        watcher.wait_for_note("ended with status")
    assert log_lines(ws) == ["new"]


def test_an_edit_that_is_undone_during_a_build_is_built(ws):
    ws.run("mkfifo gate second; touch f.c")
    build = "echo built >> builds; read line < gate; cp f.c f.o; [ $line = last ] || read line < second"
    with watching(ws, f"--now --sources . --build '{build}' --exec 'cat f.o >> log'") as watcher:
        watcher.wait_until(lambda: log_lines(ws, "builds"))
        ws.write("f.c", "kept")
        ws.write("gate", "last")
        watcher.wait_until(lambda: len(log_lines(ws, "builds")) == 2)
        ws.write("f.c", "undone")
        ws.write("gate", "more")
        watcher.wait_until(lambda: log_lines(ws, "f.o") == ["undone"] and watcher.is_asleep())
        ws.write("f.c", "kept")
        ws.write("second", "open")
        watcher.wait_until(lambda: len(log_lines(ws, "builds")) == 3 or log_lines(ws))
        assert log_lines(ws) == []
        ws.write("gate", "last")
        watcher.wait_for_note("ended with status")
    assert log_lines(ws) == ["kept"]


def test_a_directory_that_arrives_with_a_new_gitignore_is_built(ws):
    with loop(ws) as watch:
        watch.builds("echo '*.log' > src/.gitignore; mkdir src/plugin; touch src/plugin/a.c")
