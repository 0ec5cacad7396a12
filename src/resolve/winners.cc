// What each name means, and who may see it.
#include <bit>

#include "reweld/resolve/linker_symbols.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

constexpr Traits kXrefTraits{
    Trait::defined,         Trait::imported, Trait::provided,     Trait::referenced, Trait::strongly_referenced,
    Trait::seen_by_library, Trait::root,     Trait::is_protected, Trait::hidden,     Trait::warns};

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
  const bool strong = roles.has(Role::strong_reference) || (roles.has(Role::discarded) && roles.has(Role::strong));
  Traits traits;
  traits.set(Trait::referenced, strong || roles.has_any({Role::weak_reference, Role::discarded}));
  traits.set(Trait::strongly_referenced, strong && kind != InputKind::shared_library);
  traits.set(Trait::root, roles.has(Role::root));
  traits.set(Trait::is_protected, roles.has(Role::is_protected));
  traits.set(Trait::hidden, roles.has(Role::hidden));
  return traits;
}

struct Contest {
  Xref winner;
  Traits traits;
  u8 common_alignment_log2 = 0;
  bool is_duplicate = false;
};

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
    if (contest.winner.input != InputId::linker) contest.traits.set(Trait::is_protected);
  }
  return contest;
}

void reopen_users(Program& program, SymbolId id, Roles roles) {
  if (program.previous == nullptr) return;
  std::vector<InputId> inputs;
  program.symbols.for_each_xref(id, [&](const Xref& xref) {
    if (xref.roles.has_any(roles)) inputs.push_back(xref.input);
  });
  for (const InputId input : inputs) reopen(program, input);
}

void set_traits(Program& program, SymbolId id, Traits traits) {
  const Traits changed = program.symbols[id].traits ^ traits;
  if (!program.symbols.update(id, &Symbol::traits, traits)) return;
  if (changed.has_any(kRelocationTraits)) reopen_users(program, id, Role::used);
  // An object lists its local symbols itself, and an export makes its section a root for collection.
  const bool collects = program.options.gc_sections;
  const bool is_listed_otherwise =
      changed.has(Trait::local) || (traits.has(Trait::local) && changed.has_any({Trait::hidden, Trait::is_protected}));
  if (traits.has(Trait::defined) && (is_listed_otherwise || (collects && changed.has_any(kRootTraits)))) {
    reopen(program, program.symbols[id].winner);
  }
  if (collects && changed.has_any({Trait::referenced, Trait::provided})) reopen_users(program, id, Role::provided);
}

bool binds_within_library(const Options& options, const Definition& definition, bool is_listed) {
  const bool function = definition.traits.has(Trait::function);
  const bool weak = definition.binding == STB_WEAK;
  if (is_listed || definition.binding == STB_GNU_UNIQUE) return false;
  switch (options.symbolic) {
    case Symbolic::all: return true;
    case Symbolic::functions: return function;
    case Symbolic::non_weak: return !weak;
    case Symbolic::non_weak_functions: return function && !weak;
    case Symbolic::none: break;
  }
  return options.has_dynamic_list || options.dynamic_list_data;
}

// A program's variable `clock` must not catch a library's call of the C library's function.
bool can_stand_in(const Definition& own, Roles theirs) {
  return own.type == STT_NOTYPE ||
         (own.traits.has(Trait::function) == theirs.has(Role::function) &&
          own.traits.has(Trait::thread_local_storage) == theirs.has(Role::thread_local_storage));
}

// An executable exports what a library asks for or defines too.
bool is_wanted_by_library(const Program& program, SymbolId id) {
  const Symbol& symbol = program.symbols[id];
  if (!symbol.is(Trait::seen_by_library)) return false;
  bool is_referred_to = false;
  bool is_defined = false;
  const bool is_wanted = program.symbols.any_xref(id, [&](const Xref& xref) {
    if (!program.inputs[xref.input].mapped_at_run_time) return false;
    const bool defines = xref.roles.has_any({Role::shared, Role::out_of_reach});
    (defines ? is_defined : is_referred_to) = true;
    return !xref.roles.has(Role::versioned) || (defines && can_stand_in(symbol.definition, xref.roles));
  });
  return is_wanted || (is_referred_to && (!is_defined || symbol.definition.version != 0));
}

