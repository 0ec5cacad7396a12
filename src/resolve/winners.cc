// Which of the loaded inputs' definitions a name means.
//
// C++ compilers put each inline function and template instance into a COMDAT group, in every object that uses it. The
// first input with a group of some name owns it, and the definitions in the other copies count as mere references.
//
// Among the remaining definitions the strongest wins, in the order of `Strength`. Two strong ones are an error. A weak
// one is a default that gives way silently. A common one (C's `int x;` under -fcommon) only asks for space: the largest
// size and the strictest alignment are taken. Whatever the output defines beats a shared library, with one exception:
// a common symbol gives way to an initialised variable in a later library, as with GNU ld.
//
// Visibility is the strictest that any loaded input declares, whether it defines the name or only refers to it.
// The outcome depends on nothing but a symbol's xrefs, so symbols are decided one by one, in any order.
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

enum class Strength : u8 { assigned, strong, unique, common, weak, provided, shared };

Strength strength_of(Roles roles) {
  if (roles.has(Role::strong)) return Strength::strong;
  if (roles.has(Role::weak)) return roles.has(Role::variable) ? Strength::unique : Strength::weak;
  if (roles.has(Role::shared)) return Strength::shared;
  if (roles.has(Role::common)) return Strength::common;
  return roles.has(Role::provided) ? Strength::provided : Strength::assigned;
}

// The strongest kind wins; among commons the largest; then the first on the command line.
auto rank_of(const Program& program, const Xref& xref) {
  return std::tuple(strength_of(xref.roles), ~xref.common.size(), program.inputs[xref.input].order);
}

Traits traits_of_reference(const Xref& xref, InputKind kind) {
  const Roles roles = xref.roles;
  const bool strong = is_strong_reference(roles);
  Traits traits;
  traits.set(Trait::referenced, strong || roles.has_any({Role::weak_reference, Role::discarded}));
  traits.set(Trait::strongly_referenced, strong && kind != InputKind::shared_library);
  traits.set(Trait::root, roles.has(Role::root));
  traits.set(Trait::is_protected, roles.has(Role::is_protected));
  traits.set(Trait::hidden, roles.has(Role::hidden));
  traits.set(Trait::variant_calls, roles.has(Role::variant_calls));
  return traits;
}

struct Contest {
  Xref winner;
  Traits traits;
  u8 common_alignment_log2 = 0;
  bool is_duplicate = false;
};

// A program that is linked against the addresses in another often has names in common with it.
bool is_only_repeated_address(const Program& program, SymbolId id) {
  size_t definitions = 0;
  program.symbols.for_each_xref(id, [&](const Xref& xref) {
    if (xref.roles.has(Role::strong) && !xref.roles.has(Role::discarded) && program.is_loaded(xref) &&
        !program.inputs.file_of(xref.input).symbols_only)
      definitions++;
  });
  return definitions <= 1 && program.options.allow_repeated_addresses;
}

Contest hold_contest(const Program& program, SymbolId id) {
  Contest contest;
  InputId strong_definer = InputId::none;
  InputId warner = InputId::none;
  program.symbols.for_each_xref(id, [&](const Xref& xref) {
    const Input& input = program.inputs[xref.input];
    if (input.mapped_at_run_time) contest.traits.set(Trait::seen_by_library);
    if (!input.loaded) return;
    contest.traits |= traits_of_reference(xref, input.kind);
    if (xref.roles.has(Role::warns)) warner = xref.input;
    if (!xref.roles.has_any(kDefinitions) || xref.roles.has(Role::discarded)) return;
    if (xref.roles.has(Role::strong)) {
      contest.is_duplicate = contest.is_duplicate || (strong_definer != InputId::none && strong_definer != xref.input);
      strong_definer = xref.input;
    }
    contest.common_alignment_log2 = std::max(contest.common_alignment_log2, xref.common.alignment_log2());
    if (contest.winner.input == InputId::none || rank_of(program, xref) < rank_of(program, contest.winner)) {
      contest.winner = xref;
    }
  });

  const InputId provider = program.symbols[id].provider;
  if (contest.winner.roles.has(Role::common) && program.inputs[provider].kind == InputKind::shared_library &&
      !contest.traits.has_any({Trait::hidden, Trait::is_protected}) && program.is_provided_as_variable(id)) {
    contest.winner = {provider, Role::shared};
    contest.traits |= Traits{Trait::referenced, Trait::strongly_referenced};
  }

  const Roles roles = contest.winner.roles;
  // A library cannot satisfy a reference that must stay within the output.
  if (roles.has(Role::shared) && contest.traits.has_any({Trait::hidden, Trait::is_protected})) contest.winner = {};
  if (contest.winner.input == InputId::none) return contest;
  contest.traits.set(roles.has(Role::shared) ? Trait::imported : Trait::defined);
  contest.traits.set(Trait::warns, warner != InputId::none && program.symbols.any_xref(id, [&](const Xref& xref) {
    return xref.roles.has(Role::warns) && xref.input == contest.winner.input;
  }));
  if (roles.has(Role::provided)) {
    contest.traits.set(Trait::provided);
    if (roles.has(Role::hidden_if_provided)) contest.traits.set(Trait::hidden);
    const u8 visibility = program.options.boundary_visibility;
    if (contest.winner.input != InputId::linker && visibility != STV_DEFAULT)
      contest.traits.set(visibility == STV_PROTECTED ? Trait::is_protected : Trait::hidden);
  }
  return contest;
}

}  // namespace

void choose_group_owners(const Program& program, SymbolTable& symbols) {
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const InputId owner = program.first_input(
        id, [&](const Xref& xref) { return xref.roles.has(Role::signature) && program.is_loaded(xref); });
    symbols.update(id, &Symbol::group_owner, owner);
  });
}

void choose_winners(const Program& program, SymbolTable& symbols, Problems& problems) {
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const Contest contest = hold_contest(program, id);
    if (contest.is_duplicate && !program.options.allow_multiple_definition && !is_only_repeated_address(program, id))
      problems.add(&Problems::duplicates, id);
    if (symbols.update(id, &Symbol::winner, contest.winner.input)) {
      symbols.update(id, &Symbol::definition, Definition{});
      symbols.update(id, &Symbol::live, false);
      symbols.update(id, &Symbol::copied, false);
    }
    symbols.update(id, &Symbol::common_alignment_log2, contest.common_alignment_log2);
    symbols.update(id, &Symbol::traits, symbols[id].traits.replaced(kXrefTraits, contest.traits));
  });
}

}  // namespace reweld
