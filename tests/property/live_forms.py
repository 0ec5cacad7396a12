"""Edits constants in the many forms that compilers give them. An update is refused, or runs as a fresh start does."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

REWELD = Path(os.environ.get("REWELD", Path(__file__).resolve().parents[2] / "build/reweld")).absolute()

# Declarations, and the body of a function of `i`, which is 1. `@` is the digit that is edited, and `$` a unique number.
ROWS = "{\"a\", 1}, " * 20
C_FORMS = [
    ("", 'return text("a@");'),
    ("", 'return text("@");'),
    ("", 'return text(@ > 4 ? "" : "x");'),
    ("", 'return text("ab@cd" + 2);'),
    ("", 'return "ab\\0@"[i + 2];'),
    ("", 'return L"a@"[i];'),
    ("", 'return L"@"[i - 1];'),
    ("", 'char copy[] = "a long text that is copied to the stack @"; return text(copy);'),
    ("", "return i * @.25 * 4;"),
    ("", "return i * 1.@5f * 100;"),
    ("", "return i * @.5L * 2;"),
    ("", "int list[] = {" + "3, " * 40 + "@}; return sum(list, list + 41);"),
    ("", "int list[40] = {1, @}; return sum(list, list + 40);"),
    ("", "struct { const char *name; int n; } rows[] = {" + ROWS + '{"b@", @}}; return text(rows[i * 20].name);'),
    ("", "switch (i) { case 0: return 7; case 1: return @; case 2: return 5; case 3: return 0; case 4: return 4; }"
         " return 1;"),
    ("", 'switch (i + @ % 3) { case 0: return text("p"); case 1: return text("qq"); case 2: return sum(0, 0);'
         ' case 3: return text("r") + 1; case 4: return 3 * text(""); case 5: return 8; } return 1;'),
    ("", 'const char *s = "z"; switch (i) { case 0: s = "a"; break; case 1: s = "b@"; break; case 2: s = "c"; break;'
         ' case 3: s = "d"; break; case 4: s = "e"; } return text(s);'),
    ("static const int list$[] = {1, 2, 3, @};", "return sum(list$, list$ + 4);"),
    ("static const int list$[] = {1, 2, 3, 4, 5, 6, 7, 8};", "return sum(list$ + @ % 8, list$ + 8);"),
    ("static const int list$[@ + 2] = {1, 2};", "return sum(list$, list$ + 2) + sizeof list$;"),
    ("static int list$[] = {1, 2, 3, @};", "int n = 0; for (int k = 0; k < 3 + i; k++) n += list$[k]; return n;"),
    ("static int list$[8]; int *leak$ = list$;", "return sum(list$, list$ + 8) + @;"),
    ('static const char name$[] = "name@";', "return text(name$);"),
    ('static const char *const names$[] = {"a", "b@"};', "return text(names$[i]);"),
    ('const char *names$[] = {"a", "b@"};', "return text(names$[i]);"),
    ('static const char name$[] = "0123456789"; const char *part$ = name$ + @;', "return text(part$);"),
    ("static int one$(void) { return 1; } static int two$(void) { return @; }"
     " static int (*const table$[])(void) = {one$, two$};", "return table$[i]();"),
    ("static int f0$(void) { return 1; } static int f1$(void) { return 2; } static int (*table$[])(void) = {f0$, f1$};",
     "return table$[(i + @) % 2]();"),
    ("__attribute__((noinline)) static int inner$(int a, int b) { return a * b + 1; }", "return inner$(i, @);"),
    ('__attribute__((cold, noinline)) static int rare$(int n) { return text("rare") + n; }',
     'if (i) return rare$(@) + text("c@"); return 0;'),
    ("static const struct { int n; const char *s; double d; } record$ = {1, \"r@\", @.5};",
     "return text(*(const char *const volatile *)&record$.s) + record$.d;"),
    ("", 'static const char *const inner[] = {"u", "v@"}; return text(inner[i]) + text(__func__);'),
    ("typedef int four$ __attribute__((vector_size(16)));", "four$ v = {1, 2, @, 4}; v *= i; return v[i + 1];"),
]
CXX_FORMS = [
    ("struct Base$ { virtual int get() const { return @; } virtual ~Base$() {} };",
     "Base$ object, *volatile pointer = &object; return pointer->get();"),
    ("template <int N> int scaled$(int n) { return n * N; }", "return scaled$<@>(i);"),
    ("inline const char *label$() { return \"l@\"; }", "return text(label$());"),
    ("", "try { if (i) throw @; } catch (int thrown) { return thrown; } return 0;"),
    ("template <int N> struct Tag$ {};",
     "try { if (i) throw Tag$<1>(); } catch (Tag$<@ % 2>&) { return 1; } catch (...) { return 2; } return 0;"),
    ("", "auto add = [i](int n) { return n + i + @; }; return add(3);"),
    ("struct Pair$ { static constexpr int values[] = {1, @}; };", "return Pair$::values[i];"),
]
MAIN = """
    #include <stdio.h>
    int all(int);
    int text(const char *s) { int n = 1; while (*s) n = (n * 31 + *s++) % 9973; return n; }
    int sum(const int *at, const int *end) { int n = 0; while (at != end) n += *at++; return n; }
    int main(void) { while (getchar() != EOF) all(1), puts(""), fflush(stdout); }"""


def source_of(forms, digits):
    parts = ['#ifdef __cplusplus\nextern "C" {\n#endif\nint text(const char *), sum(const int *, const int *),'
             " all(int), printf(const char *, ...);\n#ifdef __cplusplus\n}\n#endif"]
    for number, ((declarations, body), digit) in enumerate(zip(forms, digits)):
        part = f"{declarations}\n__attribute__((noinline)) int form$(int i) {{ {body} }}"
        parts.append(part.replace("$", str(number)).replace("@", str(digit)))
    calls = "".join(f'printf("%d ", form{number}(i));' for number in range(len(forms)))
    return "\n".join([*parts, f"int all(int i) {{ {calls} return 0; }}"])


def run_program(seed, steps, directory):
    """Returns the updates' outcomes. The last is "wrong" if one was."""
    dice = random.Random(f"forms {seed}")
    is_cxx = seed // 2 % 3 == 2
    compiler = [["gcc", "g++"], ["clang", "clang++"]][seed % 2][is_cxx]
    driver = [compiler, "-g", "-w", ["-O0", "-O2", "-O1"][seed // 2 % 5 % 3],
              *dice.choice([[], ["-fno-pie", "-no-pie"], ["-fPIC"]]), *(["-std=c++17"] if is_cxx else [])]
    forms = dice.sample(C_FORMS, 14) + (CXX_FORMS if is_cxx else [])
    dice.shuffle(forms)
    digits = [dice.randrange(10) for _ in forms]
    name = "forms.cc" if is_cxx else "forms.c"

    def run(*command, **options):
        return subprocess.run(command, cwd=directory, check=True, text=True, stdout=subprocess.PIPE, **options).stdout

    def build():
        (directory / name).write_text(source_of(forms, digits))
        run(*driver, "-c", name)
        run(*driver, "-B.", "main.o", "forms.o", "-o", "app")

    (directory / "ld").symlink_to(REWELD)
    (directory / "report").touch()
    run("gcc", "-g", "-fPIC", "-xc", "-c", "-", "-o", "main.o", input=MAIN)
    build()
    outcomes = []
    with open(directory / "report") as reports, subprocess.Popen(
            [REWELD, "live", "./app"], cwd=directory, env={**os.environ, "REWELD_REPORT": "report"}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as session:
        def ask():
            print(file=session.stdin, flush=True)
            return session.stdout.readline()

        expected, running = ask(), list(digits)
        for _ in range(steps):
            digits[:] = running
            edited = dice.randrange(len(forms))
            digits[edited] = (digits[edited] + dice.randrange(1, 10)) % 10
            before = (directory / "app").read_bytes()
            build()
            if (directory / "app").read_bytes() == before:
                continue
            deadline = time.monotonic() + 30
            while not (line := reports.readline()) and time.monotonic() < deadline:
                time.sleep(0.002)
            report = json.loads(line)
            outcomes.append(report["reason"] or "live")
            if report["mode"] == "live":
                expected, running = run("./app", input="\n"), list(digits)
            if (answer := ask()) != expected:
                print(f"seed {seed} ({' '.join(driver)}): after an edit to {forms[edited]}\n{answer}is not\n{expected}")
                return [*outcomes, "wrong"]
    return outcomes


def main():
    parser = argparse.ArgumentParser(prog="python3 -m tests.property.live_forms", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", type=int, default=30)
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()
    outcomes = Counter()
    for seed in range(options.seed, options.seed + options.programs):
        with tempfile.TemporaryDirectory() as directory:
            outcomes.update(run_program(seed, options.steps, Path(directory)))
    for outcome, count in outcomes.most_common():
        print(count, outcome)
    sys.exit(outcomes["wrong"] != 0 or outcomes["live"] == 0)


if __name__ == "__main__":
    main()
