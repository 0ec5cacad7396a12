"""`python3 -m tests.oracle` checks every link of a build."""

import sys
from pathlib import Path

import pytest

from workspace import PRINT_ANSWER

ORACLE = f"PYTHONPATH={Path(__file__).parents[2]} {sys.executable} -m tests.oracle --"
BUILD = "gcc main.c answer.c -o app"  # Its objects are temporary.


@pytest.fixture
def sources(ws):
    ws.env["REWELD"] = str(ws.reweld)
    ws.write("main.c", PRINT_ANSWER)
    ws.write("answer.c", "int answer(void) { return 1; }")
    return ws


def replace_gnu_ld(ws, script):
    ws.write("other-linker", f"#!/bin/sh\n{script}")
    (ws / "other-linker").chmod(0o755)
    ws.env["GNU_LD"] = "./other-linker"


def test_every_link_of_a_build_is_compared(sources):
    probes = "ld --version; gcc main.c -o conftest; gcc main.c answer.c -o conftest"
    printed = " ".join(sources.output_of(f"{ORACLE} sh -c '{probes}; {BUILD}'").split())
    assert printed.endswith("1 full 1 one-shot 1 refused by both 2 of 3 links compared; 0 with differences")
    sources.write("answer.c", "int answer(void) { return 2; }")
    assert "1  patched" in sources.output_of(f"{ORACLE} {BUILD}")
    assert sources.output_of("./app") == "2\n"
    sources.check_mode("patched")


@pytest.mark.parametrize("script, command, complaint", [
    ('exec ld.bfd "$@" -z now', BUILD, "dynamic flag BIND_NOW: reweld has None"),
    ('exec ld.bfd "$@" --defsym answer=main', "sh -c 'gcc main.c -o conftest || true'", "refused by reweld alone"),
    ("exit 1", BUILD, "app (refused by GNU ld alone)"),
    ('exec ld.bfd "$@"', f"sh -c '{BUILD}; exit 3'", "the command exited 3"),
    ('exec ld.bfd "$@"', "true", "0 of 0 links compared"),
])
def test_a_build_can_fail_the_comparison(sources, script, command, complaint):
    replace_gnu_ld(sources, script)
    assert complaint in sources.run(f"{ORACLE} {command}", status=1).stdout


@pytest.mark.parametrize("flag", ["", "-Wl,--disable-new-dtags"])
def test_gnu_ld_may_have_been_built_with_another_default(sources, flag):
    replace_gnu_ld(sources, 'exec ld.bfd --disable-new-dtags "$@"')  # As conda-forge's is.
    sources.run(f"{ORACLE} {BUILD} -Wl,-rpath,/opt/lib {flag}")


@pytest.fixture
def rival_archives(sources):
    """As libtool links a preloaded module: first on its own, and again in the library that uses it."""
    sources.compile("first.cc", "int value() { return 1; }")
    sources.compile("second.cc", "int helper(); int value() { return helper(); }")
    sources.compile("helper.cc", "int helper() { return 2; }")
    sources.compile("user.cc", 'int value(); extern "C" int answer() { return value(); }')
    sources.archive("first.a", "first.o")
    sources.archive("second.a", "user.o second.o helper.o")
    return sources


def test_the_first_archive_provides_a_name_even_before_its_user(rival_archives):
    rival_archives.run(f"{ORACLE} gcc main.c first.a second.a -o app")
    assert rival_archives.output_of("./app") == "1\n"


def test_a_later_archive_than_gnu_lds_is_a_difference(rival_archives):
    replace_gnu_ld(rival_archives, 'exec ld.bfd -u _Z5valuev first.a "$@"')
    printed = rival_archives.run(f"{ORACLE} gcc main.c second.a first.a -o app", status=1).stdout
    assert "definition _Z5valuev" in printed


@pytest.mark.parametrize("their_object, status", [("one.o", 0), ("two.o", 1)])
def test_an_exported_ifunc_is_compared_by_its_resolver(sources, their_object, status):
    for name in ("one", "two"):
        sources.compile(f"{name}.c", f"""
            static int body(void) {{ return 1; }}
            void *one(void) {{ return body; }}
            void *two(void) {{ return body; }}
            int answer(void) __attribute__((ifunc("{name}")));""")
    replace_gnu_ld(sources, f'cp {their_object} answer.o; ld.bfd "$@"; cp one.o answer.o')
    sources.run("cp one.o answer.o")
    printed = sources.run(f"{ORACLE} gcc -rdynamic main.c answer.o -Wl,--no-incremental", status).stdout
    assert ("dynamic symbol answer" in printed) == bool(status)
