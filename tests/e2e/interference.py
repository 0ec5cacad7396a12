"""Ways to make things go wrong around a link, at a chosen moment."""

import ctypes
import shlex
import struct
import subprocess

import pytest

needs_mounts = pytest.mark.skipif(subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode != 0,
                                  reason="this user cannot have private mounts")

HOOKS = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <unistd.h>
    static int run(const char *command) { return system(command); }
    static int is_in(long descriptor, const char *part) {
      char name[64], path[4096] = "";
      sprintf(name, "/proc/self/fd/%d", (int)descriptor);
      return readlink(name, path, sizeof path - 1) > 0 && strstr(path, part);
    }
    #define REFUSE(error) return errno = error, -1
    """


def in_private_mounts(ws, script):
    return ws.run("unshare -rm sh -ec " + shlex.quote(script))


def edit_and_relink(ws, value, mode="patched"):
    ws.set_answer(value)
    return ws.relink(mode=mode, prints=str(value))


def link_with_hooks(ws, arguments="main.o answer.o", status=0, **hooks):
    """Runs reweld itself. Each hook is C that runs before the C library's function of its name.

    There `a` to `f` are the arguments, `calls` counts from 1, `run` takes a shell line, `is_in` tests the path of a
    descriptor for a substring, and `REFUSE(errno)` makes the call fail.
    """
    source = HOOKS + "".join(f"""
        long hook_{name}(long a, long b, long c, long d, long e, long f) __asm__("{name}");
        long hook_{name}(long a, long b, long c, long d, long e, long f) {{
          static int calls;
          calls++;
          if (!strcmp(program_invocation_short_name, "ld")) {{ {body}; }}
          return ((long (*)())dlsym(RTLD_NEXT, "{name}"))(a, b, c, d, e, f);
        }}""" for name, body in hooks.items())
    ws.write("hooks.c", source)
    ws.run("gcc -w -shared -fPIC hooks.c -o hooks.so")
    return ws.run(f"ulimit -c 0; LD_PRELOAD=./hooks.so exec {shlex.join(ws.direct_command(arguments))}", status=status)


def damage_silently(state, offset, data):
    """Changes the database as a failing disk would: afterwards its stamp is the one that the seal holds."""
    with open(state / "database", "r+b") as database:
        database.seek(offset)
        database.write(data)
    stamp = (state / "database").stat()
    seal = bytearray((state / "seal").read_bytes())
    struct.pack_into("<qq", seal, 48 + 24, stamp.st_mtime_ns, stamp.st_ctime_ns)

    class Hash(ctypes.Structure):
        _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]

    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    xxh3.restype = Hash
    seal[:16] = bytes(xxh3(bytes(seal[48:]), ctypes.c_size_t(len(seal) - 48)))
    (state / "seal").write_bytes(seal)
