"""`reweld run` changes the linker and nothing else."""

import json
import signal
import socket

import pytest

from background import Background, is_alive
from workspace import PRINT_ANSWER, needs

RUN = "bin/reweld run --"
PROGRAM = PRINT_ANSWER + " int answer(void) { return 1; }"


@pytest.fixture
def main(ws):
    ws.compile("main.c", PROGRAM)
    return ws


def with_tool(tool, *values):
    return pytest.param(*values, marks=needs(tool))


@pytest.mark.parametrize("driver", [
    "gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "sh -c 'cc \"$@\"' sh", "bin/reweld run gcc",
    "gcc -B/usr/bin", *(with_tool("clang", f"clang {flag}") for flag in ("", "-fuse-ld=lld", "--ld-path=/bin/false")),
])
def test_any_driver_links_with_reweld(main, driver):
    assert main.run(f"{RUN} {driver} main.o -o out/app").stderr == ""
    main.check_last_link(mode="full")


@pytest.mark.parametrize("name", [with_tool(name, name) for name in (
    "ld", "/usr/bin/ld", "ld.bfd", "ld.gold", "ld.lld", "x86_64-linux-gnu-ld", "x86_64-linux-gnu-ld.bfd")])
def test_every_name_of_the_native_linker_is_served(ws, name):
    ws.compile("f.c", "int f(void) { return 1; }", "-fPIC")
    assert "reweld v" in ws.output_of(f"{RUN} {name} --version")
    ws.run(f"{RUN} {name} -shared f.o -o out/app")
    ws.check_last_link(mode="full")


@pytest.mark.parametrize("source, text, compiler", [
    with_tool("ocamlopt", "a.ml", "print_int 1", "ocamlopt a.ml -o app"),
    with_tool("fpc", "app.pas", "begin write(1) end.", "fpc app.pas"),
])
def test_other_languages_get_it(ws, source, text, compiler):
    ws.write(source, text)
    ws.run(f"{RUN} {compiler}")
    assert ws.output_of("./app") == "1" and ws.reports()


@pytest.mark.parametrize("command, linker", [
    with_tool("arm-none-eabi-ld", "arm-none-eabi-ld arm.o -o image", "arm-none-eabi-ld"),
    with_tool("ld.lld", "ld.lld arm.o -o image", "ld.lld"),
    with_tool("ld.lld", "ld.lld --whole-archive arm.a -o image", "ld.lld"),
    with_tool("ld.lld", "clang --target=armv7m-none-eabi -fuse-ld=lld -nostdlib s.c -o image", "a flag named"),
    with_tool("wasm-ld", "clang --target=wasm32 -nostdlib s.c -o image", "wasm-ld"),
    with_tool("x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-gcc -nostdlib -Wl,--no-insert-timestamp s.c -o image.exe",
              "ld"),
    ("ld -m i386pe -b binary s.c -r -o image", "ld"),
])
@needs("clang")
def test_a_link_for_another_target_goes_to_its_own_linker_and_is_counted(ws, command, linker):
    ws.write("s.c", "void _start(void) {}")
    ws.run(f"clang --target=armv7m-none-eabi -c s.c -o arm.o && ar rc arm.a arm.o && {command} && mv image* expected")
    summary = ws.run(f"{RUN} sh -c '{command} && {command}'").stderr.splitlines()[-1]
    assert summary.startswith("reweld: 2 links for another target went to ") and linker in summary
    ws.run("cmp image* expected")
    assert ws.reports() == []


def test_a_script_under_a_cross_linkers_name_keeps_its_arguments_and_status(ws):
    ws.write("m68k-elf-ld", '#!/bin/sh -e\nprintf "[%s]" "$@"; exit 7')
    done = ws.run(f"chmod +x m68k-elf-ld && {RUN} ./m68k-elf-ld 'a b' '' --version", status=7)
    assert (done.stdout, done.stderr) == ("[a b][][--version]", "")


@pytest.mark.parametrize("preloaded", ["", "LD_PRELOAD=libm.so.6"])
def test_a_compiler_has_the_environment_that_it_would_have_had(ws, preloaded):
    ws.write("cc", "#!/bin/bash\nenv | grep -v ^_= | sort")
    line = "sh -c './cc -c f.c'"
    assert ws.output_of(f"chmod +x cc; {preloaded} {RUN} {line}") == ws.output_of(f"{preloaded} {line}")


def test_a_build_tool_sees_no_change_in_the_variables_that_it_may_track(ws):
    changed = set(ws.output_of(f"{RUN} env").splitlines()) ^ set(ws.output_of("env").splitlines())
    assert {line.split("=")[0] for line in changed} == {"LD_PRELOAD", "REWELD_RUN_EXECUTABLE", "REWELD_RUN_TALLY"}


@needs("ccache")
@pytest.mark.parametrize("compiler", ["gcc", with_tool("clang", "clang")])
def test_ccache_keeps_its_hits(main, compiler):
    main.env["CCACHE_DIR"] = str(main / "cache")
    main.run(f"ccache {compiler} -c main.c && {RUN} ccache {compiler} -c main.c")
    assert "cache_miss\t1\n" in main.output_of("ccache --print-stats")


@needs("sccache")
def test_sccache_keeps_its_hits(main):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        main.env.update(SCCACHE_DIR=str(main / "cache"), SCCACHE_SERVER_PORT=str(unused.getsockname()[1]))
    main.run("sccache --start-server > /dev/null 2>&1")
    try:
        main.run(f"sccache gcc -c main.c && {RUN} sccache gcc -c main.c")
        statistics = json.loads(main.output_of("sccache --show-stats --stats-format=json"))["stats"]
    finally:
        main.run("sccache --stop-server")
    assert sum(statistics["cache_hits"]["counts"].values()) == 1


@pytest.mark.parametrize("compiler", [
    "gcc -m32", "gcc -static", "gcc -fsanitize=address", with_tool("clang", "clang -fsanitize=address"),
    with_tool("musl-gcc", "musl-gcc")])
def test_any_program_runs_undisturbed(main, compiler):
    done = main.run(f"{compiler} main.c -o app && ASAN_OPTIONS=detect_leaks=0 {RUN} ./app")
    assert done.stdout == "1\n" and "ld.so" not in done.stderr


def test_ldd_lists_only_a_programs_own_libraries(ws):
    assert "reweld" not in ws.output_of(f"{RUN} ldd /bin/sh")


@pytest.mark.parametrize("command, status", [("true", 0), ("gcc -c main.c", 0), ("sh -c 'exit 7'", 7),
                                             ("sh -c 'ld --version > /dev/null'", 0), ("cp out/app copy", 0)])
def test_a_build_with_nothing_to_link_is_quiet(main, command, status):
    main.run(main.link_command("main.o"))
    assert main.run(f"{RUN} {command}", status=status).stderr == ""


def test_a_link_that_got_past_reweld_is_named(main):
    message = main.run(f"{RUN} env -i PATH=/usr/bin:/bin gcc main.o -o out/app").stderr
    assert "nothing was linked by reweld" in message and "out/app came from another linker" in message


def test_sigterm_is_passed_on_to_the_build(ws):
    with Background(ws, "run -- sh -c 'echo $$; exec sleep 1000'") as run:
        build = run.next_line()
        assert run.stop() == 128 + signal.SIGTERM
        assert not is_alive(build)
