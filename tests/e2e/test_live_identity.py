"""Which variable or function of a running program a new definition continues, and where it has to stay."""

import pytest

from running import ONLY_ON_X86_64
from workspace import needs

pytestmark = ONLY_ON_X86_64


@needs("clang")
@pytest.mark.parametrize("flags", ["-fno-pie", "-fPIC"])
def test_variable_cannot_gain_the_alignment_that_new_code_needs(ws, live, flags):
    def version(alignment, body):
        ws.compile("step.c", f"int before = 1; {alignment} struct {{ int a, b, c, d; }} s = {{1, 2, 3, 4}};"
                             f"int step(void) {{ {body} return ++s.a; }}", f"-O2 {flags}")
    ws.cc = "clang"
    version("", "")
    live.start("-no-pie main.o step.o")
    live.answers(2)
    # Only the optimiser of a program may raise it unasked.
    version("_Alignas(16)" if flags == "-fPIC" else "", "s.a = 5; s.b = 6; s.c = 7; s.d = 8;")
    live.refused()
    live.answers(3)
    version("", "s.a += 10;")
    live.update()
    live.answers(14)


@pytest.mark.parametrize("storage", ["", "const", "__thread"])
def test_variable_cannot_gain_a_declared_alignment(ws, live, storage):
    source = f"{storage} char pad = 1; @ {storage} char c = 2; int step(void) {{ return pad + c; }}"
    ws.compile("step.c", source.replace("@", ""))
    live.start("main.o step.o")
    live.answers(3)
    ws.compile("step.c", source.replace("@", "_Alignas(4096)"))
    live.refused("a stricter alignment of c")


@needs("clang")
def test_merged_constant_changes_without_its_twin(ws, live):
    def table(name, numbers, text):
        ws.compile(f"{name}.c", f'static const int t[4] = {{{numbers}}}; static const char s[] = "{text}";'
                                f"int {name}(int i) {{ return t[i] + s[i]; }}", "-O2")
    ws.cc = "clang"
    table("a", "1, 2, 3, 4", "abc")
    table("b", "1, 2, 3, 4", "abc")
    ws.compile("step.c", "int a(int), b(int); int step(void) { return a(1) * 1000 + b(1); }")
    live.start("main.o step.o a.o b.o")
    live.answers(100100)
    table("a", "1, 9, 3, 4", "acc")
    live.update()
    live.answers(108100)
    table("b", "1, 3, 3, 4", "abc")
    live.update()
    live.answers(108101)


def test_member_that_returns_finds_its_statics_and_its_types(ws, live):
    def member(fields):
        ws.compile("member.c", f"""
            struct pair {{ int {fields}; }} pair; static int *kept;
            int get(void) {{ if (!pair.b++) kept = &pair.a; return ++*kept; }}""")
        ws.archive("libmember.a", "member.o")

    def call(expression):
        ws.compile("step.c", f"int get(void); int step(void) {{ return {expression}; }}")
    member("a, b")
    call("get()")
    live.start("main.o step.o libmember.a")
    live.answers(1)
    for expression, answer in (("0", 0), ("get()", 2), ("0", 0)):
        call(expression)
        live.update()
        live.answers(answer)
    member("b, a")
    call("get()")
    live.refused("struct pair")


def test_function_takes_the_guard_of_its_static_to_another_file(ws, live):
    counter = "int next() { static int n = base(); return ++n; }"
    step = 'extern "C" int step() { return next(); }'
    ws.compile("base.cc", "int base() { return 100; }")
    ws.compile("first.cc", "int base();" + counter)
    ws.compile("second.cc", "int next();" + step)
    live.start("main.o base.o first.o second.o")
    live.answers(101)
    ws.compile("first.cc", "int other;")
    ws.compile("second.cc", "int base();" + counter + step)
    live.update()
    live.answers(102)


def test_renamed_files_keep_their_own_statics(ws, live):
    def files(turn):
        for name, amount in (("apples", 1), ("pears", 100)):
            ws.compile(f"{name}{turn}.c", f"static int count; int {name}(void) {{ return count += {amount}; }}")
        return f"main.o step.o apples{turn}.o pears{turn}.o"
    ws.compile("step.c", "int apples(void), pears(void); int step(void) { return apples() * 1000 + pears(); }")
    live.start(files(1))
    live.answers(1100)
    for turn in range(2, 8):
        live.update(arguments=files(turn))
        live.answers(1100 * turn)


