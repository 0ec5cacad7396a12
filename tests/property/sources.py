"""Random source files that always compile, and whose behaviour does not depend on a choice left to the linker.

A file is a list of features. Each adds some code and a term to the file's probe, a function that main() finds through
a registration section. No system header is included, which makes a compilation ten times cheaper.

The name of a shared symbol says who defines it when no object does:

    soft_*      main's file, weakly             lazy_*    one archive member
    dep_*       the library dependency          own_*     nobody
    optional_*  nobody, and all uses are weak   common_*  main's file, tentatively
    chain_*     main's file, weakly; these call each other, and a library never exports them

Linkers differ in the order of archive members, so members only add to sums, where objects are hashed in order.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tests.property.toolchain import Toolchain

MEMBERS = 8
SOFT_FUNCTIONS, DEP_FUNCTIONS, OWN_FUNCTIONS, OPTIONAL_FUNCTIONS = (
    [f"{family}_function{n}" for n in range(5)] for family in ("soft", "dep", "own", "optional"))
CHAIN_FUNCTIONS = [f"chain_function{n}" for n in range(6)]
LAZY_FUNCTIONS = [f"lazy_function{n}" for n in range(MEMBERS)]
SOFT_DATA, DEP_DATA, COMMON_DATA = ([f"{family}_data{n}" for n in range(3)] for family in ("soft", "dep", "common"))
SOFT_THREAD_LOCALS, DEP_THREAD_LOCALS = ([f"{family}_thread_local{n}" for n in range(2)] for family in ("soft", "dep"))
WEAK = "__attribute__((weak))"

PROGRAM_HEADER = f"""
#define REGISTER(table, name, function, ordered) \\
  __attribute__((used, section(table), aligned(sizeof(void*)))) static struct Probe name = {{function, ordered}};
#ifdef __cplusplus
template <int n> __attribute__((noinline)) inline int& cell() {{ static int count; return count; }}
template <int n> struct Guard {{ ~Guard() {{ ++cell<n>(); }} }};
template <int n> __attribute__((noinline)) void raise() {{ Guard<n % 4> guard; raise<n - 1>(); }}
template <> __attribute__((noinline)) inline void raise<0>() {{ throw 7; }}
struct Shape {{ virtual int sides() {{ return 0; }} virtual ~Shape() {{}} }};
template <int n> struct Polygon : Shape {{ int sides() override {{ return n; }} }};
extern "C" {{
#endif
struct Probe {{ unsigned (*function)(void); long ordered; }};
void note(unsigned value, long ordered);
unsigned {", ".join(f"{name}(int)" for name in SOFT_FUNCTIONS + DEP_FUNCTIONS + OWN_FUNCTIONS + LAZY_FUNCTIONS)};
{WEAK} unsigned {", ".join(f"{name}(int)" for name in OPTIONAL_FUNCTIONS)};
__attribute__((visibility("hidden"))) unsigned {", ".join(f"{name}(int)" for name in CHAIN_FUNCTIONS)};
extern unsigned {", ".join(f"{name}[]" for name in SOFT_DATA + DEP_DATA + COMMON_DATA)};
extern __thread unsigned {", ".join(SOFT_THREAD_LOCALS + DEP_THREAD_LOCALS)};
int printf(const char*, ...), atoi(const char*), toupper(int), getpid(void), strcmp(const char*, const char*);
long labs(long), strtol(const char*, char**, int);
double cbrt(double), exp2(double), floor(double);
void *dlsym(void*, const char*), *dlvsym(void*, const char*, const char*);
extern int optind, opterr;
extern char** environ;
#ifdef __cplusplus
}}
#endif
"""
HEADERS = {"program.h": PROGRAM_HEADER,
           **{f"macros{n}.h": f"#define FIRST{n} {n + 1}\n#define SECOND{n} {n + 2}\n" for n in range(3)}}

LIBRARY_CALLS = ['atoi("41")', "toupper(98)", "(getpid() > 0)", '(strcmp("a", "b") < 0)', "labs(-5)", "optind",
                 'strtol("ff", 0, 16)', "opterr", "(environ != 0)", "(int)(cbrt(64) + 0.5)", "(int)exp2(4)",
                 "(int)floor(2.5)"]


def main_source(toolchain: Toolchain) -> str:
    cells = "".join(f'printf("%d ", cell<{n}>());' for n in range(2)) if toolchain.has_cxx else ""
    commons = "".join(f'__asm__(".comm {name}, 4, 4");' for name in COMMON_DATA)
    return f"""
