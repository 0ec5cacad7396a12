"""Whatever is wrong with the state, the link succeeds and says why; and no crash of reweld's own is hidden."""

import json
import os
import random
import shutil
import signal
import subprocess

import pytest

from interference import damage_silently, edit_and_relink, link_with_hooks

PAGE = 4096
LARGE_ANSWER = ("table[99999]", "const char table[100000] = {[99999] = 2};")


def check_outcome(ws, mode, reason, prints="2"):
    report = ws.check_last_link(mode=mode)
    assert reason in report["reason"]
    ws.check_prints(prints, reference=False)
    return report


@pytest.mark.parametrize("ballast", [1, 2 << 20], ids=["compressed", "plain"])
def test_pages_of_the_database_are_damaged_without_a_trace(linked, ballast):
    linked.compile("ballast.c", f"char ballast[{ballast}] = {{1}};")
    versions = []
    for value in (1, 2):
        linked.set_answer(value)
        versions.append((linked / "answer.o").read_bytes())
    command, state = linked.direct_command("main.o answer.o ballast.o"), linked / "out/.reweld/app"
    shutil.rmtree(state)
    dice, reasons = random.Random(0), []

    def link(turn):
        linked.write("answer.o", versions[turn % 2])
        done = subprocess.run(command, cwd=linked.root, env=linked.env, capture_output=True, text=True)
        assert (done.returncode, linked.output_of("out/app")) == (0, f"{turn % 2 + 1}\n"), done.stderr
        # The C library speaks up if LMDB has spoilt the heap.
        assert done.stderr == "" or "database" in linked.reports()[-1]["restarted"]
        reasons.append(linked.reports()[-1]["reason"])

    for turn in range(0, 2 * int(os.environ.get("DAMAGE_ROUNDS", 25)), 2):
        link(turn)
        if (state / "seal").exists():
            content = (state / "database").read_bytes()
            # LMDB's own pages say that they are a branch, a leaf or a header.
            pages = [at for at in range(0, len(content), PAGE) if content[at + 10] in (1, 2, 8)]
            page = dice.choice(pages)
            damage_silently(state, *dice.choice([
                (page, bytes(PAGE)), (page, content[dice.choice(pages):][:PAGE]),
                (page + dice.randrange(8, 24), dice.randbytes(1)),
                (page + dice.randrange(PAGE - 64), dice.randbytes(64))]))
        link(turn + 1)
    assert "the state is damaged" in reasons


def test_status_and_verification_of_a_damaged_database(linked):
    state = linked / "out/.reweld/app"
    damage_silently(state, 2 * PAGE, b"\xff" * ((state / "database").stat().st_size - 2 * PAGE))
    assert json.loads(linked.output_of("bin/reweld status --json out/app"))["condition"] == "unknown"
    assert "damaged" in linked.run("bin/reweld verify out/app", status=2).stderr
    assert edit_and_relink(linked, 2, "full").report["reason"] == "the state is damaged"


@pytest.mark.parametrize("obstacle", ["mkdir -p $name/inner", "mkfifo $name", "ln -s ../../../main.c $name"])
def test_something_else_stands_in_place_of_each_file(linked, obstacle):
    source = (linked / "main.c").read_text()
    linked.run(f"cd out/.reweld/app; for name in * image1 new-image new-database; do rm -f $name; {obstacle}; done")
    edit_and_relink(linked, 2, "full")
    edit_and_relink(linked, 3)
    assert (linked / "main.c").read_text() == source


@pytest.mark.parametrize("obstacle", ["touch out/.reweld/app", "ln -s nowhere out/.reweld/app",
                                      "rm -r out/.reweld; ln -s nowhere out/.reweld"])
