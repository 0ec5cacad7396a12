// Which archive members and as-needed libraries are loaded: those that a chain of strong references reaches, each
// reference leading to its symbol's provider. Nothing depends on the order in which the chain is followed.
#include <algorithm>
#include <set>

#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

template <class Filter>
Xref best_definition(const Program& program, SymbolId id, Filter is_eligible) {
  Xref best;
  u64 best_rank = UINT64_MAX;
  program.symbols.for_each_xref(id, [&](const Xref& xref) {
    if (!xref.roles.has_any(kDefinitions) || !is_eligible(xref)) return;
    const Input& input = program.inputs[xref.input];
    // Libraries of both kinds rank by position alone, and whatever the linker provides comes last.
    const u64 tier = xref.roles.has(Role::provided) ? 2 : (input.lazy || xref.roles.has(Role::shared) ? 1 : 0);
    const u64 rank = tier << 32 | input.order;
    if (rank < best_rank) best = xref;
    best_rank = std::min(best_rank, rank);
  });
  return best;
}

InputId best_provider(const Program& program, SymbolId id) {
  Xref best = best_definition(program, id, [](const Xref&) { return true; });
  auto insists_on_own_definition = [&](const Xref& xref) {
    return xref.roles.has_any({Role::hidden, Role::is_protected}) && !program.inputs[xref.input].lazy;
  };
  if (best.roles.has(Role::shared) && program.symbols.any_xref(id, insists_on_own_definition))
    best = best_definition(program, id, [](const Xref& xref) { return !xref.roles.has(Role::shared); });

  // A common symbol is only tentative: the search goes on, for a variable of that name.
  if (best.roles.has(Role::common) && program.options.variables_displace_commons) {
    const Xref variable = best_definition(program, id, [&](const Xref& xref) {
      return xref.roles.has(Role::variable) && program.inputs[xref.input].order > program.inputs[best.input].order;
    });
    if (variable.input != InputId::none) best = variable;
  }
  // A section's boundary is no reason to load the member that has the section.
  return best.roles.has(Role::provided) ? InputId::linker : best.input;
}

class Loader {
 public:
  Loader(const Program& program, Inputs& inputs, SymbolTable& symbols)
      : program_(program), inputs_(inputs), symbols_(symbols) {}

  void run(std::span<const SymbolId> weakened) {
    for (const SymbolId id : weakened) suspect(symbols_[id].provider);
    const Workers& workers = program_.workers.only_if(program_.previous == nullptr);  // Only a patch has suspects.
    symbols_.for_each_touched(workers, [&](SymbolId id) {
      const InputId old = symbols_[id].provider;
      if (symbols_.update(id, &Symbol::provider, best_provider(program_, id))) suspect(old);
    });
    while (!suspects_.empty()) drop_if_unreachable(suspects_.extract(suspects_.begin()).value());

    if (program_.previous == nullptr) return spread(load_for_their_own_sake());
    symbols_.for_each_touched(workers, [&](SymbolId id) {
      const InputId provider = symbols_[id].provider;
      if (can_load(provider) && symbols_.any_xref(id, [&](const Xref& m) { return pulls(m, id); })) {
        inputs_[provider].loaded = true;
        spread({provider});
      }
    });
    touch_symbols_of_changed_inputs();
  }

 private:
  [[nodiscard]] bool can_load(InputId id) const { return inputs_[id].lazy && !inputs_[id].loaded; }

  void suspect(InputId id) {
    if (inputs_[id].lazy && inputs_[id].loaded) suspects_.insert(id);
  }

  // A definition that --undefined-glob matches needs no reference.
  [[nodiscard]] bool loads_itself(const Xref& xref, SymbolId id) const {
    return xref.roles.has(Role::root) && xref.roles.has_any(kOwnDefinitions) && symbols_[id].provider == xref.input;
  }

