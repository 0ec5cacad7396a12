"""What a patch could leave over from the program before it: orders, sizes, permissions and dead code."""

import pytest

from workspace import PRINT_ANSWER

MACHINES = pytest.mark.parametrize("machine", ["-m64", "-m32"])


@MACHINES
@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_resolver_of_an_export_finds_its_data_relocated(ws, machine, binding):
    ws.cflags = f"-g -fPIC {machine}"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("user.c", "int f(void); int (*pointer)(void) = f; "
                         "int answer(void) { int (*volatile taken)(void) = f; return pointer() + taken() + f(); }")
    for value, attribute in ((1, "ifunc"), (2, "ifunc"), (3, "alias"), (4, "ifunc")):
        target = "pick" if attribute == "ifunc" else "body"
        ws.compile("f.c", f"""
            static int body(void) {{ return {value}; }} int (*table[])(void) = {{body}};
            static void *pick(void) {{ return table[0]; }} int f(void) __attribute__(({attribute}("{target}")));""")
        mode = "patched" if value > 1 else "full"
        ws.link(f"{machine} -shared user.o f.o -Wl,-z,{binding}", "lib.so", mode=mode)
        ws.run(f"gcc {machine} main.o out/lib.so -o user")
        assert ws.output_of("./user") == f"{3 * value}\n"


@MACHINES
def test_resolvers_run_in_link_order_and_may_call_imports(ws, machine):
    def chosen(name):
        return f"""
            int getpid(void); extern char order[], *next; static int body(void) {{ return 1; }}
            static void *pick(void) {{ *next++ = getpid() ? '{name}' : 0; return body; }}
            int {name}(void) __attribute__((ifunc("pick"))); int use_{name}(void) {{ return {name}(); }}"""
    ws.cflags = machine
    ws.compile("main.c", "int puts(const char *); char order[9], *next = order; int main(void) { puts(order); }")
    ws.compile("a.c", "")
    ws.compile("b.c", chosen("b"))
    ws.link(f"{machine} main.o a.o b.o", prints="b")
    ws.compile("a.c", chosen("a") + "int rand(void); int late(void) { return rand(); }")
    ws.relink(prints="ab", reference=False)
    ws.link(f"{machine} main.o a.o b.o -Wl,--no-incremental", "fresh", prints="ab", reference=False)


@MACHINES
def test_unchanged_pointer_to_an_exported_ifunc_follows_its_number_in_dynsym(ws, machine):
    ws.cflags = f"-fPIC {machine}"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("f.c", """
        static int body(void) { return 7; } static void *pick(void) { return body; }
        int f(void) __attribute__((ifunc("pick"))), (*pointer)(void) = f; int answer(void) { return pointer(); }""")
    numbers = set()
    for count, mode in ((0, "full"), (9, "patched")):
        ws.compile("more.c", "".join(f"extern int __attribute__((weak)) v{n}; int *p{n} = &v{n};"
                                     for n in range(count)))
        ws.link(f"{machine} -shared f.o more.o", "lib.so", mode=mode)
        numbers.add(ws.output_of("readelf --dyn-syms -W out/lib.so | grep ' f$'").split()[0])
    assert len(numbers) == 2
    ws.link(f"{machine} main.o {{out}}/lib.so", prints="7")


def test_every_section_of_an_unchanged_file_follows_a_symbol_that_moves(ws):
    ws.compile("main.c", """
        int printf(const char *, ...); extern int table[]; int *variable = table, *const constant = table;
        int main(void) { printf("%d %d %d\\n", *table, *variable, **(int *const volatile *)&constant); }""")
    addresses = set()
    for value, mode in ((1, "full"), (2, "patched")):
        ws.compile("table.c", f"int before[{value ** 6}] = {{9}}, table[] = {{{value}}};")
        ws.link("main.o table.o", mode=mode, prints=f"{value} " * 3)
        addresses.add(ws.symbols()["table"])
    assert len(addresses) == 2


