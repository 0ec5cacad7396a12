"""`reweld verify` must be able to fail, and say where."""

import os
import re

import pytest


def corrupt(ws, section, address=None):
    """Flips a bit of the output at `address`, or at the section's start, and hides that the file was written."""
    header = re.search(rf" {re.escape(section)} +\w+ +(\w+) (\w+)", ws.output_of("readelf -SW out/app"))
    start, offset = int(header[1], 16), int(header[2], 16)
    stamp = (ws / "out/app").stat()
    with open(ws / "out/app", "r+b") as image:
        position = offset + (address or start) - start
        os.pwrite(image.fileno(), bytes([os.pread(image.fileno(), 1, position)[0] ^ 8]), position)
    os.utime(ws / "out/app", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


def complaint(ws, status):
    done = ws.run("bin/reweld verify out/app", status)
    return done.stdout + done.stderr


def test_corrupted_site_is_named(linked):
    call = re.search(r"(\w+):.*call.*<answer>", linked.output_of("objdump --disassemble=main out/app"))
    corrupt(linked, ".text", int(call[1], 16) + 1)
    message = complaint(linked, 1)
    assert ".text" in message and "main.o" in message and re.search(r"\b(main|answer)\b(?!\.o)", message)


def test_corrupted_table_entry_is_named(linked):
    slot = re.search(r"(\w+) .*JUMP_SLOT.* printf", linked.output_of("readelf -rW out/app"))
    corrupt(linked, ".got.plt", int(slot[1], 16))
    message = complaint(linked, 1)
    assert ".got.plt" in message and "printf" in message


@pytest.mark.parametrize("section", [".eh_frame_hdr", ".rela.dyn", ".dynsym", ".debug_info", ".debug_str", ".symtab"])
def test_corrupted_section_is_named_after_a_patch(linked, section):
    linked.set_answer(2)
    linked.relink()
    corrupt(linked, section)
    assert section in complaint(linked, 1)


def test_audit_fails_an_image_that_a_fresh_link_would_repeat(linked):
    linked.compile("twice.s", ".data\nword: .quad main\n.reloc word, R_X86_64_64, answer", "-Wa,--noexecstack")
    linked.run(linked.link_command("-pie main.o answer.o twice.o"))
    assert f"two dynamic relocations write to {linked.symbols()['word']:#x}" in complaint(linked, 1)


def test_static_program_that_is_bound_now_is_sound(linked):
    linked.link("main.o answer.o -static -Wl,-z,now")
    assert "matches" in linked.output_of("bin/reweld verify out/app")


def test_changed_or_missing_input_cannot_be_checked(linked):
    linked.set_answer(2)
    assert "answer.o" in complaint(linked, 2)
    (linked / "answer.o").unlink()
    assert "answer.o" in complaint(linked, 2)


def test_verify_works_from_any_directory_and_disturbs_nothing(linked):
    linked.run("cd out && ../bin/reweld verify app")
    linked.relink(mode="unchanged")