def test_something_else_stands_in_place_of_a_directory(linked, obstacle):
    linked.run(f"rm -r out/.reweld/app; {obstacle}")
    assert "cannot hold state: " in edit_and_relink(linked, 2, "one-shot").report["reason"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's files")
@pytest.mark.parametrize("theirs, flags, modes", [
    ("out/.reweld/app/*", "", ["full", "patched"]),
    ("out/.reweld/app/image0", "", ["patched", "patched"]),
    ("-R out/.reweld", "", ["one-shot", "one-shot"]),
    ("-R out/.reweld", "-Wl,--no-incremental", ["one-shot", "one-shot"])])
def test_state_belongs_to_another_user(linked, theirs, flags, modes):
    linked.run(f"chown 12345 {theirs}")
    for value, mode in enumerate(modes, 2):
        linked.set_answer(value)
        link = linked.link_command(f"main.o answer.o {flags}")
        done = linked.run(f"setpriv --bounding-set=-dac_override,-fowner,-chown,-lease {link}", status=None)
        if "setpriv" in done.stderr:
            pytest.skip("capabilities cannot be dropped here")
        assert (done.returncode, done.stderr) == (0, "")
        check_outcome(linked, mode, "", prints=str(value))


@pytest.mark.parametrize("hooks, reason", [
    ({"flock": "REFUSE(ENOLCK)"}, "No locks available"),
    ({name: "if (d & MAP_SHARED) REFUSE(ENODEV)" for name in ("mmap", "mmap64")}, "No such device"),
    ({"link": "REFUSE(EPERM)"}, "hard link"),
    ({"pwrite": "REFUSE(ENOSPC)", "writev": "REFUSE(ENOSPC)"}, "No space left"),
], ids=["locks", "shared-mappings", "hard-links", "room-for-the-database"])
def test_file_system_lacks(linked, hooks, reason):
    linked.set_answer(2)
    link_with_hooks(linked, "main.o answer.o -Wl,-z,now", **hooks)
    check_outcome(linked, "one-shot", reason)


def test_patch_finds_no_room_for_its_records(linked):
    linked.set_answer(2)
    link_with_hooks(linked, pwrite="REFUSE(ENOSPC)", writev="REFUSE(ENOSPC)")
    assert linked.reports()[-1]["mode"] == "patched" and "No space left" in linked.reports()[-1]["reason"]
    linked.check_prints("2", reference=False)
    edit_and_relink(linked, 3, "full")


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now"], ids=["patch", "full"])
@pytest.mark.parametrize("moment", ["mmap", "flistxattr", "utimensat", "link"])
def test_state_is_removed_during_the_link(linked, flags, moment):
    linked.set_answer(2)
    link_with_hooks(linked, f"main.o answer.o {flags}", **{moment: 'if (calls == 1) run("rm -r out/.reweld")'})
    assert linked.check_last_link()["mode"] in ("full", "one-shot")
    linked.check_prints("2", reference=False)


def test_no_thread_can_be_started(linked):
    linked.set_answer(2)
    link_with_hooks(linked, "-static main.o answer.o -Wl,--threads=4", pthread_create="return EAGAIN")
    check_outcome(linked, "full", "")


def test_small_program_has_a_small_database(linked):
    for value in range(2, 6):
        edit_and_relink(linked, value)
    assert (linked / "out/.reweld/app/database").stat().st_size < 400 << 10


def link_while_input_is_truncated(ws, condition, status):
    ws.set_answer(*LARGE_ANSWER)
    ws.run("cp answer.o whole.o")
    # Space for the output is taken just before rendering, and the pause before a new start is a poll.
    return link_with_hooks(ws, "main.o answer.o -Wl,--no-incremental", status=status,
                           posix_fallocate64=f'if ({condition}) truncate("answer.o", 0)',
                           poll='run("cat whole.o > answer.o")')


def test_link_starts_again_after_a_fault_in_an_input(linked):
    link_while_input_is_truncated(linked, '!getenv("REWELD_RETRY")', status=0)
    assert "answer.o was truncated" in check_outcome(linked, "one-shot", "")["restarted"]


def test_link_in_another_directory_starts_again_from_the_first(linked):
    linked.set_answer(*LARGE_ANSWER)
    linked.run("mkdir inner; cp main.o answer.o inner; ln -s ../out inner")
    link_with_hooks(linked, "main.o answer.o -Wl,--no-incremental,-C,inner", poll='run("cat ../answer.o > answer.o")',
                    posix_fallocate64='if (!getenv("REWELD_RETRY")) truncate("answer.o", 0)')
    assert "answer.o was truncated" in check_outcome(linked, "one-shot", "")["restarted"]


def test_link_gives_up_on_an_input_that_faults_three_times(linked):
    assert "cannot read answer.o" in link_while_input_is_truncated(linked, "1", status=1).stderr
    linked.check_prints("1", reference=False)


def test_link_starts_again_after_a_crash_in_editing_the_database(linked):
    linked.set_answer(2)
    crash = 'if (is_in(a, "/database")) abort()'
    link_with_hooks(linked, pwrite=crash, writev=crash)
    assert "database" in check_outcome(linked, "full", "the state is damaged")["restarted"]


@pytest.mark.parametrize("crash, number", [("*(volatile int *)8 = 0", signal.SIGSEGV), ("abort()", signal.SIGABRT),
                                           ('run("kill -BUS $PPID")', signal.SIGBUS)])
def test_any_other_crash_is_an_internal_error(linked, crash, number):
    linked.set_answer(*LARGE_ANSWER)
    done = link_with_hooks(linked, status=-number, flistxattr=f'if (!getenv("REWELD_RETRY")) {crash}')
    assert "internal error" in done.stderr
    linked.check_prints("1", reference=False)
