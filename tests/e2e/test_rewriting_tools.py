"""Tools that rewrite a program have to cope with the reserves and placeholders of an incremental one."""

import pytest

from workspace import PRINT_ANSWER, needs

RECORD = "struct record { int first, second; long third; char name[8]; } used;"
TOOLS = [
    pytest.param("dwz copy", marks=needs("dwz")),
    pytest.param("patchelf --set-rpath /a/new/path copy", marks=needs("patchelf")),
    pytest.param("patchelf --set-rpath /a/new/path --add-needed libm.so.6 copy && "
                 "patchelf --set-interpreter /lib64/../lib64/ld-linux-x86-64.so.2 copy", marks=needs("patchelf")),
    pytest.param("debugedit -b $PWD -d /usr/src/debug/a-package -i copy", marks=needs("debugedit")),
    pytest.param("llvm-bolt-19 out/app -o copy", marks=needs("llvm-bolt-19")),
    pytest.param("eu-strip -f debug copy && eu-unstrip copy debug -o copy", marks=needs("eu-strip")),
    "objcopy --only-keep-debug copy debug && objcopy -g --add-gnu-debuglink=debug copy",
]


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
@pytest.mark.parametrize("tool", TOOLS)
def test_rewritten_program_runs(ws, tool, kind):
    ws.compile("main.c", PRINT_ANSWER + f"static {RECORD}")
    for value, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(value, RECORD + "int more;" * value)
        ws.link(f"{kind} main.o answer.o", mode=mode, reference=False, compare=value == 2)
        assert ws.output_of(f"cp out/app copy && ({tool}) >&2 && ./copy") == f"{value}\n"
        assert ws.run("readelf -aW copy").stderr == ""


def test_incremental_output_says_what_it_is_and_is_small(linked):
    linked.link("main.o answer.o -Wl,--no-incremental", "compact", reference=False)
    assert "incremental" in linked.output_of("readelf -p .comment out/app")
    assert "incremental" not in linked.output_of("readelf -p .comment out/compact")
    assert int(linked.output_of("rm out/compact && du -sk --apparent-size out").split()[0]) < 600


def test_smallest_program_has_room_for_the_standard_library(ws):
    ws.compile("main.cc", "int main() {}")
    ws.link("main.o")
    ws.compile("main.cc", """
        #include <iostream>
        #include <map>
        #include <vector>
        int main() {
          std::map<std::string, std::vector<int>> table;
          table["key"].push_back(7);
          for (auto &[key, values] : table) std::cout << key << values.at(0);
        }""")
    ws.relink(prints="key7")
