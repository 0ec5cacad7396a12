"""A random program of several files, the edits that can be made to it, and a model of what it computes."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

FILES = 3
MASK = 2**32 - 1

# Two threads check that they never get one file's new code and then the other's old. The main thread answers lines.
MAIN = """
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
unsigned f0(unsigned), version0(void), version1(void);
typedef unsigned (*function)(unsigned);
unsigned call_kept(int slot, function now, unsigned x) {
  static function kept[10000];
  if (!kept[slot]) kept[slot] = now;
  return kept[slot](x) + (kept[slot] == now);
}
unsigned length(const char *text) { unsigned sum = 0; while (*text) sum = sum * 31 + *text++; return sum; }
unsigned total(const unsigned *at, const unsigned *end) {
    unsigned sum = 0; while (at != end) sum += *at++; return sum; }
static void *spin(void *unused) {
  for (unsigned last = 0, now, turn = 0;; last = now) {
    if ((now = ++turn % 2 ? version0() : version1()) < last) abort();
    if (turn % 64 == 0) sched_yield();
  }
}
int main(void) {
  pthread_t thread;
  struct sched_param idle = {0};
  for (int i = 0; i < 2; i++) pthread_create(&thread, 0, spin, 0), pthread_setschedparam(thread, 5, &idle);
  for (unsigned x = 0; getchar() != EOF; fflush(stdout)) printf("%u %u\\n", x = f0(x), version0());
}
"""


class StateMisread(Exception):
    """The program has taken an update that its state does not fit."""


@dataclass
class Variable:
    """`form` is scalar, thread, local, array, record or table. A record's `length` is the padding before its field."""
    name: str
    form: str
    file: int
    initial: int
    length: int
    wants_static: bool

    def definition(self) -> str:
        if self.form == "record":
            return f"struct {self.name}_t {self.name} = {{{{0}}, {self.initial}u}};"
        return f"{self.declarator()} = {{{self.initial}u}};"

    def declarator(self) -> str:
        return {"thread": f"__thread unsigned {self.name}", "array": f"unsigned {self.name}[{self.length}]",
                "table": f"const unsigned {self.name}[{self.length}]",
                "record": f"struct {self.name}_t {self.name}"}.get(self.form, f"unsigned {self.name}")


@dataclass
class Statement:
    """`kind` is mix, text, switch, update, read, sum, call or kept. `target` names a variable or a function."""
    kind: str
    number: int
    target: str = ""


@dataclass
class Function:
    name: str
    file: int
    wants_static: bool
    statements: list[Statement] = field(default_factory=list)


@dataclass
class Program:
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    version: int = 0

    def is_static(self, thing: Function | Variable) -> bool:
        return thing.wants_static and all(user.file == thing.file for user in self.functions.values()
                                          if any(statement.target == thing.name for statement in user.statements))

    def statement_source(self, statement: Statement) -> str:
        kind, number, target = statement.kind, statement.number, statement.target
        if variable := self.variables.get(target):
            place = {"array": f"{target}[x % {variable.length}]", "table": f"{target}[x % {variable.length}]",
                     "record": f"{target}.value"}.get(variable.form, target)
            local = f"static {variable.definition()} " if variable.form == "local" else ""
            return {"update": f"{{ {local}unsigned now = {place} += {number}u; x += now; }}", "read": f"x ^= {place};",
                    "sum": f"x += total({target}, {target} + {variable.length});"}[kind]
        cases = " ".join(f"case {case}: x = x * {2 * case + 3}u ^ {number + case}u; break;" for case in range(6))
        return {"mix": f"x = x * 33u + {number}u;", "text": f'x += length("text {number}");',
                "switch": f"switch (x % 7) {{ {cases} }}", "call": f"x = {target}(x);",
                "kept": f"x = call_kept({number}, {target}, x);"}[kind]

    def source(self, file: int) -> str:
        lines = ["unsigned call_kept(int, unsigned (*)(unsigned), unsigned), length(const char *);",
                 "unsigned total(const unsigned *, const unsigned *);"]
        bodies = []
        for name in self.order:
            thing = self.functions.get(name) or self.variables[name]
            static = "static " if self.is_static(thing) else ""
            if (static and thing.file != file) or (isinstance(thing, Variable) and thing.form == "local"):
                continue
            if isinstance(thing, Function):
                lines.append(f"{static}unsigned {name}(unsigned);")
                if thing.file == file:
                    statements = "\n".join(map(self.statement_source, thing.statements))
                    bodies.append(f"{static}unsigned {name}(unsigned x) {{\n{statements}\nreturn x; }}")
                continue
            if thing.form == "record":
                lines.append(f"struct {name}_t {{ unsigned padding[{thing.length}], value; }};")
            lines.append(static + thing.definition() if thing.file == file else f"extern {thing.declarator()};")
        return "\n".join([*lines, *bodies, f"unsigned version{file}(void) {{ return {self.version}; }}\n"])


