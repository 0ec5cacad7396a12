"""How the mode of a link is chosen, what is reported about it, and what it leaves on disk."""

import os
import re

import pytest

from workspace import PRINT_ANSWER


def test_report_has_every_field_and_success_is_silent(linked):
    linked.set_answer(2)
    link = linked.relink(prints="2")
    assert link.stdout == link.stderr == ""
    assert link.report["output"].endswith("out/app")
    assert link.report["ms"] > 0
    assert link.report["inputs_read"] >= 1
    assert 0 < link.report["bytes_written"] < (linked / "out/app").stat().st_size


def test_report_is_appended_to(linked):
    linked.run(linked.link_command("main.o answer.o"))
    assert [report["mode"] for report in linked.reports()] == ["full", "unchanged"]


@pytest.mark.parametrize("prefix, flag", [("REWELD_EXPLAIN=1", ""), ("", "-Wl,--explain")])
def test_explanation_names_the_mode_and_asking_for_it_costs_no_link(linked, prefix, flag):
    linked.set_answer(2)
    done = linked.run(f"{prefix} {linked.link_command(f'main.o answer.o {flag}')}")
    assert "patched" in done.stdout + done.stderr


def test_state_is_hidden_from_git_and_backups(linked):
    assert sorted(os.listdir(linked / "out/.reweld")) == [".gitignore", "CACHEDIR.TAG", "app"]
    assert (linked / "out/.reweld/CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f06886806bc55")
    assert linked.output_of("cd out && git init -q && git status --porcelain") == "?? app\n"


@pytest.mark.parametrize("variable, flag, mode", [
    ("0", "", "one-shot"), ("1", "-Wl,--no-incremental", "one-shot"), ("0", "-Wl,--incremental", "full")])
def test_flag_beats_the_environment(ws, variable, flag, mode):
    ws.env["REWELD_INCREMENTAL"] = variable
    ws.link(ws.compile("main.c", "int main(void) {}") + " " + flag, mode=mode, prints="", reference=False)
    assert (ws / "out/.reweld").exists() == (mode == "full")


def test_one_shot_link_between_incremental_ones(linked):
    linked.set_answer(2)
    linked.link("main.o answer.o -Wl,--no-incremental", mode="one-shot", prints="2", reference=False)
    linked.set_answer(1)
    linked.link("main.o answer.o", prints="1")


@pytest.mark.parametrize("output", ["conftest", "CMakeFiles/CMakeScratch/TryCompile-x1/cmTC_1", "meson-private/probe"])
def test_configure_probe_leaves_no_state(ws, output):
    ws.compile("main.c", "int main(void) {}")
    (ws / "out" / output).parent.mkdir(parents=True, exist_ok=True)
    ws.link("main.o", output, mode="one-shot", prints="", reference=False)
    assert not list(ws.root.rglob(".reweld"))


@pytest.mark.parametrize("size, mode", [(1_900_000_000, "full"), (2_140_000_000, "one-shot")])
def test_padding_never_makes_a_large_program_fail_to_link(ws, size, mode):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer("++behind", "int behind;")
    ws.compile("pool.s", f'.section .noinit, "aw", @nobits; .zero {size}; .section .note.GNU-stack')
    ws.link("main.o answer.o pool.o", mode=mode, prints="1")


def test_output_may_be_a_pipe(ws):
    ws.compile("main.c", 'int main(void) { __builtin_puts("piped"); }')
    ws.run(f"mkfifo out/app; cat out/app > copy & {ws.link_command('main.o')} && wait")
    ws.check_last_link(mode="one-shot")
    assert ws.output_of("test -p out/app && chmod +x copy && ./copy") == "piped\n"


def test_link_that_falls_back_is_like_any_one_shot_link(ws):
    ws.compile("start.s", """
        .globl _start; _start: call a; call b; .word datum - .
        .section .text.a, "ax"; .globl a; a: ret
        .section .text.b, "ax"; .globl b; b: ret
        .data; datum: .byte 1""")
    trace = ws.output_of("bin/ld start.o --icf=all --trace -o out/app")
    assert "padding" in ws.check_mode("one-shot")["reason"] and trace == "start.o\n"
    ws.run("bin/ld start.o --icf=all --no-incremental -o out/asked && cmp out/app out/asked")
    assert ws.symbols()["a"] == ws.symbols()["b"]


def test_output_is_written_through_a_dangling_link(linked):
    linked.run("ln -s target out/link && ln -s target gnu/link")
    linked.link("main.o answer.o", "link", prints="1")
    assert (linked / "out/target").is_file() and (linked / "gnu/target").is_file()


