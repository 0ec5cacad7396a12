"""The types that `gcc -gctf` describes, merged as GNU ld merges them."""

import re

import pytest

LIST = """struct list { struct list *next; struct hidden *hidden; unsigned bits : 3; enum { A, B } kind;
                       const char text[4]; union { int i; float f; }; }; typedef volatile struct list list_t;"""


@pytest.fixture
def typed(ws):
    ws.cflags = "-gctf"
    ws.compile("a.c", f"""struct hidden; {LIST} list_t la; int odd_count(struct list *restrict l, int n, ...) {{}}
               struct odd {{ int x; }}; struct odd oa; static long own;""")
    ws.compile("b.c", f"""struct hidden {{ double d; }} hb; {LIST} list_t lb; int main(void) {{}}
               struct odd {{ long y; }} ob;""")
    ws.compile("c.c", "struct odd { long y; } oc; struct never *never; int count;")
    return ws


def described(ws, path):
    """By dictionary and heading, the entries without the numbers of their types."""
    text = re.sub(r"(ID )?0x[0-9a-f]+: ", "", ws.output_of(f"objdump --ctf {path}"))
    found = {}
    for name, member in zip(["parent", *re.findall(r"member: .*/(.*):", text)], re.split("CTF archive member.*", text)):
        for heading in ("Data objects", "Function objects", "Variables", "Types"):
            entries = re.split(r"\n    (?=\S)", member.split(f"  {heading}:")[1].split("\n\n")[0])
            found[name, heading] = sorted(" ".join(entry.split()) for entry in entries if entry and "own" not in entry)
    return found


@pytest.mark.parametrize("inputs", ["b.o", "a.o b.o", "a.o b.o c.o"])
def test_types_are_merged_as_by_gnu_ld(typed, inputs):
    typed.env["REWELD_INCREMENTAL"] = "0"
    typed.link(f"{inputs} -Wl,-E", mode="one-shot", prints="", compare=False)  # GNU ld's map leaves .ctf out.
    ours = described(typed, "out/app")
    assert ours["parent", "Types"] and ours == described(typed, "gnu/app")


def test_what_refers_to_a_disputed_type_keeps_its_meaning(typed):
    typed.compile("d.c", "struct odd { char c[3]; }; struct odd *pointer;")
    typed.run("gcc -Bbin b.o d.o -Wl,--no-incremental -o out/app")
    (pointer,) = described(typed, "out/app")["d.c", "Data objects"]
    assert pointer.startswith("pointer -> ") and "struct odd (size 0x3)" in pointer


def test_options_keep_variables_and_share_less(typed):
    typed.run("gcc -Bbin a.o b.o c.o -o out/app -Wl,--no-incremental,--ctf-var,"
              "--ctf-share-types=share-duplicated")
    found = described(typed, "out/app")
    names = {unit: [entry.split()[0] for entry in found[unit, "Variables"]] for unit in ("parent", "a.c", "b.c", "c.c")}
    assert names == {"parent": ["count"], "a.c": ["la", "oa"], "b.c": ["hb", "lb", "ob"], "c.c": ["never", "oc"]}


def test_types_survive_a_partial_link(typed):
    typed.run("bin/ld -r a.o b.o -o both.o; gcc -Bbin -Wl,--no-incremental both.o -o out/parts")
    typed.run("gcc -Bbin -Wl,--no-incremental a.o b.o -o out/app")
    assert described(typed, "out/parts") == described(typed, "out/app")
    assert "struct hidden *hidden" in typed.output_of("gdb -batch -ex 'ptype struct list' out/app")


def test_types_that_cannot_be_read_are_named(typed):
    typed.run("ld -r a.o b.o -o merged.o")
    command = "gcc -Bbin -Wl,--no-incremental -o out/app"
    assert "merged.o: .ctf is not as a compiler writes it" in typed.run(f"{command} merged.o").stderr
    typed.run("objcopy --dump-section .ctf=types b.o; truncate -s -9 types; objcopy --update-section .ctf=types b.o")
    assert "b.o: .ctf is truncated or damaged" in typed.run(f"{command} b.o", status=1).stderr