#include "program.h"
{'extern "C" {' if toolchain.has_cxx else ""}
{"".join(f"{WEAK} unsigned {name}(int depth) {{ return {n}; }}" for n, name in enumerate(SOFT_FUNCTIONS))}
{"".join(f"{WEAK} unsigned {name}(int depth) {{ return {n}; }}" for n, name in enumerate(CHAIN_FUNCTIONS))}
{"".join(f"{WEAK} unsigned {name}[1] = {{{n}}};" for n, name in enumerate(SOFT_DATA))}
{"".join(f"{WEAK} __thread unsigned {name} = {n};" for n, name in enumerate(SOFT_THREAD_LOCALS))}
{commons}
extern struct Probe __start_probes[], __stop_probes[];
extern {WEAK} struct Probe __start_extras[], __stop_extras[];
static unsigned sum;
void note(unsigned value, long ordered) {{ if (ordered) printf("%u ", value); else sum += value; }}
static void run_probes(struct Probe* probe, struct Probe* end) {{
  for (; probe != end; ++probe) note(probe->function(), probe->ordered);
}}
static unsigned zero(void) {{ return 0; }}
REGISTER("probes", own_probe, zero, 0)
int {"run" if toolchain.kind == "shared" else "main"}(void) {{
  run_probes(__start_probes, __stop_probes);
  run_probes(__start_extras, __stop_extras);
  {cells} printf("sum %u\\n", sum);
  return 0;
}}
{"}" if toolchain.has_cxx else ""}
"""


@dataclass(frozen=True)
class Feature:
    name: str  # Unique in its file. For a definition, the symbol.
    code: str = ""
    term: str = "0"
    is_strong: bool = False
    is_definition: bool = False


@dataclass(frozen=True)
class Source:
    name: str
    is_cxx: bool
    member: int | None  # Its number in the archive, if it is not an object on the command line.
    features: tuple[Feature, ...] = ()

    def text(self) -> str:
        code = "\n".join(feature.code for feature in self.features)
        terms = "".join(f"  total = total * 31 + {feature.term};\n" for feature in self.features)
        body = (f"{code}\nstatic unsigned probe(void) {{\n  unsigned total = 0;\n{terms}  return total;\n}}\n"
                f'REGISTER("probes", entry, probe, {int(self.member is None)})\n')
        return '#include "program.h"\n' + (f'extern "C" {{\n{body}}}\n' if self.is_cxx else body)


class FeatureMaker:
    """Makes random features that suit one file."""

    def __init__(self, dice: random.Random, toolchain: Toolchain, source: Source) -> None:
        self.dice, self.toolchain, self.source = dice, toolchain, source
        self.ordered = int(source.member is None)
        self.name = f"item{dice.randrange(1 << 20)}"

    def any(self) -> Feature:
        makers: list[Callable[[], Feature]] = [
            self.call, self.call, self.local_function, self.local_function, self.local_data, self.pointer_table,
            self.string, self.local_thread_local, self.constructor, self.registration, self.macro, self.unused_code,
            self.size_of_symbol]
        if self.source.member is None:
            makers += [self.function_definition] * 4 + [self.data_definition] * 2 + [
                self.visible_reference, self.link_of_chain, self.link_of_chain, self.use_of_chain]
            makers += [self.versioned_function] if self.toolchain.exports_all and self.toolchain.kind != "shared" \
                else []
        if self.source.is_cxx:
            makers += [self.inline_function] * 2 + [self.template_instance, self.exception, self.virtual_call]
        return self.dice.choice(makers)()

    def number(self) -> int:
        return self.dice.randrange(1, 1000)

    def size(self) -> int:
        """Mostly small; now and then far beyond any slack."""
        return self.dice.randrange(1, self.dice.choice([4, 4, 4, 20, 20, 200]))

    def function_name(self) -> str:
        families = [SOFT_FUNCTIONS] * 3 + [DEP_FUNCTIONS] * 3 + [LAZY_FUNCTIONS]
        if self.source.member is None:
            families += [OWN_FUNCTIONS] * 3
        return self.dice.choice(self.dice.choice(families))

    def reference(self, depth: str) -> str:
        """An expression that uses something outside the file."""
        optional = self.dice.choice(OPTIONAL_FUNCTIONS)
        choices = [f"{self.function_name()}({depth})"] * 4 + [self.dice.choice(LIBRARY_CALLS)] * 2 + [
            f"({optional} ? {optional}({depth}) : 1)", f"{self.dice.choice(SOFT_DATA + DEP_DATA + COMMON_DATA)}[0]",
            self.dice.choice(SOFT_THREAD_LOCALS + DEP_THREAD_LOCALS)]
        if self.toolchain.exports_all:
            choices.append(f'(dlsym(0, "{optional}") != 0)')
        return self.dice.choice(choices)

    def body(self) -> str:
        steps = "".join(f"total += {self.number()}; " for _ in range(self.size()))
        calls = " + ".join(self.reference("depth - 1") for _ in range(self.dice.randrange(3))) or "0"
        return f"{{ volatile unsigned total = 0; {steps}return depth > 0 ? total + {calls} : total; }}"

    def call(self) -> Feature:
        return Feature(self.name, term=self.reference("2"))

    def local_function(self) -> Feature:
        attribute = self.dice.choice(["noinline", "noinline", "cold, noinline", "aligned(64), noinline"])
        return Feature(self.name, f"__attribute__(({attribute})) static unsigned {self.name}(int depth) {self.body()}",
                       f"{self.name}(2)")

    def unused_code(self) -> Feature:
        return Feature(self.name, f"unsigned {self.source.name}_{self.name}(int depth) {self.body()}")

    def local_data(self) -> Feature:
        count = self.size() * 8 if self.dice.random() < 0.98 else 40_000  # The latter exhausts a reserve.
        alignment = self.dice.choice([4, 4, 16, 256])
        qualifier, value = self.dice.choice([("", ""), ("", f" = {{{self.number()}}}"), ("const", " = {1, 2}")])
        return Feature(self.name, f"__attribute__((aligned({alignment}))) static {qualifier} unsigned "
                                  f"{self.name}[{count}]{value};",
                       f"({{ const unsigned* volatile at = {self.name}; at[0] + at[{count - 1}] + "
                       f"(unsigned long)at % {alignment}; }})")

    def link_of_chain(self) -> Feature:
        """Under --gc-sections it lives only while some use leads to it, perhaps in a circle through other files."""
        name, other = self.dice.choice(CHAIN_FUNCTIONS), self.dice.choice(CHAIN_FUNCTIONS)
        return Feature(name, f"{WEAK} unsigned {name}(int depth) {{ return depth > 0 ? {other}(depth - 1) + "
                             f"{self.reference('0')} : {self.number()}; }}")

    def use_of_chain(self) -> Feature:
        return Feature(self.name, term=f"{self.dice.choice(CHAIN_FUNCTIONS)}(4)")

    def size_of_symbol(self) -> Feature:
        """In data and in a section that is not loaded, where only `verify` sees it."""
        symbol = self.dice.choice(SOFT_DATA + COMMON_DATA)
        fields = "".join(f'.pushsection {section}; .p2align 2; {label} .long {symbol}@SIZE; .popsection; '
                         for section, label in ((".data", f"{self.source.name}_{self.name}:"), (".sizes", "")))
        # AArch64 has no such relocation, and clang's assembler has it only for x86-64.
        if self.toolchain.machine not in (["-m64"] if self.toolchain.compiler == "clang" else ["-m64", "-m32"]):
            return self.call()
        return Feature(self.name, f'__asm__("{fields}"); extern __attribute__((visibility("hidden"))) unsigned '
                                  f"{self.source.name}_{self.name};", f"{self.source.name}_{self.name}")

    def visible_reference(self) -> Feature:
        """A reference's visibility narrows that of the definition in another file."""
        name = self.dice.choice(SOFT_FUNCTIONS)
        return Feature(f"visibility of {name}", f'__asm__(".{self.dice.choice(["hidden", "protected"])} {name}");',
                       f"{name}(1)")

    def versioned_function(self) -> Feature:
        name, version = f"{self.source.name}_versioned", f"OWN_{self.dice.randrange(3)}"
        separator = self.dice.choice(["@", "@@"])
        return Feature(name, f"unsigned {name}_body(int depth) {self.body()}\n"
                             f'__asm__(".symver {name}_body, {name}{separator}{version}");',
                       f'(dlvsym(0, "{name}", "{version}") != 0)')

    def pointer_table(self) -> Feature:
        functions = [self.function_name() for _ in range(self.dice.randrange(1, 4))]
        constant = self.dice.choice(["", "const"])
        datum = self.dice.choice(SOFT_DATA + DEP_DATA + COMMON_DATA)
        code = (f"static struct {{ unsigned* datum; unsigned (*functions[3])(int); }} {constant} {self.name} = "
                f"{{{datum}, {{{', '.join(functions)}}}}};")
        calls = " + ".join(f"at->functions[{n}](1)" for n in range(len(functions)))
        return Feature(self.name, code, f"({{ __typeof__(&{self.name}) volatile at = &{self.name}; "
                                        f"*at->datum + {calls}; }})")

    def string(self) -> Feature:
        text = f"text {self.dice.randrange(6)}" * self.dice.randrange(1, 3)
        prefix = self.dice.choice(["", "", "L"])
        return Feature(self.name, term=f'({{ volatile int at = 5; {prefix}"{text}"[at] + '
                                       f"(int)(at * {self.dice.randrange(4)}.25); }})")

    def local_thread_local(self) -> Feature:
        value = self.dice.choice(["", f" = {{{self.number()}}}"])
        model = self.dice.choice(["", ', tls_model("initial-exec")'])
        most, strictest = (9, 32) if self.toolchain.kind == "shared" else (500, 256)  # dlopen has little room.
        count, alignment = self.dice.choice([1, 1, 3, most]), self.dice.choice([4, 4, 16, strictest])
        attributes = f"__attribute__((aligned({alignment}){model}))"
        misalignment = f"({{ volatile unsigned long at = (unsigned long){self.name}; at % {alignment}; }})"
        return Feature(self.name, f"static __thread volatile unsigned {self.name}[{count}] {attributes}{value};",
                       f"{self.name}[0] + {self.name}[{count - 1}] + {misalignment}")

    def constructor(self) -> Feature:
        kind = self.dice.choice(["constructor", "constructor", "destructor"])
        priority = self.dice.choice(["", "", "(200)", "(3000)"])
        return Feature(self.name, f"__attribute__(({kind}{priority})) static void {self.name}(void) "
                                  f"{{ note({self.number()}, {self.ordered}); }}")

    def registration(self) -> Feature:
        return Feature(self.name, f"static unsigned {self.name}(void) {{ return {self.number()}; }} "
                                  f'REGISTER("{self.dice.choice(["probes", "extras"])}", {self.name}_entry, '
                                  f"{self.name}, {self.ordered})")

    def macro(self) -> Feature:
        n = self.dice.randrange(3)
        return Feature(f"macros{n}", f'#include "macros{n}.h"', f"SECOND{n}")

    def function_definition(self, name: str | None = None) -> Feature:
        family = self.dice.choice([SOFT_FUNCTIONS, DEP_FUNCTIONS, OWN_FUNCTIONS, OWN_FUNCTIONS, OPTIONAL_FUNCTIONS,
                                   LAZY_FUNCTIONS, ["atoi"]])
        name = name or self.dice.choice(family)
        if name == "atoi":
            return Feature(name, f"int atoi(const char* text) {{ return {self.number()}; }}", is_strong=True,
                           is_definition=True)
        form = self.dice.choice(["strong", "strong", "weak", "hidden", "protected", "ifunc", "ifunc"])
        # A strong definition would clash with the member's whenever something else loads that.
        if name in OPTIONAL_FUNCTIONS or (name in LAZY_FUNCTIONS and self.source.member is None):
            form = "weak"
        if form == "ifunc":
            code = (f"static unsigned {name}_body(int depth) {self.body()}\n"
                    f"static void* volatile {name}_choices[] = {{(void*){name}_body}};\n"
                    f"void* {self.source.name}_{name}_resolver(void) {{ return {name}_choices[0]; }}\n"
                    f'unsigned {name}(int) __attribute__((ifunc("{self.source.name}_{name}_resolver")));')
        else:
            attribute = {"strong": "", "weak": WEAK}.get(form, f'__attribute__((visibility("{form}")))')
            code = f"{attribute} unsigned {name}(int depth) {self.body()}"
        return Feature(name, code, is_strong=form != "weak", is_definition=True)

    def data_definition(self) -> Feature:
        name = self.dice.choice(SOFT_DATA + DEP_DATA + COMMON_DATA * 2 + SOFT_THREAD_LOCALS + DEP_THREAD_LOCALS)
        if name in COMMON_DATA and self.dice.random() < 0.7:
            size = 4 * self.size()
            return Feature(name, f'__asm__(".comm {name}, {size}, {self.dice.choice([4, 32])}");', is_definition=True)
        is_strong = self.dice.random() < 0.6
        value = self.dice.choice([0, self.number()])
        declaration = f"__thread unsigned {name} = {value}" if "thread" in name else \
            f"unsigned {name}[{self.size()}] = {{{value}}}"
        return Feature(name, f"{'' if is_strong else WEAK} {declaration};", is_strong=is_strong, is_definition=True)

    def inline_function(self) -> Feature:
        """Copies in objects differ, against the language's rules, so that the output shows which one was kept."""
        name = f"inline_function{self.dice.randrange(5)}"
        body = self.body() if self.ordered else "{ return depth; }"
        return Feature(name, f"__attribute__((noinline)) inline unsigned {name}(int depth) {body}",
                       f"({{ unsigned (*volatile call)(int) = {name}; call(1); }})")

    def template_instance(self) -> Feature:
        return Feature(self.name, term=f"(++cell<{self.dice.randrange(6)}>(), 0)")

    def exception(self) -> Feature:
        return Feature(self.name, f"static unsigned {self.name}() {{ try {{ raise<{self.dice.randrange(7)}>(); }} "
                                  "catch (int thrown) { return thrown; } return 0; }", f"{self.name}()")

    def virtual_call(self) -> Feature:
        polygon = f"Polygon<{self.dice.randrange(3, 8)}>"
        return Feature(self.name, term=f"({{ {polygon} made; Shape* volatile shape = &made; "
                                       f"dynamic_cast<{polygon}*>(shape)->sides(); }})")


@dataclass(frozen=True)
class Dependency:
    """A shared library among the inputs; in a static link, an archive."""

    behaviour: int = 1  # The only field that is not part of its interface.
    data_size: int = 1
    version: int = 0
    callbacks: tuple[str, ...] = ()
    extra_exports: int = 0

    def text(self, is_static: bool) -> str:
        linkage = WEAK if is_static else ""
        calls = "".join(f" + (depth > 0 && {name} ? {name}(0) : 0)" for name in self.callbacks)
        steps = "total += 1; " * self.behaviour
        functions = DEP_FUNCTIONS + [f"dep_extra{n}" for n in range(self.extra_exports)]
        return "\n".join([
            '#include "program.h"',
            *(f"{linkage} unsigned {name}(int depth) {{ volatile unsigned total = {n}; {steps}return total{calls}; }}"
              for n, name in enumerate(functions)),
            *(f"{linkage} unsigned {name}[{self.data_size}] = {{{self.behaviour}}};" for name in DEP_DATA),
            *(f"{linkage} __thread unsigned {name} = {self.behaviour};" for name in DEP_THREAD_LOCALS)])