def test_sizes_follow_their_symbols(ws):
    ws.compile("sizes.s", '.section .sizes, ""\n.long table@SIZE\n.text\n.globl answer\n'
                          "answer: mov $table@SIZE, %eax\nret", "-Wa,--noexecstack")
    for size, mode in ((3, "full"), (5, "patched"), (4, "patched")):
        ws.compile("main.c", f"{PRINT_ANSWER} char table[{size}] = {{1}};")
        ws.link("main.o sizes.o", mode=mode, prints=str(size))
        assert ws.output_of("objcopy --dump-section .sizes=sizes out/app copy && od -An -td4 sizes").split() == [
            str(size)]


def test_size_of_an_import_is_left_to_the_loader(ws):
    ws.compile("main.c", PRINT_ANSWER + 'asm(".data; size: .quad table@SIZE; .text"); extern long size;'
                                        "int answer(void) { return size; }")
    ws.link("-shared " + ws.compile("lib.c", "char table[3];", "-fPIC"), "lib.so")
    ws.link("main.o {out}/lib.so", prints="3")
    ws.link("-shared " + ws.compile("lib.c", "char table[9];", "-fPIC"), "lib.so")
    ws.check_prints("9")


def test_visibility_of_a_localised_symbol_follows_its_references(ws):
    ws.cflags = "-fPIC"
    ws.write("exports", "{ global: answer; local: *; };")
    ws.compile("counter.c", "int counter = 1;")
    for visibility in ("protected", "default", "hidden"):
        ws.set_answer("counter", f'__attribute__((visibility("{visibility}"))) extern int counter;')
        ws.link("-shared counter.o answer.o -Wl,--version-script=exports", "lib.so")
        assert f"LOCAL  {visibility.upper()}" in ws.output_of("readelf -sW out/lib.so | grep -w counter")


def test_section_loses_a_permission_with_the_last_input_that_asks_for_it(ws):
    def part(name, flags):
        ws.compile(f"{name}.s", f'.section table, "{flags}"\n.long 1', "-Wa,--noexecstack")
    ws.compile("main.c", "int main(void) {}")
    part("a", "aw")
    part("b", "aw")
    ws.link("main.o a.o b.o")
    part("a", "a")
    ws.relink()
    part("b", "a")
    assert "permissions" in ws.relink(mode="full").report["reason"]


def test_code_that_dies_takes_its_imports_and_its_circle_of_callers_along(ws):
    ws.cflags = "-g -fPIC -ffunction-sections -fdata-sections"
    ws.write("exports", "{ global: answer; local: *; };")
    ws.compile("ping.c", "int pong(int); int ping(int n) { return n ? pong(n - 1) : 0; } int stays(void) { return 4; }")
    ws.compile("pong.c", "extern int table; int ping(int), rand(void); int pong(int n) { return ping(n) + table; }"
                         "int unused(void) { return rand(); }")
    circle = ("stays() + ping(2)", "int ping(int), stays(void), table = 1;")
    ws.set_answer(*circle)
    ws.link("-shared answer.o ping.o pong.o -Wl,--gc-sections,--version-script=exports", "lib.so")
    ws.link(ws.compile("main.c", PRINT_ANSWER) + " {out}/lib.so", prints="6")
    for edit, printed in ((("stays()", "int stays(void);"), "4"), (circle, "6")):
        ws.set_answer(*edit)
        ws.relink("lib.so")
        assert ("pong" in ws.symbols("out/lib.so")) == (edit == circle)
        ws.check_prints(printed)


def test_file_that_is_opened_late_keeps_what_was_reached_before(ws):
    ws.cflags = "-ffunction-sections"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("tools.c", "int old(void) { return 1; } int deep(void) { return 20; }")
    ws.compile("relay.c", "int deep(void); int relay(void) { return deep(); }")
    ws.set_answer("old()", "int old(void);")
    ws.link("main.o answer.o tools.o relay.o -Wl,--gc-sections", prints="1")
    ws.set_answer("old() + relay()", "int old(void), relay(void);")
    ws.relink(prints="21")


