// Who may see each symbol. An *exported* one is in .dynsym for other modules to use. A *preemptible* one is bound by
// the loader, which takes the first definition in the process, so even the output's own references must go through a
// table.

#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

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

bool has_version_in_library(const Program& program, SymbolId id) {
  return program.symbols.any_xref(id, [&](const Xref& xref) {
    return xref.roles.has(Role::shared) && xref.roles.has(Role::versioned) && program.is_loaded(xref);
  });
}

// Under --gc-sections GNU ld keeps most of the local symbols that a library names.
Exposure local_exposure(bool is_kept) { return {is_kept ? Traits{Trait::local, Trait::withheld} : Trait::local}; }

Exposure exposure_of_definition(const Program& program, SymbolId id) {
  const Options& options = program.options;
  const Symbol& symbol = program.symbols[id];
  const Definition& definition = symbol.definition;
  if (symbol.is(Trait::hidden) || definition.traits.has(Trait::alias) ||
      (program.inputs[symbol.winner].excluded && !symbol.is(Trait::provided))) {
    return local_exposure(is_wanted_by_library(program, id));
  }
  if (!program.is_dynamic || (symbol.is(Trait::provided) && !symbol.is(Trait::referenced))) return {};

  const std::string_view name = program.symbols.name(id);
  const u16 version =
      definition.version != 0 ? definition.version : options.version_script.version_of(name).value_or(VER_NDX_GLOBAL);
  const std::string_view bare_name = definition.version != 0 ? name.substr(0, name.find('@')) : name;
  const bool is_version_symbol = definition.traits.has(Trait::version_node);
  const bool is_hidden_in_version = definition.version > VER_NDX_GLOBAL && !options.export_dynamic &&
                                    !is_version_symbol && options.version_script.hides(bare_name, version);
  if (version == VER_NDX_LOCAL || is_hidden_in_version)
    return local_exposure(is_wanted_by_library(program, id) && !has_version_in_library(program, id));
  const bool is_listed =
      options.dynamic_list.matches(name) || (options.dynamic_list_data && definition.type == STT_OBJECT);
  // A version that the script does not have is no way around its `local:` patterns.
  const bool is_held_back =
      definition.traits.has(Trait::implicit_version) && options.version_script.version_of(bare_name) == VER_NDX_LOCAL;
  Exposure exposure{.version = version};
  exposure.traits.set(Trait::exported, options.is_shared_library() || (options.export_dynamic && !is_held_back) ||
                                           is_listed || is_version_symbol || is_wanted_by_library(program, id));
  exposure.traits.set(Trait::withheld, options.export_dynamic && is_held_back);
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

void choose_exports(const Program& program, SymbolTable& symbols) {
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const Symbol& symbol = symbols[id];
    Exposure exposure;
    if (symbol.is(Trait::defined)) {
      exposure = exposure_of_definition(program, id);
      if (program.options.keep_visible_symbols && !exposure.traits.has(Trait::local))
        exposure.traits.set(Trait::withheld);
    } else {
      exposure.traits.set(Trait::preemptible, is_left_to_loader(program, symbol));
    }
    const Traits kept = symbol.traits & (kXrefTraits | Traits{Trait::dynamic, Trait::listed});
    symbols.update(id, &Symbol::traits, kept | symbol.definition.traits | exposure.traits);
    symbols.update(id, &Symbol::version, exposure.version);
  });
}

}  // namespace reweld
