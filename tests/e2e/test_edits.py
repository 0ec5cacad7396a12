"""Edits to code, data and definitions. Each must be a patch."""

import pytest

from workspace import EXECUTABLE_KINDS, PRINT_ANSWER, additions

IFUNC_ANSWER = """
    static int resolved(void) { return 4; }
    static void *resolver(void) { return resolved; }
    int answer(void) __attribute__((ifunc("resolver")));"""


def constructor(word, priority=""):
    return f'__attribute__((constructor{priority})) static void say_{word}(void) {{ __builtin_puts("{word}"); }}\n'


def test_constant_changes_in_the_same_file_on_disk(linked):
    inode = (linked / "out/app").stat().st_ino
    linked.set_answer(2)
    linked.relink(prints="2")
    assert (linked / "out/app").stat().st_ino == inode


def test_users_follow_symbols_that_move_and_stay_put_themselves(ws):
    def compile_library(size):
        ws.compile("library.c", f"""
            char padding[{size}] = "x";
            int weight = 5;
            int grows(void) {{ return {additions(size)}; }}
            int follows(void) {{ return 7; }}""")

    ws.compile("user.c", """
        int grows(void), follows(void); extern int weight;
        int (*callback)(void) = follows, *reference = &weight;
        int main(void) { __builtin_printf("%d %d %d", grows(), follows() * callback(), weight * *reference); }""")
    compile_library(1)
    ws.link("library.o user.o", prints="1 49 25")
    main = ws.symbols()["main"]
    for size in (4, 1200, 2):
        compile_library(size)
        ws.relink(prints=f"{size} 49 25")
        assert ws.symbols()["main"] == main


@pytest.mark.parametrize("kind", EXECUTABLE_KINDS)
def test_function_changes_its_home_and_its_kind(ws, kind):
    compile_flag, link_flag = EXECUTABLE_KINDS[kind]
    ws.cflags = f"-g {compile_flag}"
    ws.compile("main.c", PRINT_ANSWER + "int (*stored)(void) = answer;")
    ws.compile("default.c", "__attribute__((weak)) int answer(void) { return 1; }")
    objects = ws.compile("a.c", "") + " " + ws.compile("b.c", "")
    ws.link(f"{link_flag} main.o default.o {objects}", prints="1")
    for a, b, value in (("int answer(void) { return 2; }", "", 2), ("", "int answer(void) { return 3; }", 3),
                        (IFUNC_ANSWER, "", 4), ("", "", 1)):
        ws.compile("a.c", a)
        ws.compile("b.c", b)
        ws.relink(prints=str(value))


@pytest.mark.parametrize("link_flag", ["-pie", "-static"])
def test_own_function_stands_in_for_the_c_librarys_and_leaves(ws, link_flag):
    ws.cflags = "-g -fno-builtin"
    ws.compile("main.c", PRINT_ANSWER + 'long atol(const char *); int answer(void) { return atol("31"); }')
    ws.link(f"{link_flag} main.o " + ws.compile("own.c", ""), prints="31")
    ws.compile("own.c", "long atol(const char *text) { return -1; }")
    ws.relink(prints="-1")
    ws.compile("own.c", "")
    ws.relink(prints="31")


def test_common_symbol_grows_and_turns_into_a_definition(ws):
    ws.cflags = "-g -fcommon"
    ws.compile("main.c", """
        char area[1], neighbour; int answer(void);
        int main(void) { int value = answer(); __builtin_printf("%d %d %d", value, area[0], neighbour); }""")
    ws.set_answer(0, "char area[1];")
    ws.link("main.o answer.o", prints="0 0 0")
    ws.set_answer("*(char *)__builtin_memset(area, 6, sizeof area)", "char area[3000];")
    ws.relink(prints="6 6 0")
    ws.set_answer(1, "char area[1] = {9};")
    ws.relink(prints="1 9 0")


