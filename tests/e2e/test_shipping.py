"""A padded program is never shipped by accident: `reweld compact`, the notice about releases, and packaging."""

import importlib.util
import sys
import zipfile

import pytest

from workspace import PRINT_ANSWER, needs

RUN = "bin/reweld run --"
CRATE = '[package]\nname = "my-app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]'


def is_compact(ws, arguments, output="app"):
    ws.run(f"gcc -Bbin -Wl,--no-incremental {arguments} -o gnu/{output}")
    return (ws / "out" / output).read_bytes() == (ws / "gnu" / output).read_bytes()


def state_in(ws):
    return list(ws.root.rglob(".reweld"))


def test_compact_gives_the_one_shot_bytes_and_drops_the_state(ws):
    library, program = "-shared answer.o -Wl,-soname,libz.so", "main.o out/libz.so"
    ws.compile("main.c", PRINT_ANSWER)
    for answer in (1, 2):
        ws.set_answer(answer, flags="-fPIC")
        ws.run(f"{ws.link_command(library, 'libz.so')} && LD_RUN_PATH=/kept {ws.link_command(program, 'my app')}")
    ws.run(f"{ws.link_command(program, 'gone')} && rm out/gone && ln 'out/my app' out/app")
    linked = (ws / "out/app").stat().st_mtime_ns
    assert "compacted 2 outputs" in ws.output_of("cd out && LD_RUN_PATH=/other ../bin/reweld compact")
    assert is_compact(ws, library, "libz.so") and is_compact(ws, f"{program} -Wl,-rpath,/kept")
    assert state_in(ws) == [] and (ws / "out/app").stat().st_mtime_ns == linked


def test_compact_overrules_a_recorded_flag(linked):
    linked.run(f"{linked.link_command('main.o answer.o -Wl,--incremental')} && bin/reweld compact out/app")
    assert is_compact(linked, "main.o answer.o")


@pytest.mark.parametrize("change, cause", [
    ("rm answer.o", "answer.o is gone"),
    ("strip out/app", "something else has written it"),
    ("gcc -c -xc /dev/null -o answer.o", "undefined symbol: answer"),
    ("mv out old && cp -a old out && mv out copy && mv old out", "moved or copied"),
])
def test_what_cannot_be_compacted_is_left_as_it_was(linked, change, cause):
    linked.run(change)
    directory = "copy" if "copy" in change else "out"
    before = (linked / directory / "app").read_bytes()
    assert cause in linked.run(f"bin/reweld compact {directory}", status=1).stderr
    assert (linked / directory / "app").read_bytes() == before and (linked / directory / ".reweld/app").exists()


@pytest.fixture
def crate(ws):
    ws.write("Cargo.toml", CRATE)
    ws.write("build.rs", "fn main() {}")
    ws.write("src/main.rs", 'fn main() { println!("1"); }')
    ws.env.pop("CARGO_TARGET_DIR", None)
    ws.env.update(CARGO_NET_OFFLINE="true", PATH=f"{ws.env['PATH']}:{ws / 'bin'}")
    return ws


@needs("cargo")
def test_compact_gives_the_command_that_does_it_for_cargo(crate):
    assert "padded" not in crate.run(f"{RUN} cargo build && rm -r target").stderr
    assert "target/release/my-app looks like" in crate.run(f"{RUN} cargo build --release").stderr.splitlines()[-1]
    assert "target/release/my-app: current" in crate.output_of("bin/reweld status")
    crate.run(crate.run("bin/reweld compact", status=1).stderr.split(">>> ")[1])
    assert crate.reports()[-1]["mode"] == "one-shot" and state_in(crate) == []
    assert crate.output_of("target/release/my-app") == "1\n"


