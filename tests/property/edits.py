"""A generated program, and the edits that turn it into the next one."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.property.sources import (LAZY_FUNCTIONS, MEMBERS, OPTIONAL_FUNCTIONS, OWN_FUNCTIONS, Dependency, Feature,
                                    FeatureMaker, Source)
from tests.property.toolchain import Toolchain

USUAL_FEATURES = 8


@dataclass(frozen=True)
class Program:
    objects: tuple[Source, ...]
    members: tuple[Source, ...]
    dependency: Dependency = Dependency()
    exports: str = "{ global: *; };"  # The version script, where the toolchain uses one.
    # By source: the number in its object's file name.
    renames: dict[str, int] = field(default_factory=dict, hash=False)

    def should_link(self) -> bool:
        features = [feature for source in self.objects for feature in source.features]
        strong = Counter(feature.name for feature in features if feature.is_strong)
        missing = set(OWN_FUNCTIONS) - {feature.name for feature in features}
        return max(strong.values(), default=0) < 2 and not any(
            name in feature.code or name in feature.term for name in missing for feature in features)

    def with_source(self, new: Source) -> "Program":
        def swap(sources: tuple[Source, ...]) -> tuple[Source, ...]:
            return tuple(new if source.name == new.name else source for source in sources)
        return replace(self, objects=swap(self.objects), members=swap(self.members))


def with_feature(source: Source, feature: Feature, position: int) -> Source:
    others = [other for other in source.features if other.name != feature.name]
    return replace(source, features=(*others[:position], feature, *others[position:]))


def without_feature(source: Source, feature: Feature) -> Source:
    return replace(source, features=tuple(other for other in source.features if other != feature))


class Editor:
    """Makes a first program, then edits. Many return to an earlier version of a file, which is compiled already."""

    def __init__(self, dice: random.Random, toolchain: Toolchain, objects: int = 5) -> None:
        self.dice, self.toolchain, self.usual_objects = dice, toolchain, objects
        self.versions: dict[str, list[Source]] = {}
        self.dependencies: list[Dependency] = []
        self.history: list[Program] = []
        self.weights: dict[Callable[[Program], Program], int] = {
            self.change_file: 17, self.restore_files: 30, self.switch_branch: 20, self.move_definition: 4,
            self.change_definition: 4, self.change_member: 3, self.add_or_remove_object: 7, self.rename_objects: 4,
            self.reorder_objects: 2, self.change_dependency: 5, self.change_dependency_code: 2, self.change_nothing: 1,
            self.change_exports: 4 if toolchain.exports_all else 0}

    def first_program(self) -> Program:
        members = []
        for number, function in enumerate(LAZY_FUNCTIONS):
            member = self.empty_source(f"member{number}", number)
            features = [self.maker(member).function_definition(function), self.maker(member).any()]
            if number < len(OPTIONAL_FUNCTIONS) - 2:
                features.append(self.maker(member).function_definition(OPTIONAL_FUNCTIONS[number]))
            members.append(replace(member, features=tuple(features)))
        program = Program(tuple(self.empty_source(f"unit{n}") for n in range(self.usual_objects)), tuple(members))
        for _ in range(self.usual_objects * USUAL_FEATURES):
            program = self.retry(self.change_file, program)
        self.remember(program)
        return program

    def edit(self, program: Program) -> tuple[str, Program]:
        """The name of a random edit and its result. A few results have undefined or duplicate symbols."""
        edit = self.dice.choices(list(self.weights), list(self.weights.values()))[0]
        edited = edit(program) if self.dice.random() < 0.1 else self.retry(edit, program)
        self.remember(edited)
        return edit.__name__, edited

    def edit_together(self, program: Program, count: int) -> tuple[str, Program]:
        """As a commit does: one input may then take the space that another leaves. Only the last edit may break it."""
        names = []
        for _ in range(count):
            name, edited = self.edit(program)
            names.append(name)
            program = edited if edited.should_link() else program
        return ", ".join(names), edited

    def retry(self, edit: Callable[[Program], Program], program: Program) -> Program:
        attempts = (edit(program) for _ in range(20))
        return next((edited for edited in attempts if edited != program and edited.should_link()), program)

    def remember(self, program: Program) -> None:
        self.history.append(program)
        for source in program.objects + program.members:
            if source not in self.versions.setdefault(source.name, []):
                self.versions[source.name].append(source)
        if program.dependency not in self.dependencies:
            self.dependencies.append(program.dependency)

    def empty_source(self, name: str, member: int | None = None) -> Source:
        return Source(name, self.toolchain.has_cxx and self.dice.random() < 0.7, member)

    def maker(self, source: Source) -> FeatureMaker:
        return FeatureMaker(self.dice, self.toolchain, source)

    def mutated(self, source: Source) -> Source:
        """Adds or removes a feature, tending towards the usual number."""
        removable = [feature for feature in source.features if source.member is None or not feature.is_definition]
        usual = USUAL_FEATURES if source.member is None else 2
        if self.dice.randrange(2 * usual) < len(removable):
            return without_feature(source, self.dice.choice(removable))
        return with_feature(source, self.maker(source).any(), self.dice.randrange(len(source.features) + 1))

    def pick_definition(self, program: Program) -> tuple[Source, Feature] | None:
        found = [(source, feature) for source in program.objects for feature in source.features
                 if feature.is_definition and "function" in feature.name]
        return self.dice.choice(found) if found else None

    # The edits

    def change_file(self, program: Program) -> Program:
        source = self.dice.choice(program.objects)
        for _ in range(self.dice.choice([1, 1, 3])):
            source = self.mutated(source)
        return program.with_source(source)

    def restore_files(self, program: Program) -> Program:
        for source in self.dice.sample(program.objects * 3 + program.members, self.dice.choice([1, 1, 2, 4])):
            program = program.with_source(self.dice.choice(self.versions[source.name]))
        return program

    def switch_branch(self, program: Program) -> Program:
        return self.dice.choice(self.history[-30:])

    def move_definition(self, program: Program) -> Program:
        if not (picked := self.pick_definition(program)):
            return program
        program = program.with_source(without_feature(*picked))
        home = self.dice.choice(program.objects)
        return program.with_source(with_feature(home, self.maker(home).function_definition(picked[1].name), 0))

    def change_definition(self, program: Program) -> Program:
        if not (picked := self.pick_definition(program)):
            return program
        source, old = picked
        new = self.maker(source).function_definition(old.name)
        return program.with_source(with_feature(source, new, source.features.index(old)))

    def change_member(self, program: Program) -> Program:
        return program.with_source(self.mutated(program.members[self.dice.randrange(MEMBERS)]))

    def add_or_remove_object(self, program: Program) -> Program:
        name = f"unit{self.dice.randrange(self.usual_objects + 3)}"
        others = tuple(source for source in program.objects if source.name != name)
        if len(others) < len(program.objects):
            return replace(program, objects=others) if len(others) > 2 else program
        added = self.dice.choice(self.versions.get(name) or [self.mutated(self.mutated(self.empty_source(name)))])
        position = self.dice.randrange(len(others) + 1)
        return replace(program, objects=(*others[:position], added, *others[position:]))

    def rename_objects(self, program: Program) -> Program:
        """As cargo does, often together with an edit."""
        sources = program.objects + program.members
        renamed = self.dice.choice([sources, self.dice.sample(sources, 2)])
        renames = program.renames | {source.name: self.dice.randrange(1000) for source in renamed}
        return replace(self.restore_files(program) if self.dice.random() < 0.7 else program, renames=renames)

    def reorder_objects(self, program: Program) -> Program:
        return replace(program, objects=tuple(self.dice.sample(program.objects, len(program.objects))))

    def change_exports(self, program: Program) -> Program:
        first, second, hidden = self.dice.sample(["soft_*", "own_*", "optional_*", "lazy_*", "common_*"], 3)
        return replace(program, exports=self.dice.choice([
            f"{{ global: *; local: {hidden}; }};", f"V1 {{ global: run; {first}; local: *; }};",
            f"V1 {{ global: {first}; local: {hidden}; }}; V2 {{ global: {second}; }} V1;"]))

    def change_dependency(self, program: Program) -> Program:
        fresh = Dependency(self.dice.randrange(1, 9), self.dice.choice([1, 2, 50]), self.dice.randrange(3),
                           tuple(self.dice.sample(OPTIONAL_FUNCTIONS, self.dice.randrange(3))), self.dice.randrange(3))
        return replace(program, dependency=fresh if len(self.dependencies) < 5 else self.dice.choice(self.dependencies))

    def change_dependency_code(self, program: Program) -> Program:
        return replace(program, dependency=replace(program.dependency, behaviour=program.dependency.behaviour % 2 + 1))

    def change_nothing(self, program: Program) -> Program:
        return program
