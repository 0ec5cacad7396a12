"""What `meson install` gives. scripts/check-release does the same from clean builds, which take minutes."""

import re
import shlex

import pytest

from workspace import PRINT_ANSWER, needs

pytestmark = needs("meson")


@pytest.fixture
def prefix(ws):
    """An installation that was staged and then moved, so that no path recorded at build time can help it."""
    build = ws.reweld.resolve().parent
    if not (build / "build.ninja").exists():
        pytest.skip("the linker under test is not in a build directory")
    ws.run(f"meson install -C {shlex.quote(str(build))} --no-rebuild --destdir {ws / 'stage'}")
    (executable,) = (ws / "stage").rglob("bin/reweld")
    return executable.parents[1].rename(ws / "my prefix")


def test_every_way_of_choosing_the_linker_works_from_a_moved_prefix(ws, prefix):
    assert all(prefix in path.resolve().parents for path in prefix.rglob("*"))
    ws.compile("main.c", PRINT_ANSWER + " int answer(void) { return 1; }")
    ws.env["PATH"] = f"{prefix / 'bin'}:{ws.env['PATH']}"
    drivers = ["reweld run -- gcc", "gcc -B'my prefix/libexec/reweld'"]
    if ws.run("command -v clang", status=None).returncode == 0:
        drivers.append("clang -fuse-ld=reweld")
    for number, driver in enumerate(drivers):
        assert ws.output_of(f"{driver} main.o -o out/{number} && out/{number}") == "1\n"
        assert ws.reports()[-1]["output"] == f"out/{number}"


def test_the_manual_and_the_completions_know_every_subcommand_and_option(ws, prefix):
    names = re.findall(r"^  reweld (\w+)", ws.output_of("bin/reweld --help"), re.MULTILINE)
    options = set(re.findall(r"--(\w[-\w]*)", "".join(ws.output_of(f"bin/reweld {name} -h") for name in names)))
    assert "watch" in names and "exec" in options
    for page in ("man/man1/reweld.1", "bash-completion/completions/reweld", "zsh/site-functions/_reweld",
                 "fish/vendor_completions.d/reweld.fish"):
        text = (prefix / "share" / page).read_text().replace("\\-", "-")
        assert {*names, *options} <= set(re.findall(r"\w[-\w]*", text)), page


@pytest.mark.parametrize("line, offered", [("reweld wa", "watch"), ("reweld watch --ex", "--exec"),
                                           ("reweld clean --o", "--older-than"), ("reweld com", "compact"),
                                           ("reweld watch --stop-signal IN", "INT"),
                                           ("reweld watch ou", "out"), ("reweld run -- gcc-a", "gcc-ar")])
def test_bash_completes(ws, prefix, line, offered):
    ws.write("complete.sh", f"""
        source "{prefix}/share/bash-completion/completions/reweld"
        COMP_WORDS=({line}) COMP_CWORD={len(line.split()) - 1}
        _reweld
        echo "${{COMPREPLY[@]}}" """)
    assert offered in ws.output_of("bash complete.sh").split()


def test_the_linker_loads_only_the_c_library(ws):
    """Each further library would add a fortieth to a small patch."""
    needed = set(re.findall(r"NEEDED.*\[(\w+)", ws.output_of("readelf -d bin/reweld")))
    assert needed - {"ld", "libdl", "libpthread", "libtsan", "libasan"} == {"libc"}
