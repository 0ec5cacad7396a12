"""What the tests must know to build and run programs for other machines than this one."""

from pathlib import Path

# <asm/...> serves both x86 machines, but only Debian's g++-multilib puts it on the path of -m32, and that package
# cannot be installed beside a cross compiler.
I386_KERNEL_HEADERS = "-idirafter/usr/include/x86_64-linux-gnu"

AARCH64_TRIPLE = "aarch64-linux-gnu"
AARCH64_EMULATOR = ["qemu-aarch64", "-L", f"/usr/{AARCH64_TRIPLE}"]


def is_for_aarch64(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(20)
    return header[:4] == b"\x7fELF" and int.from_bytes(header[18:], "little") == 183


def tool_for(path: Path, name: str) -> str:
    """The program of binutils that handles that file."""
    return f"{AARCH64_TRIPLE}-{name}" if is_for_aarch64(path) else name


def emulator_for(path: Path) -> list[str]:
    """The words to put before that program to run it."""
    return AARCH64_EMULATOR if is_for_aarch64(path) else []