  // Whether the xref loads its symbol's provider.
  [[nodiscard]] bool pulls(const Xref& xref, SymbolId id) const {
    if (loads_itself(xref, id)) return true;
    if (!xref.roles.has_any(kDemands) || !program_.is_loaded(xref)) return false;
    if (xref.roles.has(Role::common)) return program_.is_provided_as_variable(id);
    // A library that already has the DT_NEEDED entry that the output would get brings the provider along at run time.
    // GNU ld compares the two strings here, and does not ask which file an entry means.
    const InputId provider = symbols_[id].provider;
    if (inputs_[xref.input].kind != InputKind::shared_library || inputs_[provider].kind != InputKind::shared_library)
      return true;
    const std::vector<std::string>& needed = inputs_.file_of(xref.input).dynamic().needed;
    return std::ranges::find(needed, inputs_.file_of(provider).needed_name()) == needed.end();
  }

  std::vector<InputId> load_for_their_own_sake() {
    std::vector<InputId> ids = inputs_.in_order();
    std::erase_if(ids, [&](InputId id) {
      const auto is_wanted = [&](const Use& use) { return loads_itself({id, use.roles}, use.symbol); };
      return inputs_[id].lazy &&
             (program_.options.wanted_definitions.empty() || std::ranges::none_of(program_.uses_of(id), is_wanted));
    });
    for (const InputId id : ids) inputs_[id].loaded = true;
    return ids;
  }

  [[nodiscard]] std::vector<InputId> wanted_by(InputId id) const {
    std::vector<InputId> wanted;
    for (const Use& use : program_.uses_of(id)) {
      if (!use.roles.has_any(kDemands)) continue;
      const InputId provider = symbols_[use.symbol].provider;
      if (can_load(provider) && pulls({id, use.roles}, use.symbol)) wanted.push_back(provider);
    }
    return wanted;
  }

  // Loads all that the newly loaded inputs lead to.
  void spread(std::vector<InputId> loaded) {
    while (!loaded.empty()) {
      std::vector<std::vector<InputId>> wanted(loaded.size());
      program_.workers.for_each(loaded.size(), [&](size_t i) { wanted[i] = wanted_by(loaded[i]); });
      loaded.clear();
      for (const std::vector<InputId>& ids : wanted) {
        for (const InputId id : ids) {
          if (!std::exchange(inputs_[id].loaded, true)) loaded.push_back(id);
        }
      }
    }
  }

  // Searches backwards along the references for a reason to stay loaded. If it finds no input that is loaded for its
  // own sake, then all that it met only keep each other.
  void drop_if_unreachable(InputId first) {
    if (!inputs_[first].loaded || reachable_.contains(first)) return;
    std::vector<InputId> met{first};
    std::set<InputId> seen{first};
    for (size_t done = 0; done != met.size(); done++) {
      const InputId id = met[done];
      for (const Use& use : program_.uses_of(id)) {
        auto leads_to_root = [&](const Xref& xref) {
          if (!pulls(xref, use.symbol)) return false;
          if (seen.insert(xref.input).second) met.push_back(xref.input);
          return !inputs_[xref.input].lazy || loads_itself(xref, use.symbol) || reachable_.contains(xref.input);
        };
        if (use.roles.has_any(kDefinitions) && symbols_[use.symbol].provider == id &&
            symbols_.any_xref(use.symbol, leads_to_root)) {
          reachable_.insert({first, id});
          return;
        }
      }
    }
    for (const InputId id : met) inputs_[id].loaded = false;
    for (const InputId id : met) {
      for (const Use& use : program_.uses_of(id)) {
        if (use.roles.has_any(kDemands)) suspect(symbols_[use.symbol].provider);
      }
    }
  }

  void touch_symbols_of_changed_inputs() {
    for (const InputId id : inputs_.in_order()) {
      if (inputs_[id].loaded == inputs_.before(id).loaded) continue;
      for (const Use& use : program_.uses_of(id)) symbols_.touch(use.symbol);
    }
  }

  const Program& program_;
  Inputs& inputs_;
  SymbolTable& symbols_;
  std::set<InputId> suspects_;
  std::set<InputId> reachable_;
};

}  // namespace

void load_needed_inputs(const Program& program, std::span<const SymbolId> weakened, Inputs& inputs,
                        SymbolTable& symbols) {
  Loader(program, inputs, symbols).run(weakened);
}

}  // namespace reweld
