// Which table entries each symbol gets.
#include <map>

#include "reweld/scan/steps.h"

namespace reweld {
namespace {

// The library goes on using every name that it has for the data, so all of them must lead to the one copy.
void choose_copies_of(const Program& program, OpenInput& input, SymbolTable& symbols) {
  const std::vector<LibrarySymbol>& offered = input.library->symbols();
  std::map<u32, CopiedData> copies;
  for (u32 use = 0; use < input.uses.size(); use++) {
    if (program.wins(input, use) && symbols[input.uses[use].symbol].needs.has(Role::copy)) {
      copies.try_emplace(offered[input.origins[use]].first_alias, CopiedData{use});
    }
  }
  for (u32 use = 0; use < input.uses.size(); use++) {
    if (!program.wins(input, use)) continue;
    const auto copy = copies.find(offered[input.origins[use]].first_alias);
    if (copy != copies.end()) copy->second.uses.push_back(use);
    symbols.update(input.uses[use].symbol, &Symbol::copied, copy != copies.end());
  }
  input.copies.clear();
  for (auto& [first_alias, copy] : copies) input.copies.push_back(std::move(copy));
  input.dynamic_relocation_count = input.copies.size();
}

}  // namespace

void gather_needs(const Program& program, SymbolTable& symbols) {
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    Roles needs;
    symbols.for_each_xref(id, [&](const Xref& xref) {
      if (xref.roles.has(Role::used) && program.is_loaded(xref)) needs |= xref.roles & kNeeds;
    });
    symbols.update(id, &Symbol::needs, needs);
  });
}

void choose_copies(const Program& program, OpenInputs& open, SymbolTable& symbols) {
  for (const OpenInput* input : program.rendered()) {
    if (input->library != nullptr) choose_copies_of(program, *open.find(input->id), symbols);
  }
}

void choose_listings(const Program& program, SymbolTable& symbols) {
  symbols.for_each_touched(program.workers, [&](SymbolId id) {
    const Symbol& symbol = symbols[id];
    Traits traits = symbol.traits;
    if (symbol.is(Trait::defined)) {
      const bool exists = symbol.live && (!symbol.is(Trait::provided) || symbol.is(Trait::referenced));
      traits.set(Trait::dynamic, exists && symbol.is(Trait::exported));
      traits.set(Trait::listed, exists && !symbol.is(Trait::local));
    } else {
      const bool exists = symbol.needs.has(Role::used) || (symbol.copied && !symbol.is(Trait::hidden_version));
      // Code that is not position-independent takes an absent weak symbol for 0, whatever the loader would find.
      const bool concerns_loader = symbol.is(Trait::imported) || program.options.is_shared_library() ||
                                   symbol.needs.has_any(kGotNeeds | Roles{Role::plt, Role::bound_at_load});
      traits.set(Trait::dynamic, exists && concerns_loader && symbol.is(Trait::preemptible));
      traits.set(Trait::listed, exists && !symbol.is(Trait::hidden));
    }
    const bool is_needed = program.options.emit_relocations && !symbol.is(Trait::defined);
    const std::optional<SymbolPatterns>& retained = program.options.retained_symbols;
    if (program.options.strip == Strip::all || (retained && !is_needed && !retained->matches(symbols.name(id))))
      traits.set(Trait::listed, false);
    symbols.update(id, &Symbol::traits, traits);
  });
}

}  // namespace reweld
