"""The command line: run, status, clean, verify, and what every link says."""

import json
import signal

import pytest

from background import Background, is_alive
from workspace import PRINT_ANSWER, additions, needs


@pytest.fixture
def objects(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("answer.c", "int answer(void) { return 1; }")
    return ws


@pytest.fixture
def app(objects):
    objects.run(objects.link_command("main.o answer.o"))
    return objects


def status_of(ws, path="out/app"):
    (line,) = ws.output_of(f"bin/reweld status --json {path}").splitlines()
    return json.loads(line)


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*")}


@pytest.mark.parametrize("flag", ["-v", "--version"])
def test_the_version_is_what_build_tools_look_for(ws, flag):
    (line,) = ws.output_of(f"bin/ld {flag}").splitlines()[:1]
    assert line.startswith("reweld v") and "GNU ld" in line


@pytest.mark.parametrize("name", ["run", "watch", "status", "clean", "verify"])
def test_each_subcommand_has_help_and_refuses_unknown_options(ws, name):
    assert f"reweld {name}" in ws.output_of("bin/reweld --help")
    assert ws.output_of(f"bin/reweld {name} --help").startswith(f"Usage: reweld {name}")
    assert "unknown option --nonsense" in ws.run(f"bin/reweld {name} --nonsense", status=2).stderr


@pytest.mark.parametrize("arguments, status, message", [
    ("", 1, "no input files"),
    ("run", 2, "missing COMMAND"),
    ("run no-such-tool", 127, "cannot run no-such-tool"),
    ("watch", 2, "missing BUILD_DIR"),
    ("watch absent", 1, "absent"),
    ("watch out --exec", 2, "--exec needs a value"),
    ("watch out --build make", 2, "--sources"),
    ("status absent", 1, "absent"),
    ("clean absent", 1, "absent"),
    ("clean out gnu", 2, "unexpected argument gnu"),
    ("verify absent", 2, "absent"),
])
def test_mistakes_are_named(ws, arguments, status, message):
    assert message in ws.run(f"bin/reweld {arguments}", status=status).stderr


def test_as_ld_a_subcommands_name_is_an_input(objects):
    objects.run("cp answer.o status && bin/ld status -shared -o out/lib.so")
    assert "answer" in objects.symbols("out/lib.so")


def test_a_link_is_silent_unless_asked_to_explain(objects):
    command = objects.link_command("main.o answer.o")
    assert objects.run(f"{command} -Wl,--explain").stderr.startswith("reweld: out/app: full in ")
    done = objects.run(command)
    assert done.stdout + done.stderr == ""
    assert objects.run(f"REWELD_EXPLAIN=1 {command}").stderr.startswith("reweld: out/app: unchanged in ")


def test_the_report_is_json_whatever_the_outputs_name(objects):
    objects.run("gcc -Bbin main.o answer.o -o \"$(printf 'out/a\"\\n\\377')\"")
    report = objects.reports()[-1]
    assert report["output"] == 'out/a"\n\ufffd'
    assert report["ms"] > 0 and report["inputs_read"] >= 2 and report["bytes_written"] > 0
    assert status_of(objects, "out")["current"]


def test_an_unwritable_report_does_not_fail_the_link(objects):
    done = objects.run(f"REWELD_REPORT=absent/report {objects.link_command('main.o answer.o')} && out/app")
    assert "absent/report" in done.stderr and done.stdout == "1\n"


def test_a_file_size_limit_is_an_error_not_a_signal(objects):
    message = objects.run(f"ulimit -f 4; {objects.link_command('main.o answer.o')}", status=1).stderr
    assert "File too large" in message and not (objects / "out/app").exists()


@pytest.mark.parametrize("driver", [
    "gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "sh -c 'cc \"$@\"' sh", "bin/reweld run gcc",
    *(pytest.param(f"clang {flag}", marks=needs("clang")) for flag in ("", "-fuse-ld=lld", "--ld-path=/bin/false")),
])
def test_run_makes_any_driver_link_with_reweld(objects, driver):
    assert objects.run(f"bin/reweld run -- {driver} main.o answer.o -o out/app").stderr == ""
    objects.check_last_link(mode="full")


@pytest.mark.parametrize("command, status, cause", [
    ("true", 0, "up to date"),
    ("gcc -Wl,--version", 0, "up to date"),
    ("sh -c 'exit 7'", 7, "failed before it linked"),
    ("env -i PATH=/usr/bin:/bin gcc main.o answer.o -o out/app", 0, "out/app came from another linker"),
])
def test_run_says_why_nothing_was_linked(objects, command, status, cause):
    message = objects.run(f"TMPDIR=gnu bin/reweld run {command}", status=status).stderr
    assert "nothing was linked by reweld" in message and cause in message
    assert files_in(objects / "gnu") == set()


def test_run_passes_sigterm_on_to_the_build(ws):
    with Background(ws, "run -- sh -c 'echo $$; exec sleep 1000'") as run:
        build = run.next_line()
        assert run.stop() == 128 + signal.SIGTERM
        assert not is_alive(build)


def test_status_follows_an_output_through_its_life(app):
    assert status_of(app)["condition"] == "current"
    app.compile("answer.c", f"int answer(void) {{ return {additions(200)}; }}")
    status = status_of(app, "out")
    assert (status["current"], status["condition"], status["changed"]) == (False, "stale", ["answer.o"])

    app.run(app.link_command("main.o answer.o"))
    status = status_of(app, "")
    assert status["current"] and status["state_bytes"] > 0
    assert [link["mode"] for link in status["links"]] == ["full", "patched"] and status["links"][0]["reason"]
    (text,) = [section for section in status["sections"] if section["name"] == ".text"]
    assert text["used"] > 2000 and text["slack"] > 0
    shown = app.output_of("cd out && ../bin/reweld status")
    assert shown.startswith("app: current") and status["links"][0]["reason"] in shown
    assert any(line.split()[:1] == [".text"] and "[#" in line for line in shown.splitlines())

    app.run("rm out/app")
    assert status_of(app)["condition"] == "missing"
    app.run("cp /bin/true out/app")
    assert status_of(app)["condition"] == "replaced"


def test_status_does_not_hold_a_drivers_temporaries_against_an_output(objects):
    objects.run(objects.link_command("main.c answer.o"))
    assert status_of(objects)["current"]


def test_status_survives_damaged_state(app):
    app.run("find out/.reweld/app -type f -links 1 -exec truncate -s 5 {} +")
    assert status_of(app)["condition"] == "unknown"


def test_clean_removes_state_and_nothing_else(app):
    app.run(f"mkdir out/deep && {app.link_command('main.o answer.o', 'deep/app')}")
    app.run(f"{app.link_command('main.o answer.o', 'second')} && {app.link_command('main.o answer.o', '../gnu/app')}")
    app.run("ln -s ../gnu out/elsewhere && ln -s ../../../gnu out/.reweld/app/elsewhere")
    outside = files_in(app / "gnu")

    app.run("bin/reweld clean out/second")
    assert not (app / "out/.reweld/second").exists() and status_of(app)["current"]
    assert "2 outputs" in app.output_of("cd out && ../bin/reweld clean")
    assert files_in(app / "out") == {"app", "second", "deep", "deep/app", "elsewhere"}
    assert files_in(app / "gnu") == outside
    app.link("main.o answer.o", mode="full", prints="1", reference=False)


def test_a_full_link_prunes_the_state_of_outputs_long_gone(app):
    app.run("rm out/app && touch -d '1 month ago' out/.reweld/app")
    app.run(app.link_command("main.o answer.o", "successor"))
    assert status_of(app, "out")["output"] == "out/successor"


def test_verify_exits_with_its_verdict(app):
    assert "matches" in app.output_of("bin/reweld verify out/app")
    app.run("rm answer.o")
    assert "answer.o" in app.run("bin/reweld verify out/app", status=2).stderr