def test_inline_function_passes_to_an_unchanged_file_and_back(ws):
    ticket = "inline int ticket() { static int issued; return ++issued; }\n"
    ws.compile("owner.cc", ticket + "int early() { return ticket(); }")
    ws.compile("heir.cc", ticket + 'int early(); int main() { early(); __builtin_printf("%d", ticket()); }')
    ws.link("owner.o heir.o", prints="2")
    for source, value, home in (("int early() { return 0; }", 1, "heir.cc"),
                                (ticket + "int early() { return ticket(); }", 2, "owner.cc")):
        ws.compile("owner.cc", source)
        ws.relink(prints=str(value))
        assert ws.output_of(f"addr2line -s -e out/app {ws.symbols()['_Z6ticketv']:x}") == f"{home}:1\n"


def test_first_templates_virtuals_and_handlers_appear(ws):
    ws.compile("main.cc", 'int answer(); int main() { __builtin_printf("%d", answer()); }')
    ws.link("main.o " + ws.compile("answer.cc", "int answer() { return 1; }"), prints="1")
    for element, size in (("int", 3), ("long", 5)):
        ws.compile("answer.cc", f"""
            #include <vector>
            struct Shape {{ virtual ~Shape() = default; }};
            template <class T> struct Polygon : Shape {{ std::vector<T> corners = std::vector<T>({size}); }};
            int answer() {{
              Polygon<{element}> polygon; Shape& shape = polygon;
              return dynamic_cast<Polygon<{element}>&>(shape).corners.size();
            }}""")
        ws.relink(prints=str(size))


@pytest.mark.parametrize("link_flag", ["-pie", "-static", "-static-pie"])
def test_exception_unwinds_through_frames_that_come_and_go(ws, link_flag):
    ws.compile("main.cc", """
        int cleanups; void descend();
        int main() { try { descend(); } catch (char) { __builtin_printf("%d", cleanups); } }""")
    for depth, mode in ((1, "full"), (3, "patched"), (60, "patched"), (2, "patched")):
        ws.compile("frames.cc", f"""
            extern int cleanups; struct Cleanup {{ ~Cleanup() {{ cleanups++; }} }};
            template <int n> void frame() {{ Cleanup cleanup; frame<n - 1>(); }}
            template <> void frame<0>() {{ throw 'x'; }}
            void descend() {{ frame<{depth}>(); }}""")
        ws.link(f"{link_flag} frames.o main.o", mode=mode, prints=str(depth))


def test_new_constructors_take_their_place_in_the_order(ws):
    ws.compile("front.c", constructor("front"))
    ws.compile("middle.c", "")
    ws.compile("back.c", constructor("back") + "int main(void) {}")
    ws.link("front.o middle.o back.o", prints="front back")
    ws.compile("middle.c", constructor("middle") + constructor("urgent", "(150)"))
    ws.relink(prints="urgent front middle back")
    ws.compile("front.c", "")
    ws.relink(prints="urgent middle back")


def test_registration_section_has_no_gaps(ws):
    def register(letters):
        return f'__attribute__((used, section("letters"))) static const char entry[{len(letters)}] = "{letters}";'

    ws.compile("main.c", register("z") + """
        extern const char __start_letters[], __stop_letters[];
        int main(void) { __builtin_printf("%.*s", (int)(__stop_letters - __start_letters), __start_letters); }""")
    for source, letters in ((register("a"), "az"), (register("abcd"), "abcdz"), ("", "z")):
        ws.compile("plugin.c", source)
        ws.link("plugin.o main.o", mode="full" if letters == "az" else "patched", prints=letters)


@pytest.mark.parametrize("section", ["brand_new", ".brand.new"])
def test_section_that_the_output_never_had(linked, section):
    linked.set_answer("datum", f'__attribute__((section("{section}"))) int datum = 2;')
    linked.relink(prints="2")
    linked.set_answer(3)
    linked.relink(prints="3")


def test_zero_filled_section_that_the_output_never_had(linked):
    for size in (10, 100):
        linked.set_answer(f"zeros[{size} - 1] + {size}", f'__attribute__((section(".noinit"))) int zeros[{size}];')
        linked.relink(prints=str(size))