def test_static_with_several_possible_origins_is_refused(ws, live):
    ws.compile("a.c", "static int count; int a(void) { return ++count; }")
    ws.compile("b.c", "static int count; int b(void) { return ++count; }")
    ws.compile("step.c", "int a(void), b(void); int step(void) { return a() + b(); }")
    live.start("main.o step.o a.o b.o")
    live.answers(2)
    ws.compile("step.c", "static int count; int step(void) { return ++count; }")
    live.refused("count", "several", arguments="main.o step.o")


def test_objects_keep_their_class_when_its_file_is_renamed(ws, live):
    def file(name, value):
        ws.compile(f"{name}.cc", f"""
            struct Base {{ virtual int get() = 0; }} *held;
            namespace {{ struct Own : Base {{ int get() override {{ return {value}; }} }}; }}
            extern "C" int step() {{
              if (!held) held = new Own;
              return held->get() + 10 * !!dynamic_cast<Own *>(held);
            }}""")
        return f"main.o {name}.o"
    live.start(file("old", 1))
    live.answers(11)
    live.update(arguments=file("new", 2))
    live.answers(12)


def test_live_static_goes_before_a_global_that_was_removed_earlier(ws, live):
    count = "int n; int step(void) { return ++n; }"
    ws.compile("step.c", count)
    live.start("main.o step.o")
    live.answers(1)
    for source, answers in (("int step(void) { return 0; }", [0]), (f"static {count}", [1, 2, 3]), (count, [4])):
        ws.compile("step.c", source)
        live.update()
        live.answers(*answers)


def test_linkage_changes_neither_state_nor_what_a_pointer_calls(ws, live):
    for turn, form in enumerate(["@", "static @", "inline @", "static @", "namespace { @ }", "@", "namespace { @ }"]):
        definitions = form.replace("@", "int n = 0;") + form.replace("@", f"int f() {{ return {turn}; }}")
        ws.compile("step.cc", definitions + """
            int (*held)(); extern "C" int step() { if (!held) held = f; return 100 * held() + n++; }""")
        live.update() if turn else live.start("main.o step.o")
        live.answers(101 * turn)


@pytest.mark.parametrize("linkage", ["", "static"])
@pytest.mark.parametrize("is_new", [False, True])
def test_end_of_an_array_is_not_taken_for_the_variable_that_now_follows_it(ws, live, linkage, is_new):
    """gcc refers only to the end here, and subtracts the size to get the start."""
    def version(variables, term):
        ws.compile("step.c", f"""
            int total(const int *, const int *); {variables}
            int step(void) {{ int sum = total(cells, cells + 9); return sum + {term}; }}""",
                   "-O2 -fno-toplevel-reorder")
    ws.compile("total.c", "int total(int *at, int *end) { int sum = 0; while (at < end) sum += *at++; return sum; }")
    cells, other = "static int cells[9] = {100};", f"{linkage} int other = 1;"
    version(cells if is_new else other + cells, "0" if is_new else "other++ - 1")
    live.start("main.o step.o total.o")
    live.answers(100)
    version(cells + other, "other++ + 10")
    report = live.update(mode=None)
    assert report["mode"] == "live" or (linkage and "-fdata-sections" in report["reason"])
    live.answers((111 if report["mode"] == "live" else 100) + (not is_new))


@needs("clang")
@pytest.mark.parametrize("suffix, linkage", [("c", ""), ("cc", 'extern "C"')])
def test_static_outlives_the_inlining_of_its_function(ws, live, suffix, linkage):
    ws.cc, ws.cxx = "clang", "clang++"
    for turn, kind in enumerate(["__attribute__((noinline))", "static", "", "static"]):
        ws.compile(f"step.{suffix}", f"{kind} int next(void) {{ static int n = 10; return ++n; }}"
                                     f"{linkage} int step(void) {{ return next(); }}", "-O1")
        live.update() if turn else live.start("main.o step.o")
        live.answers(11 + turn)
