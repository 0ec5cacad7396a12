"""Each link's output is like a new file, whatever was done to the last one; and a failed write leaves the last one."""

import os
import struct

import pytest

from interference import edit_and_relink, in_private_mounts, link_with_hooks, needs_mounts
from workspace import needs

# Above the size up to which an image is read in full by every link.
BALLAST = 'const char ballast[2 << 20] = "GOOD";'
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do this")
each_mode = pytest.mark.parametrize("mode", ["unchanged", "patched", "full"])


def attributes_of(path):
    status = path.stat()
    return status.st_mode, status.st_uid, status.st_gid, {name: os.getxattr(path, name) for name in os.listxattr(path)}


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError:
        pytest.skip(f"{name} cannot be set here")


def check_like_a_new_file(ws, mode, umask="022"):
    if mode == "patched":
        ws.set_answer(2)
    link = ws.link_command("main.o answer.o" + " -Wl,-z,now" * (mode == "full"))
    ws.run(f"umask {umask}; {link} && install -m 777 main.c model && cp model out/new")
    ws.check_last_link(mode=mode)
    assert attributes_of(ws / "out/app") == attributes_of(ws / "out/new")


@each_mode
def test_mode_and_extended_attributes_are_not_inherited(linked, mode):
    set_attribute(linked / "out/app", "user.signature", b"of the old program")
    linked.run("chmod u+s out/app")
    check_like_a_new_file(linked, mode, umask="027")


@needs_root
@each_mode
def test_owner_and_capabilities_are_not_inherited(linked, mode):
    os.chown(linked / "out/app", 12345, 12345)
    set_attribute(linked / "out/app", "security.capability", struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0))
    linked.run("chgrp 23456 out && chmod g+s out")
    check_like_a_new_file(linked, mode)


@each_mode
def test_directory_has_gained_a_default_access_list(linked, mode):
    entries = ((1, 7, -1), (2, 5, os.geteuid()), (4, 0, -1), (16, 5, -1), (32, 0, -1))
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    set_attribute(linked / "out", "system.posix_acl_default", access_list)
    check_like_a_new_file(linked, mode)


def test_another_name_of_the_output_keeps_its_attributes(linked):
    linked.run("ln out/app installed && chmod 4711 installed")
    check_like_a_new_file(linked, "unchanged")
    assert (linked / "installed").stat().st_mode & 0o7777 == 0o4711


def alter_with_time_kept(path):
    before = path.stat()
    with open(path, "r+b") as file:
        file.seek(file.read().index(b"GOOD"))
        file.write(b"EVIL")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def large(ws):
    ws.compile("main.c", BALLAST + 'int answer(void); int main(void) { __builtin_printf("%s %d", ballast, answer()); }',
               "-fno-builtin")
    ws.set_answer(1)
    ws.link("main.o answer.o", mode="full", prints="GOOD 1")
    return ws


@pytest.mark.parametrize("afterwards", ["true", "rm out/app", "ln out/app other"])
def test_output_was_altered_with_its_time_kept(large, afterwards):
    alter_with_time_kept(large / "out/app")
    large.run(afterwards)
    assert "modified" in large.relink(mode="full", prints="GOOD 1").report["reason"]


def test_far_end_of_a_huge_output_was_altered_with_its_time_kept(linked):
    linked.set_answer(2, r'__asm__(".pushsection .unloaded; .fill 17 << 20; .ascii \"GOOD\"; .popsection");')
    linked.relink(mode=None, reference=False)
    alter_with_time_kept(linked / "out/app")
    linked.relink(mode="full", reference=False)


def test_spare_image_was_altered_with_its_time_kept(large):
    for value in (2, 3):
        large.run("ln out/app held")
        large.set_answer(value)
        large.relink(prints=f"GOOD {value}")
        alter_with_time_kept(large / "held")
        large.run("rm held")


def test_output_that_was_only_touched_or_linked_to_is_patched(large):
    for value, harmless in enumerate(("touch out/app", "ln out/app other && rm other", "rm out/app"), 2):
        large.run(harmless)
        large.set_answer(value)
        assert large.relink(prints=f"GOOD {value}").report["mode"] == "patched"


@needs_mounts
@needs("bindfs")
def test_input_is_edited_with_its_time_kept_where_no_other_time_exists(linked):
    mount = "bindfs --ctime-from-mtime -o attr_timeout=0 real seen"
    linked.run("mkdir real seen && cp answer.o real && touch -d 2001-01-01 real/answer.o")
    if linked.run(f"unshare -rm sh -c '{mount} && umount seen'", status=None).returncode:
        pytest.skip("FUSE cannot be mounted here")
    linked.set_answer(2)
    link = linked.link_command("main.o seen/answer.o")
    in_private_mounts(linked, f"""{mount}; trap 'umount -l seen' EXIT
        {link}; cat answer.o > seen/answer.o; touch -d 2001-01-01 seen/answer.o; {link}""")
    linked.check_prints("2", reference=False)


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now", "-Wl,--no-incremental"], ids=["patch", "full", "one-shot"])
def test_size_limit_below_the_present_size_leaves_the_output(large, flags):
    before, time = (large / "out/app").read_bytes(), (large / "out/app").stat().st_mtime_ns
    large.set_answer("table[0]", "char table[20000] = {2};")
    message = large.run(f"ulimit -f 64; {large.link_command(f'main.o answer.o {flags}')}", status=1).stderr
    assert "out/app: File too large" in message
    assert (large / "out/app").read_bytes() == before and (large / "out/app").stat().st_mtime_ns == time
    large.relink(prints="GOOD 2")


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now", "-Wl,--no-incremental"], ids=["patch", "full", "one-shot"])
def test_no_file_can_be_created(linked, flags):
    linked.set_answer(2)
    done = link_with_hooks(linked, f"main.o answer.o {flags}", status=1,
                           open64="if ((b & 0300) == 0300 || b & 020000000) REFUSE(EDQUOT)")
    assert "quota" in done.stderr
    linked.check_prints("1", reference=False)
    edit_and_relink(linked, 3)


def test_quota_shows_only_when_the_file_is_closed(linked):
    linked.set_answer(2)
    done = link_with_hooks(linked, status=1, statfs64="REFUSE(ENOSYS)",
                           close='if (is_in(a, "image1") || is_in(a, "-image") || is_in(a, ".tmp")) REFUSE(EDQUOT)')
    assert "quota" in done.stderr
    linked.check_prints("1", reference=False)


def test_write_fails_in_the_middle_of_a_patch(linked):
    linked.set_answer("table[9999]", "char table[10000] = {[9999] = 2};")
    link_with_hooks(linked, pwrite64='if (is_in(a, "image")) REFUSE(EIO)')
    linked.check_last_link()
    linked.check_prints("2", reference=False)
