"""Maps, traces and dependency files."""

import re

import pytest

from workspace import PRINT_ANSWER, additions


@pytest.fixture
def ws(ws):
    ws.compile("main.c", PRINT_ANSWER + "void unused(void) {}", "-ffunction-sections")
    ws.set_answer(1)
    ws.archive("libanswer.a", "answer.o " + ws.compile("spare.c", "int spare;"))
    return ws


def test_map_follows_the_output(ws):
    for count in (1, 300):
        ws.set_answer(additions(count))
        ws.archive("libanswer.a", "answer.o")
        ws.link("main.o libanswer.a -Wl,--gc-sections,-Map={out}/app.map", prints=str(count))
        text = (ws / "out/app.map").read_text()
        address = f"0x{ws.symbols()['answer']:016x}"
        assert re.search(rf"^ \.text +{address} +0x\w+ libanswer.a\(answer.o\)\n +{address} +answer$", text, re.M)
    assert re.search(r"libanswer.a\(answer.o\) +main.o \(answer\)", text)
    assert ".text.unused" in text.split("Discarded input sections")[1].split("memory map")[0]
    (ws / "out/app.map").unlink()
    ws.relink(mode=None)
    assert (ws / "out/app.map").read_text() == text


def test_map_goes_to_a_directory_or_standard_output(ws):
    ws.link("main.o answer.o -Wl,-Map={out}")
    assert ws.link("main.o answer.o -Wl,-M").stdout == (ws / "out/app.map").read_text()
    assert "absent/map" in ws.link_error("main.o answer.o -Wl,-Map=absent/map")


def test_cross_references_list_the_definition_first(ws):
    table = ws.link("main.o libanswer.a -Wl,--cref").stdout
    assert re.search(r"^answer +libanswer.a\(answer.o\)\n +main.o$", table, re.M)


def test_trace_lists_what_is_loaded(ws):
    lines = ws.link("main.o libanswer.a -Wl,--trace").stdout.splitlines()
    assert lines.index("main.o") < lines.index("libanswer.a(answer.o)") and "libanswer.a(spare.o)" not in lines


def test_symbol_is_traced_even_if_the_link_fails(ws):
    link = ws.link("main.o libanswer.a -Wl,-y,answer")
    assert link.stdout == "main.o: reference to answer\nlibanswer.a(answer.o): definition of answer\n"
    assert ws.run(ws.link_command("main.o -Wl,-y,answer"), status=1).stdout == "main.o: reference to answer\n"


def test_collected_sections_are_listed(ws):
    listed = ws.link("main.o answer.o -Wl,--gc-sections,--print-gc-sections").stderr
    assert "'.text.unused' in file 'main.o'" in listed and ".text.main" not in listed


def test_make_reads_the_dependency_file_of_every_mode(ws):
    odd = "a b#$c:d.o"
    ws.write("exports", "{ global: *; };")
    ws.write("Makefile", "out/app:\n\t@echo stale\ninclude out/deps")
    for mode, value in (("full", 1), ("unchanged", 1), ("patched", 2), ("one-shot", 2)):
        ws.set_answer(value)
        (ws / "answer.o").rename(ws / odd)
        ws.env["REWELD_INCREMENTAL"] = "0" if mode == "one-shot" else "1"
        ws.link(f"main.o '{odd}' -Wl,--version-script=exports,--dependency-file={{out}}/deps", mode=mode)
        assert "stale" not in ws.output_of("make")
        for changed in (odd, "exports"):
            assert "stale" in ws.output_of(f"make -W '{changed}'")
        (ws / "out/deps").unlink()


@pytest.mark.parametrize("name", ["SHELL=false.o", "a;b.o", "a|b.o", "a%b.o"])
def test_path_in_the_dependency_file_is_only_a_path(ws, name):
    ws.write("Makefile", "out/app:\n\t@echo stale\ninclude out/deps")
    (ws / "answer.o").rename(ws / name)
    ws.link(f"main.o '{name}' -Wl,--dependency-file={{out}}/deps")
    assert "stale" not in ws.output_of("make")
    assert "stale" in ws.output_of(f"make -W '{name}'")


def test_map_lists_merged_strings(ws):
    ws.set_answer('__builtin_puts("text")', flags="-O2")
    ws.link("main.o answer.o -Wl,-Map={out}/map", mode="full")
    for directory in ("out", "gnu"):
        assert re.search(r"^ \.rodata\.str1\.1\s+0x\w+ +0x5 answer\.o$", (ws / directory / "map").read_text(), re.M)


@pytest.mark.parametrize("flag", ["-Map=/dev/full", "--time-trace=absent/times"])
def test_patch_that_fails_on_a_side_output_does_not_look_done(ws, flag):
    ws.link("main.o answer.o")
    ws.write("Makefile", "out/app: answer.o\n\t@echo stale")
    ws.set_answer(2)
    ws.link_error(f"main.o answer.o -Wl,{flag}", reference=False)
    assert "stale" in ws.output_of("make")
    ws.link("main.o answer.o", prints="2")


@pytest.mark.parametrize("option", ["-Map", "--time-trace"])
def test_side_output_does_not_replace_the_program(ws, option):
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value)
        ws.link(f"main.o answer.o -Wl,{option}=./out/app", mode=mode, prints=str(value), reference=False)


@pytest.mark.parametrize("option, text", [("-Map", "memory map"), ("--time-trace", "traceEvents")])
def test_side_output_goes_to_a_named_pipe(ws, option, text):
    link = ws.link_command(f"main.o answer.o -Wl,{option}=pipe")
    assert text in ws.output_of(f"mkfifo pipe; timeout 20 cat pipe & timeout 20 {link}")


@pytest.mark.parametrize("option", ["--print-gc-sections", "--print-symbol-order"])
def test_empty_list_is_written_by_a_patch_too(ws, option):
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value)
        ws.write("list", "old")
        ws.link(f"main.o answer.o -Wl,{option}=list", mode=mode, reference=False)
        assert (ws / "list").read_text() == ""


def test_build_id_follows_which_archives_are_excluded(ws):
    ws.archive("libother.a", "answer.o")
    ids = set()
    for name in ("answer", "other"):
        ws.run(f"bin/ld -shared --build-id --exclude-libs=libother.a -u answer lib{name}.a -o out/{name}.so")
        ids.add(ws.output_of(f"readelf -n out/{name}.so").split("Build ID: ")[1])
    assert len(ids) == 2