struct Exposure {
  Traits traits;
  u16 version = 0;
};

Exposure exposure_of_definition(const Program& program, SymbolId id) {
  const Options& options = program.options;
  const Symbol& symbol = program.symbols[id];
  const Definition& definition = symbol.definition;
  if (symbol.is(Trait::hidden) || definition.traits.has(Trait::alias) ||
      (program.inputs[symbol.winner].excluded && !symbol.is(Trait::provided))) {
    return {Trait::local};
  }
  if (!program.is_dynamic || (symbol.is(Trait::provided) && !symbol.is(Trait::referenced))) return {};

  const std::string_view name = program.symbols.name(id);
  const u16 version =
      definition.version != 0 ? definition.version : options.version_script.version_of(name).value_or(VER_NDX_GLOBAL);
  const bool is_version_symbol = definition.traits.has(Trait::version_node);
  const bool is_hidden_in_version = definition.version > VER_NDX_GLOBAL && !options.export_dynamic &&
                                    !is_version_symbol &&
                                    options.version_script.hides(name.substr(0, name.find('@')), version);
  if (version == VER_NDX_LOCAL || is_hidden_in_version)
    return {is_wanted_by_library(program, id) ? Traits{Trait::local, Trait::withheld} : Trait::local};
  const bool is_listed =
      options.dynamic_list.matches(name) || (options.dynamic_list_data && definition.type == STT_OBJECT);
  Exposure exposure{.version = version};
  exposure.traits.set(Trait::exported, options.is_shared_library() || options.export_dynamic || is_listed ||
                                           is_version_symbol || is_wanted_by_library(program, id));
  exposure.traits.set(Trait::preemptible, options.is_shared_library() && !symbol.is(Trait::is_protected) &&
                                              !binds_within_library(options, definition, is_listed));
  return exposure;
}

bool is_left_to_loader(const Program& program, const Symbol& symbol) {
  if (symbol.is(Trait::imported)) return true;
  if (symbol.traits.has_any({Trait::hidden, Trait::is_protected})) return false;
  return program.options.is_shared_library() ||
         (!program.interpreter().empty() &&
          (program.options.dynamic_undefined_weak || symbol.is(Trait::strongly_referenced)));
}

}  // namespace

void choose_winners(Program& program, Problems& problems) {
  SymbolTable& symbols = program.symbols;
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const Contest contest = hold_contest(program, id);
    if (contest.is_duplicate && !program.options.allow_multiple_definition) problems.add(&Problems::duplicates, id);
    const InputId old = symbols[id].winner;
    const bool has_new_winner = symbols.update(id, &Symbol::winner, contest.winner.input);
    if (has_new_winner) {
      symbols.update(id, &Symbol::definition, Definition{});
      symbols.update(id, &Symbol::live, false);
      symbols.update(id, &Symbol::copied, false);
      // A library has to give up a copy; otherwise it holds nothing of the symbol.
      if (program.inputs[old].kind != InputKind::shared_library || symbols[id].is(Trait::dynamic)) reopen(program, old);
    }
    if (symbols.update(id, &Symbol::common_alignment_log2, contest.common_alignment_log2) || has_new_winner) {
      reopen(program, contest.winner.input);
    }
    set_traits(program, id, symbols[id].traits.replaced(kXrefTraits, contest.traits));
  });
}

void derive_traits(Program& program) {
  program.symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const Symbol& symbol = program.symbols[id];
    Exposure exposure;
    if (symbol.is(Trait::defined)) {
      exposure = exposure_of_definition(program, id);
    } else {
      exposure.traits.set(Trait::preemptible, is_left_to_loader(program, symbol));
    }
    const Traits kept = symbol.traits & (kXrefTraits | Traits{Trait::dynamic, Trait::listed});
    set_traits(program, id, kept | symbol.definition.traits | exposure.traits);
    program.symbols.update(id, &Symbol::version, exposure.version);
  });
}

}  // namespace reweld