@pytest.mark.parametrize("flags", ["-flto", "-Wl,-Map=map"])
def test_list_from_a_pipe_serves_a_link_that_reads_it_again(ws, flags):
    ws.compile("main.c", PRINT_ANSWER, flags)
    for value in (1, 2):
        ws.set_answer(value)
        ws.run("echo main | " + ws.link_command(f"main.o answer.o {flags} -Wl,--retain-symbols-file=/dev/stdin"))
        ws.check_prints(str(value), reference=False)
        assert list(ws.symbols()) == ["main"]
    assert ws.reports()[-1]["mode"] == ("one-shot" if flags == "-flto" else "patched")


def test_touched_input_is_unchanged_and_the_output_is_dated_anew(linked):
    linked.run("touch answer.o")
    assert linked.relink(mode="unchanged", prints="1").report["bytes_written"] == 0
    assert (linked / "out/app").stat().st_mtime_ns >= (linked / "answer.o").stat().st_mtime_ns


def test_temporary_objects_of_the_driver_are_matched_and_verified(ws):
    ws.env["REWELD_VERIFY"] = "1"
    for value in (1, 1, 2):
        ws.write("main.c", PRINT_ANSWER + f"int answer(void) {{ return {value}; }}")
        ws.run(ws.link_command("-g main.c"))
        ws.check_prints(str(value), reference=False)
    assert [report["mode"] for report in ws.reports()] == ["full", "unchanged", "patched"]


def test_changed_option_takes_effect(linked):
    linked.link("main.o answer.o -Wl,-rpath,/opt/elsewhere,-z,now", prints="1")
    dynamic = linked.output_of("readelf -d out/app")
    assert "/opt/elsewhere" in dynamic and "NOW" in dynamic


def test_search_directory_counts_only_by_what_it_finds(linked):
    linked.link("main.o answer.o -Lout -Lmissing", mode="unchanged", prints="1")


def test_version_script_counts_by_content(ws):
    ws.compile("lib.c", "int left, right;")
    for script, exported, mode in (("a.map", "left", "full"), ("b.map", "left", "unchanged"), ("b.map", "right", None)):
        ws.write(script, f"{{ global: {exported}; local: *; }};")
        ws.link(f"-shared lib.o -Wl,--version-script={script}", "lib.so", mode)
        assert list(ws.symbols("out/lib.so", "-D")) == [exported]


def test_warning_is_repeated_until_its_cause_is_gone(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("old.c", "char *mktemp(char *); void risky(char *name) { mktemp(name); }")
    for value, mode in ((1, "full"), (2, "patched"), (2, "unchanged")):
        ws.set_answer(value)
        assert "mktemp" in ws.link("-static main.o answer.o old.o", mode=mode).stderr
    ws.compile("old.c", "void risky(char *name) {}")
    assert ws.relink(prints="2").stderr == ""


def test_failed_link_changes_neither_output_nor_state(linked):
    def snapshot():
        return {path: path.read_bytes() for path in (linked / "out").rglob("*") if path.is_file()}

    before = snapshot()
    linked.compile("answer.c", "int renamed(void) { return 1; }")
    assert re.search("undefined.*answer", linked.link_error())
    linked.set_answer(1, "int main(void) {}")
    message = linked.link_error()
    assert "main." in message and "answer." in message
    assert snapshot() == before
    linked.set_answer(3)
    linked.relink(prints="3")


def test_failed_first_link_leaves_nothing(ws):
    ws.link_error(ws.compile("main.c", PRINT_ANSWER))
    assert os.listdir(ws / "out") == []


def test_build_id_changes_with_code_and_with_debug_information(ws):
    ids = []
    for variable, value in (("apples", 1), ("apples", 2), ("pears", 2), ("pears", 2)):
        ws.compile("main.c", PRINT_ANSWER + f"int answer(void) {{ int {variable} = {value}; return {variable}; }}")
        ws.link("main.o -Wl,--build-id", prints=str(value))
        ids += re.findall(r"Build ID: (\w+)", ws.output_of("readelf -n out/app"))
    assert len(set(ids[:3])) == 3 and ids[3] == ids[2]


@pytest.mark.parametrize("size, mode", [(100, "patched"), (900_000, "full")])
def test_member_that_is_newly_loaded_counts_as_changed(ws, size, mode):
    ws.compile("main.c", PRINT_ANSWER)
    ws.archive("libtable.a", ws.compile("table.c", f"char table[{size}] = {{2}};"))
    ws.set_answer(1)
    ws.link("main.o answer.o libtable.a")
    ws.set_answer("table[0]", "extern char table[];")
    report = ws.relink(mode=mode, prints="2").report
    assert report["bytes_changed"] == sum((ws / name).stat().st_size for name in ("answer.o", "table.o"))


def test_first_library_and_the_loss_of_the_last_are_explained(ws):
    ws.compile("start.s", ".globl _start\n_start: ret", "-Wa,--noexecstack")
    ws.link("-nostdlib -no-pie start.o")
    for library in ("-Wl,--no-as-needed -lc", ""):
        report = ws.link(f"-nostdlib -no-pie start.o {library}", mode="full").report
        assert report["reason"] == "the output changes between static and dynamic"
