"""What can happen to the files around a link. The result must be right, and nobody else may notice."""

import contextlib
import os
import random
import resource
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from interference import edit_and_relink, in_private_mounts, needs_mounts
from workspace import PRINT_ANSWER, additions, needs

ANSWER_EACH_LINE = """
    #include <stdio.h>
    int answer(void);
    int main(void) { setbuf(stdout, 0); do printf("%d\\n", answer()); while (getchar() == '\\n'); }"""


@contextlib.contextmanager
def running(ws, value):
    """Keeps out/app running, and demands that it gives the same answer at the end as at the start."""
    with subprocess.Popen("out/app", cwd=ws.root, env={"LD_LIBRARY_PATH": "out"}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == f"{value}\n"
        yield
        assert process.communicate("\n")[0] == f"{value}\n"


def test_deleted_output_is_still_patched(linked):
    (linked / "out/app").unlink()
    edit_and_relink(linked, 2)
    (linked / "out/app").unlink()
    linked.relink(mode="unchanged", prints="2")


@pytest.mark.parametrize("keep", ["ln", "mv"])
def test_other_names_of_the_output_keep_their_program(linked, keep):
    for value in (1, 2, 3):
        linked.run(f"{keep} out/app version{value}")
        edit_and_relink(linked, value + 1)
    assert linked.output_of("./version1; ./version2; ./version3") == "1\n2\n3\n"


def test_full_link_spares_another_name_of_the_output(linked):
    linked.run("ln out/app kept")
    linked.set_answer(2)
    linked.link("-no-pie main.o answer.o", mode="full", prints="2")
    assert linked.output_of("./kept") == "1\n"


def test_several_generations_of_the_program_are_running(linked):
    linked.compile("main.c", ANSWER_EACH_LINE)
    linked.relink()
    with contextlib.ExitStack() as programs:
        for value in range(1, 5):
            programs.enter_context(running(linked, value))
            edit_and_relink(linked, value + 1)
    edit_and_relink(linked, 9)


@pytest.mark.parametrize("restarted", [False, True])
def test_relink_beside_a_running_program_does_not_copy_the_file(linked, restarted):
    if linked.output_of("stat -f -c %T .").strip() not in ("ext2/ext3", "tmpfs", "xfs", "btrfs"):
        pytest.skip("this file system may not show who uses a file")
    linked.compile("main.c", ANSWER_EACH_LINE + "const char ballast[8 << 20] = {1};")
    linked.relink(mode=None)
    written = []
    with contextlib.ExitStack() as programs:
        for value in range(1, 6):
            if restarted or value == 1:
                programs.close()
                programs.enter_context(running(linked, value))
            written.append(edit_and_relink(linked, value + 1).report["bytes_written"])
    assert max(written[1:]) < 1 << 20


@needs_mounts
@pytest.mark.parametrize("mount", ["mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay out",
                                   pytest.param("bindfs upper out", marks=needs("bindfs"))], ids=["overlay", "fuse"])
def test_library_is_mapped_where_no_lease_shows_it(ws, mount):
    ws.run("mkdir lower upper work")
    if ws.run(f"unshare -rm sh -c '{mount} && umount out'", status=None).returncode:
        pytest.skip("this cannot be mounted here")
    for value in (1, 2, 3):
        ws.compile(f"answer{value}.c", f"int answer(void) {{ return {value}; }}")
    ws.compile("main.c", ANSWER_EACH_LINE)
    link = ws.link_command("-shared answer.o", "libanswer.so")
    # Under FUSE, the program uses the file beneath.
    done = in_private_mounts(ws, f"""
        {mount}; trap 'umount -l out' EXIT
        cp answer1.o answer.o; {link}; gcc main.o -Lout -lanswer -o app; mkfifo to from
        LD_LIBRARY_PATH={"upper" if "bindfs" in mount else "out"} ./app < to > from &
        exec 3> to 4< from; head -n1 <&4
        for value in 2 3; do cp answer$value.o answer.o; {link}; done
        echo >&3; head -n1 <&4; exec 3>&-; wait
        LD_LIBRARY_PATH=out ./app < /dev/null; bin/reweld verify out/libanswer.so > /dev/null""")
    assert done.stdout.split() == ["1", "1", "3"]
    assert [report["mode"] for report in ws.reports()] == ["full", "patched", "patched"]


def test_library_is_mapped(ws):
    ws.set_answer(1)
    ws.link("-shared answer.o", "libanswer.so")
    ws.link(ws.compile("main.c", ANSWER_EACH_LINE) + " -L{out} -lanswer")
    with running(ws, 1):
        ws.set_answer(2)
        ws.relink("libanswer.so")
        ws.check_prints("2")


def test_reader_keeps_the_bytes_that_it_opened(linked):
    before = (linked / "out/app").read_bytes()
    with open(linked / "out/app", "rb") as reader:
        edit_and_relink(linked, 2)
        edit_and_relink(linked, 3)
        assert reader.read() == before


@needs("gdb")
def test_debugger_holds_the_output(linked):
    linked.set_answer(0x77)
    relink = "shell " + linked.link_command("main.o answer.o")
    shown = linked.output_of(f"gdb -nx -batch -ex '{relink}' -ex 'disassemble answer' out/app")
    assert "$0x1,%eax" in shown
    linked.check_last_link(mode="patched")
    linked.check_prints("119", reference=False)


@pytest.mark.parametrize("damage", ["strip out/app", "cp /bin/false out/app", "truncate -s 0 out/app",
                                    "rm out/app && echo text > out/app", "rm out/app && ln -s ../main.c out/app"])
@pytest.mark.parametrize("value", [1, 2])
def test_output_was_altered(linked, damage, value):
    linked.run(damage)
    edit_and_relink(linked, value, mode=None)
    assert "answer" in linked.symbols()
    assert (linked / "main.c").read_text().startswith(PRINT_ANSWER)


def test_output_lost_its_permissions(linked):
    (linked / "out/app").chmod(0o444)
    edit_and_relink(linked, 2, mode=None)


def test_edit_keeps_the_objects_size_and_time(linked):
    before = (linked / "answer.o").stat()
    linked.set_answer(2)
    os.utime(linked / "answer.o", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (linked / "answer.o").stat().st_size == before.st_size
    linked.relink(prints="2")


@pytest.mark.parametrize("spoil", [lambda good: good[:len(good) // 2], lambda good: good[:20],
                                   lambda good: good[:18] + b"\xb7\0" + good[20:], lambda good: b"\x89PNG\r\n\x1a\n\0"],
                         ids=["half", "header", "other-machine", "picture"])
def test_truncated_or_foreign_input_is_named_and_costs_no_state(linked, spoil):
    linked.write("answer.o", spoil((linked / "answer.o").read_bytes()))
    assert "answer.o" in linked.link_error()
    linked.check_prints("1", reference=False)
    edit_and_relink(linked, 2)


def test_any_damage_to_any_state_file_is_survived(linked):
    def private_files():
        return sorted(path for path in (linked / "out/.reweld/app").iterdir() if path.stat().st_nlink == 1)

    def scramble(path):
        path.write_bytes(random.Random(0).randbytes(path.stat().st_size))

    value = 1
    for damage in (Path.unlink, scramble, lambda path: os.truncate(path, 7)):
        for path in private_files():
            damage(path)
            edit_and_relink(linked, value := value + 1, mode=None)
        for path in private_files():
            damage(path)
        edit_and_relink(linked, value := value + 1, mode="full")
    shutil.rmtree(linked / "out/.reweld")
    edit_and_relink(linked, 98, mode="full")
    edit_and_relink(linked, 99)


def test_state_belongs_to_another_output(linked):
    linked.compile("other.c", 'int main(void) { __builtin_puts("other"); }')
    linked.link("other.o", "other")
    linked.run("rm -r out/.reweld/app && mv out/.reweld/other out/.reweld/app")
    edit_and_relink(linked, 2, mode=None)
    linked.check_prints("other", "other")


def test_build_directory_is_a_copy(linked):
    for value, copy in ((2, "cp -a"), (3, "cp -al")):
        linked.run(f"mv out source{value} && {copy} source{value} out")
        edit_and_relink(linked, value, mode=None)
        assert linked.output_of(f"source{value}/app") == f"{value - 1}\n"


@needs_mounts
def test_state_is_not_trusted_after_a_reboot(linked):
    linked.write("boot_id", "01234567-89ab-cdef-0123-456789abcdef")
    linked.set_answer(2)
    in_private_mounts(linked, "mount --bind boot_id /proc/sys/kernel/random/boot_id\n"
                      + linked.link_command("main.o answer.o"))
    assert linked.reports()[-1]["mode"] == "full"
    linked.check_prints("2", reference=False)


def test_directory_that_cannot_hold_state(ws):
    ws.write("out/.reweld", "a file is in the way")
    ws.link(ws.compile("main.c", "int main(void) {}"), mode="one-shot", prints="")


@needs_mounts
def test_read_only_directory_is_a_clear_error(linked):
    linked.set_answer(2)
    done = in_private_mounts(linked, f"mount --bind -o ro out out; ! {linked.link_command('main.o answer.o')}")
    assert "out/app" in done.stderr and "Read-only file system" in done.stderr
    linked.check_prints("1", reference=False)
    linked.relink(prints="2")


@needs_mounts
@pytest.mark.parametrize("layout", ["--incremental", "--no-incremental"])
@pytest.mark.parametrize("section", [".data", ".debug_str"])
def test_full_disk_is_a_clear_error_at_any_point(linked, layout, section):
    linked.run("cp answer.o small.o")
    linked.set_answer(2, f'__asm__(".pushsection {section}; .fill 200000, 1, 1; .byte 0; .popsection");', "-g0")
    first, second = (linked.link_command(f"main.o {name} -Wl,{layout}") for name in ("small.o", "answer.o"))
    done = in_private_mounts(linked, f"""
        mount -t tmpfs -o size=16m none out
        for free in 0 4 16 40 64 128 256 1024; do
          rm -rf out/* out/.reweld
          {first}
          cat /dev/zero > out/ballast 2> /dev/null || truncate -s -${{free}}K out/ballast
          if {second}; then test "$(out/app)" = 2; elif test -e out/app; then test "$(out/app)" = 1; fi
          rm out/ballast
          {second}
          test "$(out/app)" = 2
        done""")
    assert "No space left on device" in done.stderr and "signal" not in done.stderr


def test_file_size_limit_is_a_clear_error(linked):
    linked.set_answer("table[0]", "char table[8 << 20] = {2};")
    done = subprocess.run(linked.direct_command("main.o answer.o"), cwd=linked.root, capture_output=True, text=True,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20)))
    assert done.returncode == 1 and "File too large" in done.stderr
    linked.check_prints("1", reference=False)
    linked.relink(mode=None, prints="2")


def test_simultaneous_links_take_turns(linked):
    command = linked.direct_command("main.o answer.o")
    shutil.rmtree(linked / "out/.reweld")
    for value in range(2, 7):
        linked.set_answer(value)
        links = [subprocess.Popen(command, cwd=linked.root, env=linked.env) for _ in range(3)]
        assert [link.wait() for link in links] == [0, 0, 0]
        modes = sorted(report["mode"] for report in linked.reports()[-3:])
        assert modes == ["full" if value == 2 else "patched", "unchanged", "unchanged"]
        linked.relink(mode="unchanged", prints=str(value))


@pytest.fixture
def two_versions(ws):
    """A direct link command, and the bytes of two answer.o files by the line that each makes the program print."""
    ws.compile("main.c", PRINT_ANSWER)
    versions = {}
    for value in (30, 800):
        ws.set_answer(additions(value))
        versions[f"{value}\n"] = (ws / "answer.o").read_bytes()
    ws.link("-static main.o answer.o")
    return ws.direct_command("-static main.o answer.o"), versions


def interrupt_links(ws, command, versions, turns, interrupt):
    """Calls `interrupt` at a random moment of each link. No outcome depends on when that is."""
    dice, duration = random.Random(0), 0.0
    for turn in range(turns):
        printed = list(versions)[turn % 2]
        if turn % 10 == 9:
            shutil.rmtree(ws / "out/.reweld")
        ws.write("answer.o", versions[printed])
        with subprocess.Popen(command, cwd=ws.root, stderr=subprocess.DEVNULL) as link:
            time.sleep(dice.uniform(0, duration * (5 if turn % 10 == 9 else 1.2)))
            interrupt(link, printed)
        if (ws / "out/app").exists():
            assert ws.output_of("out/app") in versions
        ws.write("answer.o", versions[printed])
        began = time.monotonic()
        subprocess.run(command, cwd=ws.root, check=True)
        duration = time.monotonic() - began if turn == 0 else duration
        assert ws.output_of("out/app") == printed
    ws.run("bin/reweld verify out/app")


def test_linker_is_killed(ws, two_versions):
    interrupt_links(ws, *two_versions, turns=80, interrupt=lambda link, _: link.kill())


def test_input_is_rewritten_during_the_link(ws, two_versions):
    command, versions = two_versions

    def rewrite(link, current):
        ws.write("answer.o", next(data for printed, data in versions.items() if printed != current))
        assert link.wait() in (0, 1)

    interrupt_links(ws, command, versions, turns=40, interrupt=rewrite)


@needs("strace")
@pytest.mark.parametrize("output_in_use", [False, True])
def test_linker_is_killed_before_each_system_call_that_writes(ws, two_versions, output_in_use):
    command, versions = two_versions
    if ws.run("strace -o trace true", status=None).returncode:
        pytest.skip("this user cannot trace processes")
    kills, turn = 0, 0
    for call in ("write", "pwrite64", "ftruncate", "fallocate", "unlink", "link", "rename", "utimensat"):
        for nth in range(1, 9):
            printed = list(versions)[(turn := turn + 1) % 2]
            ws.write("answer.o", versions[printed])
            with open(ws / "out/app" if output_in_use else ws / "main.c"):
                killer = f"strace -o trace -e inject={call}:signal=KILL:when={nth}"
                survived = ws.run(f"{killer} {shlex.join(command)}", status=None).returncode == 0
            if (ws / "out/app").exists():
                assert ws.output_of("out/app") in versions
            assert ws.output_of(f"{shlex.join(command)} && out/app") == printed
            if survived:
                break
            kills += 1
    assert kills >= 4
    ws.run("bin/reweld verify out/app")


def test_library_that_was_only_touched_is_patched_but_not_one_that_was_changed(ws):
    ws.set_answer(1, flags="-fPIC")
    ws.link("-shared answer.o", "libanswer.so", mode="full")
    for size in (10, 100000, 20):
        ws.run("touch out/libanswer.so")
        ws.set_answer(size, f'__asm__(".pushsection .debug_str; .fill {size}; .popsection");', "-fPIC -g0")
        ws.relink("libanswer.so")
    ws.run("printf x | dd of=out/libanswer.so bs=1 seek=5000 conv=notrunc")
    ws.relink("libanswer.so", mode="full")


def test_address_space_is_limited(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for answer, mode in ((1, "full"), (2, "patched")):
        ws.set_answer(answer)
        ws.run("ulimit -v 2000000 && " + ws.link_command("main.o answer.o -Wl,--threads=2"))
        ws.check_last_link(mode=mode)
        ws.check_prints(str(answer), reference=False)