class Model:
    """The state of the running program. Whichever code it is given runs on that state."""

    def __init__(self) -> None:
        self.x = 0
        self.cells: dict[str, list[int]] = {}
        self.made_for: dict[str, tuple[int, int]] = {}

    def cells_of(self, variable: Variable) -> list[int]:
        def initial_cells(initial: int, length: int) -> list[int]:
            return [initial] + [0] * (length - 1 if variable.form in ("array", "table") else 0)

        now = (variable.initial, variable.length)
        before = self.made_for.setdefault(variable.name, now)
        if variable.name not in self.cells or self.cells[variable.name] == initial_cells(*before):
            self.cells[variable.name] = initial_cells(*now)
        elif before != now:
            raise StateMisread(f"{variable.name} was made for {before}, and is used as {now}")
        self.made_for[variable.name] = now
        return self.cells[variable.name]

    def call(self, program: Program, name: str, x: int) -> int:
        for statement in program.functions[name].statements:
            kind, number = statement.kind, statement.number
            cells = self.cells_of(program.variables[statement.target]) if statement.target in program.variables else []
            if kind == "update":
                cells[x % len(cells)] = (cells[x % len(cells)] + number) & MASK
                x += cells[x % len(cells)]
            elif kind == "read":
                x ^= cells[x % len(cells)]
            elif kind == "sum":
                x += sum(cells)
            elif kind == "mix":
                x = x * 33 + number
            elif kind == "text":
                x += sum(ord(letter) * 31**place for place, letter in enumerate(reversed(f"text {number}")))
            elif kind == "switch":
                x = x if x % 7 == 6 else x * (2 * (x % 7) + 3) ^ (number + x % 7)
            else:
                x = self.call(program, statement.target, x) + (kind == "kept")
            x &= MASK
        return x

    def answer(self, program: Program) -> str:
        self.x = self.call(program, "f0", self.x)
        return f"{self.x} {program.version}"


class Editor:
    """Makes each edit in place. No name or slot is used twice."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.serial = 0

    def next_number(self) -> int:
        self.serial += 1
        return self.serial

    def any_function(self, program: Program) -> Function:
        return self.random.choice(list(program.functions.values()))

    def insert(self, function: Function, statement: Statement) -> None:
        function.statements.insert(self.random.randint(0, len(function.statements)), statement)

    def name_anywhere(self, program: Program, name: str) -> None:
        program.order.insert(self.random.randint(0, len(program.order)), name)

    def add_arithmetic(self, program: Program) -> None:
        kind = self.random.choice(["mix", "text", "switch"])
        self.insert(self.any_function(program), Statement(kind, self.random.randrange(10**6)))

    def use(self, function: Function, variable: Variable) -> None:
        kinds = {"table": ["read", "sum"], "array": ["update", "update", "read", "sum"], "local": ["update"]}
        kind = self.random.choice(kinds.get(variable.form, ["update", "update", "read"]))
        self.insert(function, Statement(kind, self.random.randrange(1, 10**6), variable.name))

    def add_variable(self, program: Program) -> None:
        function = self.any_function(program)
        form = self.random.choice(["scalar", "scalar", "local", "local", "array", "record", "table", "thread"])
        variable = Variable(f"v{self.next_number()}", form, function.file, self.random.choice([0, self.serial * 7919]),
                            self.random.randint(2, 9), self.random.random() < 0.8)
        program.variables[variable.name] = variable
        self.name_anywhere(program, variable.name)
        self.use(function, variable)

    def use_variable(self, program: Program) -> None:
        if shared := [variable for variable in program.variables.values() if variable.form != "local"]:
            self.use(self.any_function(program), self.random.choice(shared))

    def add_function(self, program: Program) -> None:
        caller = self.any_function(program)
        file = self.random.choice([caller.file, self.random.randrange(FILES)])
        function = Function(f"f{self.next_number()}", file, self.random.random() < 0.7, [Statement("mix", self.serial)])
        program.functions[function.name] = function
        self.name_anywhere(program, function.name)
        self.insert(caller, Statement(self.random.choice(["call", "kept"]), self.serial, function.name))

    def change_number(self, program: Program) -> None:
        if choices := [statement for statement in self.any_function(program).statements if statement.kind != "kept"]:
            self.random.choice(choices).number = self.random.randrange(1, 10**6)

    def remove_statement(self, program: Program) -> None:
        if statements := self.any_function(program).statements:
            statements.pop(self.random.randrange(len(statements)))

    def change_initial_value(self, program: Program) -> None:
        self.random.choice(list(program.variables.values())).initial = self.random.randrange(10**9)

    def change_layout(self, program: Program) -> None:
        if sized := [one for one in program.variables.values() if one.form in ("array", "record", "table")]:
            self.random.choice(sized).length += 1

    def reorder(self, program: Program) -> None:
        self.name_anywhere(program, program.order.pop(self.random.randrange(len(program.order))))

    def move_to_another_file(self, program: Program) -> None:
        name = self.random.choice(program.order)
        (program.functions.get(name) or program.variables[name]).file = self.random.randrange(FILES)

    def first_program(self) -> Program:
        program = Program({"f0": Function("f0", 0, False)}, order=["f0"])
        for _ in range(6):
            for edit in (self.add_function, self.add_variable, self.add_variable, self.add_arithmetic):
                edit(program)
        return program

    def edit(self, program: Program) -> str:
        edits: list[Callable[[Program], None]] = [
            self.add_arithmetic, self.add_variable, self.add_variable, self.use_variable, self.add_function,
            self.change_number, self.change_number, self.remove_statement, self.change_initial_value,
            self.change_layout, self.reorder, self.move_to_another_file]
        edit = self.random.choice(edits)
        edit(program)
        return edit.__name__
