"""reweld links itself and its unit tests, from the objects of the build that made it."""

import shlex
import shutil

import pytest

from workspace import PRINT_ANSWER


def link_again(ws, target):
    build = ws.reweld.resolve().parent
    if not (build / "build.ninja").exists() or not (build / target).exists():
        pytest.skip(f"{target} was not built beside the linker under test")
    command = shlex.split(ws.output_of(f"ninja -C {shlex.quote(str(build))} -t commands {target}").splitlines()[-1])
    command[command.index("-o") + 1] = str(ws / "out/app")
    ws.run(f"cd {shlex.quote(str(build))} && {shlex.join([*command, '-B', str(ws / 'bin')])}")
    ws.check_last_link(mode="full")


def test_unit_tests_pass_when_reweld_links_them(ws):
    link_again(ws, "tests/unit/unit-tests")
    shutil.copy(ws.reweld.resolve().parent / "tests/unit/options.md", ws / "out")
    assert "Status: SUCCESS" in ws.output_of("out/app")


def test_reweld_linked_by_itself_links_and_patches(ws):
    link_again(ws, "reweld")
    ws.run("ln -sf ../out/app bin/ld && ln -sf ../out/app bin/reweld")
    ws.reweld = ws / "bin/reweld"
    ws.compile("main.c", PRINT_ANSWER)
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value)
        ws.link("main.o answer.o", "child", mode, prints=str(value))