def test_export_follows_what_a_needed_name_means(ws):
    ws.cflags = "-fPIC"
    ws.compile("inner.c", "void greet(void); __attribute__((constructor)) static void start(void) { greet(); }")
    ws.compile("outer.c", "int outer(void) { return 0; }")
    ws.compile("main.c", 'int outer(void); void greet(void) { __builtin_puts("hi"); } int main() { return outer(); }')
    ws.run("mkdir lib && gcc -shared inner.o -o lib/libinner.so"
           " && gcc -shared outer.o -Wl,--no-as-needed -Llib -linner -o lib/libouter.so")
    arguments = "main.o -Wl,--as-needed lib/libouter.so lib/libinner.so"
    assert "cannot be found" in ws.link(arguments, compare=False).stderr
    ws.env["LD_LIBRARY_PATH"] = "lib"
    assert ws.link(arguments, mode="patched").stderr == ""
    assert ws.output_of("out/app") == ws.output_of("gnu/app") == "hi\n"


def test_warning_follows_a_renamed_file(ws):
    ws.compile("main.c", "int main(void) {}")
    ws.compile("old.s", "nop")
    assert "old.o: makes the stack executable" in ws.link("main.o old.o").stderr
    ws.run("mv old.o new.o")
    assert "new.o: makes the stack executable" in ws.link("main.o new.o", mode="unchanged").stderr


@pytest.mark.parametrize("defined", "xyz")
def test_order_of_warnings_does_not_depend_on_earlier_links(ws, defined):
    ws.compile("user.c", "void x(void), y(void), z(void); void user(void) { x(); y(); z(); }", "-fPIC")
    ws.run("gcc -shared user.o -o libuser.so")
    arguments = "main.o -Wl,--no-as-needed,--warn-unresolved-symbols ./libuser.so"
    ws.compile("main.c", f"void {defined}(void) {{}} int main(void) {{}}")
    ws.link(arguments)
    ws.compile("main.c", "int main(void) {}")
    assert [line[-1] for line in ws.link(arguments, mode="patched").stderr.splitlines()] == ["x", "y", "z"]


@pytest.mark.parametrize("visibility", ["hidden", "protected"])
def test_unchanged_file_loses_its_excuse_for_a_symbol_that_becomes_hidden(ws, visibility):
    ws.compile("main.c", "void absent(void); int main(int count) { if (count > 1) absent(); }")
    ws.compile("other.c", "")
    ws.link("-static main.o other.o -Wl,--unresolved-symbols=ignore-all", compare=False)
    ws.compile("other.c", f'__asm__(".globl absent; .{visibility} absent");')
    assert "absent" in ws.link_error()


def test_section_has_no_start_once_its_last_part_is_collected(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("list.c", 'int entry __attribute__((section("list"))) = 1;')
    declarations = "extern int entry; extern char __start_list[] __attribute__((weak));"
    for step, (term, expected) in enumerate([("entry", "2"), ("0", "0"), ("entry", "2")]):
        ws.set_answer(f"{term} + (__start_list != 0)", declarations)
        ws.link("-no-pie main.o answer.o list.o -Wl,--gc-sections,-z,start-stop-gc", mode="patched" if step else "full",
                prints=expected, compare=False)


@MACHINES
def test_function_without_bytes_does_not_hide_the_next_from_the_unwinder(ws, machine):
    ws.cflags = f"-O2 {machine}"
    ws.compile("main.cc", 'void fail(); int main() { try { fail(); } catch (int) { __builtin_puts("caught"); } }')
    ws.compile("fail.cc", "__attribute__((cold)) void fail() { throw 1; }")
    for count in (0, 6):
        ws.compile("never.cc", "".join(f"int f{n}(int x) {{ return x * {n + 2}; }}" for n in range(count)) + """
            __attribute__((cold)) int rare(int x) { return x + 1; } void never() { __builtin_unreachable(); }""")
        ws.link(f"{machine} main.o never.o fail.o", mode="patched" if count else "full", prints="caught")
