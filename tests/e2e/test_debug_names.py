"""--debug-names: one table with the entries of all inputs' tables, in which lldb finds what it finds without."""

import re

import pytest

from workspace import PRINT_ANSWER, needs

pytestmark = needs("clang-19", "llvm-dwarfdump-19", "lldb", "gdb")
MERGE = "-Wl,--debug-names"
SHARED = "namespace shop { struct Shelf { struct Board { int width; } board; int take() { return 1; } }; }\n"


def edited(era):
    types = "".join(f"struct Era{era}_{n} {{ int member{era}; }} era{era}_{n};\n" for n in range(era * 4))
    return f'{SHARED}{types}extern "C" int answer() {{ return shop::Shelf().take() + {era}; }}'


def tables_of(ws, program):
    """The number of tables, and each entry with the names of itself and its parent and the unit that it is in."""
    tables = ws.output_of(f"llvm-dwarfdump-19 --debug-names {program}").split("Name Index @")[1:]
    entries = set()
    for table in tables:
        units = dict(re.findall(r"(CU\[\d+\]): (\w+)", table))
        types = re.findall(r"TU\[\d+\]: (\w+)", table)
        listed = [(name, position, fields) for name, text in re.findall(r'(?s)String: \w+ "(.*?)"\n(.*?)\n    }', table)
                  for position, fields in re.findall(r"(?s)Entry @ (\w+) {(.*?)}", text)]
        names = {position: name for name, position, _ in listed}
        for name, _, text in listed:
            fields = dict(re.findall(r"(\w+): (.*)", text))
            unit = (types[int(fields["DW_IDX_type_unit"], 16)] if "DW_IDX_type_unit" in fields
                    else units[f"CU[{int(fields.get('DW_IDX_compile_unit', '0'), 16)}]"])
            parent = fields.get("DW_IDX_parent", "")
            entries.add((name, fields["Tag"], unit, fields["DW_IDX_die_offset"],
                         names.get(parent.removeprefix("Entry @ "), parent)))
    return len(tables), entries


def compile_shop(ws, flags):
    ws.cxx, ws.driver = "clang++-19", "gcc"
    ws.compile("main.c", PRINT_ANSWER + "struct from_gcc { int unlisted; } variable;")
    ws.compile("first.cc", edited(1), f"-gpubnames {flags}")
    ws.compile("second.cc", SHARED + "int second() { return shop::Shelf().take(); }", f"-gpubnames {flags}")


@pytest.mark.parametrize("flags", ["", "-fdebug-types-section -gz", "-gsplit-dwarf -fdebug-types-section"])
def test_merged_table_has_the_entries_of_the_separate_ones(ws, flags):
    compile_shop(ws, flags)
    for name, option in (("apart", ""), ("merged", MERGE)):
        ws.link(f"first.o second.o main.o {option}", name, mode="full", prints="2", reference=False)
    count, apart = tables_of(ws, "out/apart")
    assert count == 2 and any(name == "Shelf" and parent == "shop" for name, _, _, _, parent in apart)
    # A table that is left as it is still lists the type units that were discarded, at offset 0.
    kept = {entry for entry in apart if "split" in flags or not flags or entry in tables_of(ws, "out/merged")[1]
            or int(entry[2], 16) != 0}
    assert tables_of(ws, "out/merged") == (1, kept)


def lldb_answers(ws, program):
    questions = ["image lookup -n answer", "image lookup -n second", "image lookup -n take", "type lookup Era3_5",
                 "type lookup Era1_0", "type lookup shop::Shelf::Board", "type lookup from_gcc",
                 "target variable era3_1"]
    done = ws.run(f"lldb --no-lldbinit -b {' '.join(f'-o {question!r}' for question in questions)} {program}")
    return done.stdout[done.stdout.index("(lldb) image"):].replace(program, "")


def test_patched_table_serves_lldb_and_does_not_mislead_gdb(ws):
    compile_shop(ws, "")
    ws.link(f"first.o second.o main.o {MERGE} -Wl,--gdb-index", mode="full", reference=False)
    for era in (2, 3):
        ws.compile("first.cc", edited(era), "-gpubnames")
        ws.relink(prints=str(era + 1), reference=False)
    count, entries = tables_of(ws, "out/app")
    assert count == 1 and {name[:4] for name, *_ in entries if name.startswith("Era")} == {"Era3"}
    assert "error" not in ws.output_of("llvm-dwarfdump-19 --verify --debug-names out/app").replace("No errors", "")
    ws.run("objcopy --remove-section .debug_names out/app gnu/app")
    found = lldb_answers(ws, "out/app")
    assert found == lldb_answers(ws, "gnu/app")
    assert all(text in found for text in ("second.cc:2", "member3", "int width", "int unlisted"))
    found = ws.output_of("gdb -nx -batch -ex 'ptype struct from_gcc' -ex 'set language c++' "
                         "-ex 'ptype shop::Shelf::Board' out/app")
    assert "int width" in found and "int unlisted" in found

    ws.link(f"first.o main.o {MERGE} -Wl,--gdb-index", mode="patched", reference=False)
    assert "second" not in {name for name, *_ in tables_of(ws, "out/app")[1]}


def test_damaged_table_is_left_out_with_a_warning(ws):
    compile_shop(ws, "")
    content = bytearray((ws / "second.o").read_bytes())
    start = int(re.search(r" \.debug_names +\w+ +\w+ (\w+)", ws.output_of("readelf -SW second.o"))[1], 16)
    content[start + 24:start + 28] = b"\xff" * 4  # The number of names.
    ws.write("second.o", bytes(content))
    warning = ws.link(f"first.o second.o main.o {MERGE}", prints="2", reference=False).stderr
    assert "second.o: its DWARF is truncated, so .debug_names leaves it out" in warning
    names = {name for name, *_ in tables_of(ws, "out/app")[1]}
    assert "answer" in names and "second" not in names