@pytest.mark.parametrize("bulk, size", [(1, 3500), (300_000, 50_000)])
def test_new_section_takes_most_of_the_spare_room(ws, bulk, size):
    ws.compile("main.c", f"{PRINT_ANSWER} const char bulk[{bulk}] = {{1}};")
    ws.set_answer(1)
    ws.link("main.o answer.o", prints="1")
    ws.set_answer(f"blob[{size - 1}]", f'__attribute__((section("blobs"))) char blob[{size}] = {{[{size - 1}] = 2}};')
    ws.relink(prints="2")


def test_stricter_alignment_is_met(linked):
    linked.set_answer("({ volatile long at = (long)page; at % 4096 + page[0]; })",
                      "char page[2] __attribute__((aligned(4096))) = {5};")
    linked.relink(prints="5")


def test_dead_section_of_an_unchanged_file_is_revived(ws):
    ws.cflags = "-g -ffunction-sections -fdata-sections"
    ws.compile("main.c", PRINT_ANSWER)
    ws.compile("tools.c", """
        static int primes[] = {2, 3, 5}; int absent(void);
        int prime(int n) { return primes[n]; }
        int broken(void) { return absent(); }""")
    ws.set_answer(1)
    ws.link("main.o answer.o tools.o -Wl,--gc-sections", prints="1")
    assert "prime" not in ws.symbols()
    ws.set_answer("prime(2)", "int prime(int);")
    ws.relink(prints="5")
    ws.set_answer("broken()", "int broken(void);")
    assert "absent" in ws.link_error()


def test_freed_space_is_used_again(linked):
    for turn in range(24):
        size = (20000, 10, 24000)[turn % 3]
        linked.set_answer(f"table[0] + {turn}", f"const char table[{size}] = {{1}}; char state[{size}] = {{1}};")
        linked.relink(prints=str(turn + 1), reference=False)


@pytest.mark.parametrize("order, section, mode", [
    ("main.o answer.o", ".bss", "patched"),
    ("answer.o main.o", ".bss", "full"),
    ("main.o answer.o", ".noinit", "full")])
def test_array_that_was_too_large_for_the_memory_is_gone(ws, order, section, mode):
    ws.compile("main.c", PRINT_ANSWER + "int neighbour;")
    ws.set_answer("huge[0]", f'char huge[1 << 29] __attribute__((section("{section}")));')
    ws.link(order)
    ws.set_answer("huge[0]", f'char huge[1 << 10] __attribute__((section("{section}")));')
    ws.relink(mode=mode)
    assert ws.output_of("ulimit -v 100000; out/app") == "0\n"


def test_code_of_a_small_program_nearly_doubles(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for size, mode in ((200000, "full"), (380000, "patched")):
        ws.set_answer(size, f'__asm__(".pushsection .text.bulk; .fill {size}, 1, 0x90; .popsection");')
        ws.link("main.o answer.o", mode=mode, prints=str(size))


@pytest.mark.parametrize("declaration", ["char huge[8 << 20] = {2};", "__thread char huge[1 << 17] = {2};"])
def test_exhausted_reserve_is_a_full_link_and_the_next_edit_a_patch(linked, declaration):
    linked.set_answer("huge[0]", declaration)
    linked.relink(mode="full", prints="2")
    linked.compile("main.c", PRINT_ANSWER + "int extra = 1;")
    linked.relink(prints="2")


def test_last_note_of_its_kind_goes(ws):
    ws.compile("main.c", PRINT_ANSWER)
    ws.set_answer(1, '__asm__(".pushsection .note.mine, \\"\\", @note; .long 0, 0, 0x77; .popsection");')
    ws.link("main.o answer.o", prints="1")
    ws.set_answer(2)
    ws.relink(prints="2")
    assert ".note.mine" not in ws.output_of("readelf --notes out/app")


def test_object_with_many_pointers_is_patched(ws):
    ws.compile("main.c", PRINT_ANSWER)
    for answer, mode in ((1, "full"), (2, "patched"), (3, "patched")):
        ws.set_answer("*table[19999]", f"static int value = {answer}; int *table[] = {{[0 ... 19999] = &value}};")
        ws.link("main.o answer.o", mode=mode, prints=str(answer))
    assert "RELACOUNT" in ws.output_of("readelf -d out/app")
