"""The options that say why the output is as it is, or pack a link up."""

import re

import pytest

from workspace import PRINT_ANSWER


@pytest.fixture
def chain(ws):
    ws.cflags += " -ffunction-sections"
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("helper()", "int deep(void); static int helper(void) { return deep(); }")
    ws.compile("deep.c", "int answer(void); int deep(void) { return 1; } int unused(void) { return answer(); }")
    ws.archive("liba.a", f"deep.o answer.o {ws.compile('spare.c', 'int spare;')}")
    return ws


def test_extractions_are_listed_by_every_kind_of_link(chain):
    flags = "-Wl,--why-extract=why,--print-archive-stats=-"
    expected = ("reference\textracted\tsymbol\nmain.o\tliba.a(answer.o)\tanswer\n"
                "liba.a(answer.o)\tliba.a(deep.o)\tdeep\n")
    for mode in ("full", "unchanged"):
        assert "3\t2\tliba.a\n" in chain.link(f"main.o liba.a {flags}", mode=mode, reference=False).stdout
        assert (chain / "why").read_text() == expected
        (chain / "why").unlink()
    chain.link_error(f"main.o liba.a {flags} -Wl,--require-defined=absent", reference=False)
    assert (chain / "why").read_text() == expected


@pytest.mark.parametrize("mode", ["incremental", "no-incremental"])
def test_live_symbol_is_traced_to_a_root(chain, mode):
    arguments = f"main.o liba.a -Wl,--{mode},--gc-sections,'--why-live=dee*',--why-live=unused"
    for _ in range(2):
        lines = re.sub(r"/\S*/", "", chain.link(arguments, reference=False).stdout).splitlines()
        assert lines == ["live symbol: liba.a(deep.o):(deep)", ">>> referenced by liba.a(answer.o):(.text.helper)",
                         ">>> referenced by liba.a(answer.o):(answer)", ">>> referenced by main.o:(main)",
                         ">>> referenced by Scrt1.o:(_start)", ">>> kept because _start is the entry point"]


def test_common_symbol_is_said_to_be_always_live(chain):
    chain.set_answer(1, "int unused;", "-fcommon")
    link = chain.link("main.o answer.o -Wl,--gc-sections,--why-live=unused", reference=False, compare=False)
    assert link.stdout == "live symbol: answer.o:(unused)\n>>> kept because common symbols always are\n"
    assert "unused" in chain.symbols()


def test_map_and_list_of_dropped_sections_follow_their_options(chain):
    flags = "--gc-sections,--print-gc-sections=dropped,-M,--print-map-locals,--no-print-map-discarded"
    link = chain.link(f"main.o liba.a -Wl,{flags}", reference=False)
    assert "(local) helper" in link.stdout and ".text.unused" not in link.stdout + link.stderr
    assert "'.text.unused' in file 'liba.a(deep.o)'" in (chain / "dropped").read_text()


def test_packed_link_is_repeated_without_the_originals(ws):
    far = "far " + "é" * 60
    ws.compile("work/main.c", PRINT_ANSWER)
    ws.compile(f"{far}/answer.c", "int one(void); int answer(void) { return one(); }")
    ws.compile("absolute/one.c", "int one(void) { return 1; }", "-fPIC")
    ws.write("work/blob", "bytes")
    ws.write("work/sub/exports", "{ global: main; local: *; };")
    ws.run(f"cd '{far}' && ar qcsT libthin.a answer.o && gcc -shared ../absolute/one.o -o ../absolute/libone.so")
    ws.run(f"cd work && gcc -B../bin main.o '-L../{far}' -lthin -L{ws.root}/absolute -lone -Wl,-b,binary,blob,-b,elf "
           "-Wl,--version-script=sub/../sub/exports,--reproduce,../packed.tar,--no-incremental "
           "-Wl,-Map=../out/map,--why-extract=../out/why,--time-trace=../out/times -o ../out/app")
    ws.run(f"rm -r work absolute '{far}' && mkdir elsewhere && tar xf packed.tar -C elsewhere")
    trace = ws.output_of("cd elsewhere/packed && ../../bin/ld @response.txt --trace")
    assert (ws / "elsewhere/packed/app").read_bytes() == (ws / "out/app").read_bytes()
    assert "libc.so.6" in trace and not re.search("^/", trace, re.M)
    assert not list(ws.root.glob("elsewhere/**/*.tar"))


def test_failing_link_is_packed_and_runs_the_error_script(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.write("help", '#!/bin/sh\necho "$1 $2" >> asked')
    (ws / "help").chmod(0o755)
    ws.link_error("main.o -Wl,--repro,--error-handling-script=./help", reference=False)
    assert "app.repro/main.o" in ws.output_of("tar tf out/app.repro.tar")
    ws.link_error("main.o -lnone -Wl,--error-handling-script=./help", reference=False)
    assert (ws / "asked").read_text() == "undefined-symbol answer\nmissing-lib none\n"


def test_format_and_sysroot_are_printed(ws):
    assert ws.output_of("bin/ld -m elf_i386 --print-output-format") == "elf32-i386\n"
    assert ws.output_of("bin/ld --sysroot=/opt/root --print-sysroot") == "/opt/root\n"


def test_packed_inputs_do_not_take_each_others_places(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("far/main.c", "int answer(void) { return 1; }")
    ws.write("version.txt", "1.0")
    ws.run("mkdir far/deep maps && ln -s far/deep link")
    ws.run(ws.link_command("main.o link/../main.o -Wl,-b,binary,version.txt,-b,elf,-Map=maps/,--reproduce=packed.tar"))
    ws.run("tar xf packed.tar && cd packed && ../bin/ld @response.txt")
    assert (ws / "packed/app").read_bytes() == (ws / "out/app").read_bytes()


def test_packed_link_needs_no_environment(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("far/one.c", "int one(void) { return 1; }", "-fPIC")
    ws.set_answer("one()", "int one(void);", "-fPIC")
    ws.run("gcc -shared far/one.o -o far/libone.so && gcc -shared answer.o -Lfar -lone -o libanswer.so")
    link = ws.link_command("main.o libanswer.so -Wl,--no-incremental,--reproduce=packed.tar")
    ws.run(f"LD_RUN_PATH=/opt/lib LD_LIBRARY_PATH={ws.root}/far {link}")
    ws.run("tar xf packed.tar && cd packed && ../bin/ld @response.txt")
    assert (ws / "packed/app").read_bytes() == (ws / "out/app").read_bytes()