@pytest.mark.parametrize("build", [
    "gcc -O2 main.o answer.o -o out/app && gcc -O2 main.o answer.o -o out/other",
    "gcc -s main.o answer.o -o out/app",
    "gcc -Wl,-O1 main.o answer.o -o out/app",
    "gcc -Os -c main.c && gcc main.o answer.o -o out/app",
    "mkdir -p Release && gcc main.o answer.o -o Release/app",
])
def test_a_padded_release_is_announced_once_with_the_way_out(linked, build):
    assert linked.run(f"REWELD_INCREMENTAL=0 {RUN} sh -c '{build}'").stderr == ""
    (notice,) = linked.run(f"{RUN} sh -c '{build}'").stderr.splitlines()
    assert "padded" in notice and "reweld compact" in notice and "/app" in notice
    assert linked.run(f"{RUN} sh -c '{build}'").stderr == ""


def test_a_debug_build_is_not_announced(linked):
    assert linked.run(f"{RUN} sh -c 'gcc -O2 -Og -c main.c && gcc -O2 -O0 main.o answer.o -o out/app'").stderr == ""


@pytest.mark.parametrize("setting", ["CONDA_BUILD=1", "DEB_BUILD_ARCH=amd64", "RPM_PACKAGE_NAME=app"])
def test_packaging_is_one_shot_unless_told_otherwise(linked, setting):
    command = f"{setting} {linked.link_command('main.o answer.o')}"
    linked.run(command)
    assert "package" in linked.check_last_link(mode="one-shot")["reason"] and state_in(linked) == []
    linked.run(f"{command} -Wl,--incremental")
    linked.check_last_link(mode="full")
    linked.run(f"REWELD_INCREMENTAL=1 {command}")
    linked.check_last_link(mode="unchanged")


def check_packaged(ws):
    assert {report["mode"] for report in ws.reports()} == {"one-shot"} and state_in(ws) == []


@needs("dpkg-buildpackage", "make")
def test_dpkg_buildpackage(ws):
    ws.write("app/main.c", "int main(void) {}")
    maintainer = "Tests <tests@example.org>"
    ws.write("app/debian/control", f"Source: app\nMaintainer: {maintainer}\n\nPackage: app\nArchitecture: any")
    ws.write("app/debian/changelog", f"app (1) none; urgency=low\n\n  * Test.\n\n -- {maintainer}  "
                                     "Mon, 01 Jan 2024 00:00:00 +0000")
    ws.write("app/debian/rules", "#!/usr/bin/make -f\nbuild:\n\tcc main.c -o app")
    ws.run(f"cd app && chmod +x debian/rules && ../{RUN} dpkg-buildpackage -d -T build")
    check_packaged(ws)


@needs("rpmbuild")
def test_rpmbuild(ws):
    ws.write("app.spec", "Name: app\nVersion: 1\nRelease: 1\nSummary: -\nLicense: MIT\n%description\n"
                         "%build\necho 'int main(void) {}' | cc -xc - -o app")
    ws.run(f"HOME=$PWD {RUN} rpmbuild --nodeps -bc app.spec")
    check_packaged(ws)


@pytest.mark.skipif(not all(map(importlib.util.find_spec, ("setuptools", "wheel", "build"))),
                    reason="not installed: Python's setuptools, wheel and build")
@pytest.mark.parametrize("steps", [["setup.py build", "setup.py bdist_wheel"],
                                   ["setup.py build --build-lib staged bdist_wheel"],
                                   ["-m build --wheel --no-isolation"]])
def test_a_wheel_holds_no_state(ws, steps):
    ws.write("pkg/__init__.py", "")
    ws.write("e.c", "int f(void) { return 1; }")
    ws.write("setup.py", "from setuptools import Extension, setup\n"
                         "setup(name='pkg', version='1', packages=['pkg'], ext_modules=[Extension('pkg.e', ['e.c'])])")
    for step in steps:
        ws.run(f"{RUN} {sys.executable} {step}")
    check_packaged(ws)
    with zipfile.ZipFile(*(ws / "dist").glob("*.whl")) as wheel:
        assert [name for name in wheel.namelist() if ".so" in name or ".reweld" in name][0].startswith("pkg/e.")


@needs("cargo")
def test_cargo_install(crate):
    crate.run(f"{RUN} cargo --color never install --path . --root installed")
    check_packaged(crate)
    assert crate.output_of("installed/bin/my-app") == "1\n"
