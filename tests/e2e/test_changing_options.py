"""Each option that --help lists is added to a link and taken away again. The link before may leave no trace."""

import re
import subprocess

import pytest

SOURCE = """
    #include <stdio.h>
    #include <stdlib.h>
    extern char **environ;
    int common;
    __thread int counter;
    int absent(void) __attribute__((weak));
    static int local(void) { return counter++; }
    int (*pointer)(void) = local;
    int unused(void) { return getenv("A") != 0; }
    int answer(void) { return pointer() + common + !absent + !environ; }
    int main(void) { return puts("text") < answer(); }"""

VALUES = {"ADDRESS": "0x800000", "DIR": ".", "DIRS": ".", "FILE": "file", "GLOB": "a*", "LIBRARY": "libm.so.6",
          "N": "2", "NAME": "m", "NAMES": "ALL", "SIZE": "0x10000", "SYMBOL": "answer", "SYMBOL=EXPRESSION": "a=answer",
          "SECTION=ADDRESS": ".data=0x800000", "SEED": "1", "GLOB=VALUE": "*=7", "TEXT": "{}", "JSON": "{}"}
NOT_LINKS = ("-o", "--help", "--target-help", "--version", "--print-sysroot")


def listed_options(help_text):
    """The first spelling of each option, as words."""
    usage = re.compile(r"^  (-z |--?)([\w-]+)(?:([ =])([A-Z=]+)\b)?", re.MULTILINE)
    for dashes, name, joint, value in usage.findall(help_text):
        if dashes + name not in NOT_LINKS and (not value or value in VALUES):
            yield f"{dashes}{name}{joint}{VALUES.get(value, '')}".split()


def meaning_of(ws, words, output):
    """What a link gives, apart from where things lie and the slack that history leaves."""
    ws.write("file", b"")
    done = subprocess.run([*words, "-o", output], cwd=ws.root, env=ws.env, capture_output=True, text=True)
    if done.returncode != 0:
        return done.returncode
    listing = subprocess.run(["readelf", "-Wdlsn", output], cwd=ws.root, capture_output=True, text=True).stdout
    symbols = re.findall(r"^ *\d+: \w+ +\w+ (\w+ +\w+ +\w+) +(?:(UND|ABS)|\d+) (\S+)", listing, re.MULTILINE)
    tags = re.findall(r"^ 0x\w+ \((\w+)\) +(?:\d.*|(.*))", listing, re.MULTILINE)
    # A patch may leave the thread-local block more strictly aligned than it needs.
    segments = re.findall(r"^  (?:TLS|([A-Z_]+) +(?:0x\w+ ){5}(.*))", listing, re.MULTILINE)
    return sorted(symbols), sorted(tags), sorted(set(segments)), re.findall(r"Properties.*", listing)


@pytest.mark.parametrize("kind", ["-pie", "-shared"])
def test_no_option_leaves_a_stale_result(ws, kind):
    ws.compile("main.c", SOURCE, "-fPIC -fcommon -ffunction-sections -Wa,-L")
    plain = ws.direct_command(f"{kind} main.o")
    without = meaning_of(ws, plain, "out/app")
    assert all(without[:3])
    options = list(listed_options(ws.output_of("bin/ld --help")))
    assert len(options) > 300
    stale = []
    for option in options:
        changed = [plain[0], *option, *plain[1:]]
        ws.run("rm -rf fresh && mkdir fresh")
        if meaning_of(ws, changed, "out/app") != meaning_of(ws, changed, "fresh/app"):
            stale.append(["with", *option])
        if meaning_of(ws, plain, "out/app") != without:
            stale.append(["after", *option])
    assert not stale
