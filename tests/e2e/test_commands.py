"""The command line: status, clean, verify, and what every link says."""

import json

import pytest

from workspace import PRINT_ANSWER, additions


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
    assert line.startswith("GNU ld") and "reweld v" in line


@pytest.mark.parametrize("name", ["run", "watch", "status", "compact", "clean", "verify"])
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
    ("watch out --sources absent --build make", 1, "absent"),
    ("watch out --sources 'absent/*.c' --build make", 1, "absent"),
    ("watch out --ignore x", 2, "--ignore needs --build"),
    ("watch out --stop-signal INT", 2, "--stop-signal needs --exec"),
    ("watch out --exec true --stop-signal LOUD", 2, "'LOUD' is not a signal"),
    ("watch out --exec true --stop-timeout -1", 2, "'-1' is not a time"),
    ("compact absent", 1, "absent"),
    ("clean --older-than 1,5d", 2, "'1,5d' is not a time"),
    ("clean --max-size ''", 2, "'' is not a size"),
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
    shown = app.output_of("cd out && ../bin/reweld status app")
    assert shown.startswith("app: current") and status["links"][0]["reason"] in shown
    assert any(line.split()[:1] == [".text"] and "[#" in line for line in shown.splitlines())

    app.run("rm out/app")
    assert status_of(app)["condition"] == "missing"
    app.run("cp /bin/true out/app")
    assert status_of(app)["condition"] == "replaced"


def test_status_knows_a_raw_input(app):
    app.write("blob", "one")
    app.run(app.link_command("main.o answer.o -Wl,-b,binary,blob,-b,elf"))
    assert status_of(app)["condition"] == "current"
    app.write("blob", "another")
    assert status_of(app)["changed"] == ["blob"]


def test_status_on_a_tree_is_a_line_for_each_output_and_a_total(app):
    app.run(app.link_command("main.o answer.o", "second"))
    lines = app.output_of("bin/reweld status out").splitlines()
    assert [line.split(":")[0] for line in lines] == ["out/app", "out/second", "total"]
    files = {path.stat().st_ino: path.stat().st_size for path in (app / "out").rglob("*")
             if path.is_file() and path.parent.name != ".reweld"}
    number, unit = lines[-1].split()[1:3]
    assert float(number) == pytest.approx(sum(files.values()) / {"KiB": 1 << 10, "MiB": 1 << 20}[unit], abs=0.1)
    assert app.output_of("bin/reweld status --verbose out").count("  .text ") == 2


def test_an_output_goes_by_the_name_that_its_user_knows(objects):
    objects.run(f"mkdir out/deps && {objects.link_command('main.o answer.o', 'deps/my_app-1f')}")
    objects.run("ln out/deps/my_app-1f out/my-app && ln -s out/my-app shortcut")
    assert objects.output_of("bin/reweld status out").startswith("out/my-app: current")
    assert objects.output_of("cd out/deps && ../../bin/reweld status").startswith("../my-app: current")
    for name in ("out/my-app", "shortcut"):
        assert objects.output_of(f"bin/reweld verify {name}").startswith(f"{name}: matches")
    status = status_of(objects, "out/my-app")
    assert (status["name"], status["output"]) == ("out/my-app", "out/deps/my_app-1f")


def test_status_does_not_hold_a_drivers_temporaries_against_an_output(objects):
    objects.run(objects.link_command("main.c answer.o"))
    assert status_of(objects)["current"]
    assert "REWELD_VERIFY=1" in objects.run("bin/reweld verify out/app", status=2).stderr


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


def test_clean_by_age_and_by_size_takes_the_oldest(objects):
    for name, days in (("a", 1), ("b", 30), ("c", 3), ("d", 2)):
        objects.run(objects.link_command("main.o answer.o", name))
        objects.run(f"touch -d '{days} days ago' out/.reweld/{name}")

    def kept_by(options):
        objects.run(f"bin/reweld clean {options} out")
        return "".join(sorted(path.parent.name for path in (objects / "out").glob(".reweld/*/command")))
    each = status_of(objects, "out/a")["state_bytes"]
    assert kept_by("--older-than 5w --max-size 1.5GiB") == "abcd"
    assert kept_by("--older-than 7") == "acd"
    assert kept_by(f"--max-size {each * 2.5 / 1024}k") == "ad"
    assert kept_by("--older-than 36h") == "a"
    assert kept_by("--max-size 0") == ""
    assert files_in(objects / "out") == set("abcd")


def test_a_full_link_prunes_the_state_of_outputs_long_gone(app):
    app.run("rm out/app && touch -d '1 month ago' out/.reweld/app")
    app.run(app.link_command("main.o answer.o", "successor"))
    assert status_of(app, "out")["output"] == "out/successor"


def test_verify_exits_with_its_verdict(app):
    assert "matches" in app.output_of("bin/reweld verify out/app")
    app.run("rm answer.o")
    assert "answer.o" in app.run("bin/reweld verify out/app", status=2).stderr


def test_verify_prints_its_map_and_never_writes_it_over_the_output(app):
    assert "memory map" in app.output_of("bin/reweld verify --map - out/app")
    assert "overwrite" in app.run("bin/reweld verify --map out/app out/app", status=2).stderr
    assert status_of(app)["current"]


def test_status_stays_stale_when_the_link_with_a_changed_script_fails(app):
    app.write("names", "first = main;")
    app.run(app.link_command("main.o answer.o names"))
    app.write("names", "second = main;")
    app.run(app.link_command("main.o answer.o names -Wl,-Map=/dev/full"), status=1)
    assert status_of(app)["changed"] == ["names"]
