"""A recorded command keeps the link's environment, and those of earlier releases are still read."""

from watching import expect, set_answer, watching

# As the first release wrote it, with only the directory filled in.
FIRST_FORMAT = r"""reweld-command 1
directory {directory}
argument -shared
argument -soname
argument back\x5cslash and é
argument -o
argument out/lib.so
argument answer.o
input answer.o
end
"""


def test_a_record_in_the_first_format_is_read_whole(ws):
    def soname_and_code():
        return ws.output_of("readelf -d out/lib.so | grep SONAME; objdump -d out/lib.so")
    set_answer(ws, 0x11)
    ws.run("bin/ld -shared answer.o -o out/lib.so && find out/.reweld/lib.so -type f -links 1 -delete")
    for answer in (0x22, 0x33):
        (ws / "out/.reweld/lib.so/command").write_text(FIRST_FORMAT.format(directory=ws.root))
        set_answer(ws, answer)
        if answer == 0x22:
            with watching(ws) as watcher:
                assert watcher.next_link()["mode"] == "full"
        else:
            ws.run("bin/reweld compact out")
        assert "[back\\slash and é]" in soname_and_code() and f"${answer:#x}" in soname_and_code()


def test_a_link_is_repeated_in_its_own_environment(linked):
    linked.compile("deep.c", "int deep(void) { return 0; }", "-fPIC")
    linked.compile("middle.c", "int deep(void); int middle(void) { return deep(); }", "-fPIC")
    linked.run("gcc -shared deep.o -o gnu/libdeep.so && gcc -shared middle.o -Lgnu -ldeep -o libmiddle.so")
    command = linked.link_command("main.o answer.o -Wl,--no-as-needed ./libmiddle.so")
    linked.run(f"SECRET=hunter2 LD_LIBRARY_PATH=gnu LD_RUN_PATH=$PWD/kept {command}")
    assert "hunter2" not in (linked / "out/.reweld/app/command").read_text()
    linked.env.update(LD_RUN_PATH="/other", REWELD_INCREMENTAL="0", CONDA_BUILD="1")
    linked.run("bin/reweld verify out/app")
    with watching(linked) as watcher:
        set_answer(linked, 2)
        report = watcher.next_link()
        assert (report["mode"], report["messages"]) == ("patched", "")
    assert "/kept]" in linked.output_of("readelf -d out/app")


def test_a_variable_that_the_link_lacked_stays_unset(linked):
    linked.env["LD_RUN_PATH"] = "/other"
    with watching(linked) as watcher:
        set_answer(linked, 2)
        expect(linked, watcher, 2)
    del linked.env["LD_RUN_PATH"]
    assert "/other" not in linked.output_of("readelf -d out/app")
