"""Reads gdb's index, and compares a program's with the one that gdb writes for it."""

import struct


class GdbIndex:
    def __init__(self, content):
        version, *starts = struct.unpack_from("<7I", content)
        units, types, ranges, slots, slots_end = starts[:5]
        pool = starts[5] if version >= 9 else slots_end
        self.size = len(content)
        self.compile_units = list(struct.iter_unpack("<QQ", content[units:types]))
        self.type_units = list(struct.iter_unpack("<QQQ", content[types:ranges]))
        listed = self.compile_units + self.type_units
        self.ranges = [(start, end, listed[unit]) for start, end, unit in
                       struct.iter_unpack("<QQI", content[ranges:slots])]
        self.names = {}  # For each, its attributes and units.
        for name, entries in struct.iter_unpack("<II", content[slots:slots_end]):
            if name:
                count, = struct.unpack_from("<I", content, pool + entries)
                text = content[pool + name:content.index(0, pool + name)].decode()
                self.names[text] = {(entry >> 24, listed[entry & 0xffffff])
                                    for entry in struct.unpack_from(f"<{count}I", content, pool + entries + 4)}

    def units_by_address(self, first, last):
        return {(address, unit) for start, end, unit in self.ranges for address in range(start, end)
                if first <= address <= last}


def index_of(ws, program="out/app"):
    """Also leaves a copy of the program without its index, as `plain`."""
    ws.run(f"objcopy --dump-section .gdb_index=ours --remove-section .gdb_index {program} plain")
    return GdbIndex((ws / "ours").read_bytes())


def lacks_only_scopes(short, full):
    """gdb 13 leaves a namespace or a class out of some names."""
    *scopes, last = full.split("::")
    rest = iter(scopes)
    return short.split("::")[-1] == last and all(scope in rest for scope in short.split("::")[:-1])


def check_against_gdbs_own(ws, program="out/app"):
    """Ours may have more: gdb lists a type for one unit only, and leaves out what is local to functions."""
    ours = index_of(ws, program)
    ws.run("gdb -nx -batch -ex 'save gdb-index .' plain")
    theirs = GdbIndex((ws / "plain.gdb-index").read_bytes())
    assert theirs.names and theirs.ranges
    assert set(ours.compile_units) <= set(theirs.compile_units)
    assert set(ours.type_units) == set(theirs.type_units)
    symbols = ws.symbols(program)
    code = symbols["_init"], symbols["_fini"]  # With some compilers gdb adds the addresses of variables.
    assert ours.units_by_address(*code) == theirs.units_by_address(*code)
    for name, entries in theirs.names.items():
        found = ours.names.get(name) or set().union(*(listed for other, listed in ours.names.items()
                                                      if lacks_only_scopes(name, other)))
        if theirs.type_units:  # gdb 13 numbers those wrongly.
            assert {kind for kind, _ in entries} <= {kind for kind, _ in found}, name
        else:
            assert entries <= found, (name, entries, found)
    return ours


def answers(ws, program, questions, language="auto"):
    """What gdb says to each, having read no unit for an earlier one."""
    script = "".join(f"echo [{question}]\\n\nfile\nfile {program}\n{question}\ndelete\n" for question in questions)
    ws.write("questions", f"set language {language}\n{script}")
    done = ws.run("gdb -nx -batch -x questions")
    assert done.stderr == ""
    return done.stdout.replace(f"{ws.root}/", "")


def check_answers(ws, questions, language="auto"):
    """gdb must find through the index what it finds after reading everything. To find nothing is an error."""
    index_of(ws)
    found, expected = (sorted(answers(ws, program, questions, language).splitlines())
                       for program in ("out/app", "-readnow plain"))
    assert found == expected, set(found) ^ set(expected)
