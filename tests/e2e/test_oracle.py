"""The oracle must be able to fail, and say what differs."""

import pytest

from tests.oracle import compare
from tests.oracle.output import Output

LIBRARY = """
    int puts(const char *), counter = 1, *const pointer = &counter;
    __attribute__((weak)) int choice(void) { return 1; }
    __attribute__((constructor)) static void start(void) { puts("first"); }
    int answer(void) { return choice() + counter; }"""
RIVAL = """
    extern int outside; int *import = &outside;
    __attribute__((weak)) int choice(void) { return 2; }
    __attribute__((constructor)) static void start(void) {}
    __attribute__((visibility("hidden"))) void unused(void) {}"""


def output_of(ws, directory, arguments):
    ws.run(ws.link_command(f"-shared {arguments} -Wl,-Map={directory}/map", "lib.so", directory))
    return Output(ws / directory / "lib.so", ws / directory / "map", ws.root)


@pytest.mark.parametrize("flags, kind, subject", [
    ("-Wl,-z,execstack", "header", "stack"),
    ("-Wl,-z,now", "dynamic flag", "BIND_NOW"),
    ("-Wl,-z,norelro", "RELRO", "the loader's tables"),
    ("-Wl,--no-as-needed -lm", "dynamic entry", "NEEDED"),
    ("-Wl,--version-script=exports", "dynamic symbol", "counter"),
    ("-Wl,--version-script=exports", "version definition", "V1"),
    ("-Wl,--gc-sections", "input section", "rival.o:.text.unused"),
    ("-Wl,--build-id=none", "note", "GNU NT_GNU_BUILD_ID (unique build ID bitstring)"),
    ("-Wl,-Bsymbolic", "interposable word", "lib.o:.data.rel.ro"),
    ("-Wl,--wrap=outside", "relocated word", "rival.o:.data.rel"),
    ("rival.o", "definition", "choice"),
    ("rival.o", "order", ".init_array"),
])
def test_link_with_other_flags_differs(ws, flags, kind, subject):
    ws.cflags = "-fPIC -ffunction-sections"
    objects = [ws.compile("lib.c", LIBRARY), ws.compile("rival.c", RIVAL)]
    ws.write("exports", "V1 { global: answer; local: *; };")
    theirs = output_of(ws, "gnu", " ".join(objects))
    assert compare.differences_between(output_of(ws, "out", " ".join(objects)), theirs) == []
    ours = output_of(ws, "out", " ".join([flags, *(name for name in objects if name != flags)]))
    assert (kind, subject) in [difference[:2] for difference in compare.differences_between(ours, theirs)]


def test_difference_fails_a_tests_link_unless_it_opts_out(linked, monkeypatch):
    linked.write("other-ld", f'#!/bin/sh\nexec {compare.GNU_LD} "$@" -z execstack')
    (linked / "other-ld").chmod(0o755)
    monkeypatch.setattr(compare, "GNU_LD", linked / "other-ld")
    with pytest.raises(AssertionError, match="header stack: reweld has .*'RW'.*, GNU ld .*'RWE'"):
        linked.relink(mode="unchanged")
    linked.link("main.o answer.o", prints="1", compare=False)
