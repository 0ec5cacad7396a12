// --warn-common and --warn-backrefs. Both look at the whole program, in a patch too, but open no input.
#include <algorithm>
#include <map>
#include <set>

#include "reweld/scan/steps.h"

namespace reweld {
namespace {

void warn_of_merged_commons(const Program& program, Warnings& warnings) {
  std::map<std::string_view, std::string> texts;  // By name, since ids depend on history.
  for (u32 i = 0; i < program.symbols.size(); i++) {
    const SymbolId id{i};
    const InputId winner = program.symbols[id].winner;
    std::map<u32, Xref> merged;
    bool winner_is_common = false;
    program.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (!xref.roles.has(Role::common) || !program.is_loaded(xref)) return;
      winner_is_common = winner_is_common || xref.input == winner;
      if (xref.input != winner) merged[program.inputs[xref.input].order] = xref;
    });
    if (merged.empty()) continue;
    const std::string_view name = program.symbols.name(id);
    std::string text = winner_is_common
                           ? concat("multiple common of ", program.readable(name), "\n>>> the largest is in ")
                           : concat("common ", program.readable(name), " is overridden\n>>> defined in ");
    text += program.inputs.name_of(winner);
    for (const auto& [order, xref] : merged) {
      text += concat("\n>>> ", xref.common.size(), " bytes in ", program.inputs.name_of(xref.input));
    }
    texts[name] = std::move(text);
  }
  for (auto& [name, text] : texts) warnings.push_back({InputId::linker, std::move(text)});
}

// GNU ld reads the command line once, and takes from a library only what is missing when it passes it. This finds
// the earliest position at which it would load each input, and so the references that come too late.
class BackwardReferences {
 public:
  explicit BackwardReferences(const Program& program)
      : program_(program), inputs_(program.inputs), seen_(inputs_.size()) {}

  void report(Warnings& warnings) {
    for (const InputId id : inputs_.in_order()) {
      if (!inputs_[id].lazy) due_.emplace(id == InputId::linker ? 0 : inputs_.file_of(id).positions.front(), id);
    }
    while (!due_.empty()) {
      const auto [position, id] = due_.extract(due_.begin()).value();
      if (seen_[index_of(id)]) continue;
      seen_[index_of(id)] = true;
      for (const Use& use : program_.uses_of(id)) {
        if (use.roles.has(Role::strong_reference)) follow(id, position, use.symbol);
      }
    }
    for (const auto& [orders, reference] : late_) warn_unless_loaded(reference.first, reference.second, warnings);
  }

 private:
  [[nodiscard]] std::optional<u32> next_position(InputId id, u32 from) const {
    const std::vector<u32>& positions = inputs_.file_of(id).positions;
    const auto found = std::ranges::lower_bound(positions, from);
    return found == positions.end() ? std::nullopt : std::optional(*found);
  }

  void follow(InputId user, u32 position, SymbolId symbol) {
    const InputId provider = program_.symbols[symbol].provider;
    if (!inputs_[provider].lazy || !inputs_[provider].loaded || seen_[index_of(provider)]) return;
    if (const std::optional<u32> next = next_position(provider, position)) {
      due_.emplace(*next, provider);
      return;
    }
    const bool is_defined_later = program_.symbols.any_xref(symbol, [&](const Xref& xref) {
      return xref.input != InputId::linker && xref.roles.has_any(kDefinitions) && next_position(xref.input, position);
    });
    if (!is_defined_later) late_.try_emplace({inputs_[user].order, inputs_[provider].order}, user, symbol);
  }

  void warn_unless_loaded(InputId user, SymbolId symbol, Warnings& warnings) {
    const InputId provider = program_.symbols[symbol].provider;
    if (seen_[index_of(provider)]) return;
    auto argument_of = [&](InputId id) {
      const InputFile& file = inputs_.file_of(id);
      return file.archive.empty() ? file.path : file.archive;
    };
    warnings.push_back(
        {InputId::linker,
         concat("backward reference to ", program_.readable(program_.symbols.name(symbol)), "\n>>> referenced by ",
                inputs_.name_of(user), "\n>>> defined in ", inputs_.name_of(provider), "\n>>> GNU ld needs ",
                argument_of(provider), " to come after ", argument_of(user))});
  }

  const Program& program_;
  const Inputs& inputs_;
  std::vector<bool> seen_;
  std::set<std::pair<u32, InputId>> due_;
  std::map<std::pair<u32, u32>, std::pair<InputId, SymbolId>> late_;  // One for each pair of inputs.
};

}  // namespace

void add_optional_warnings(const Program& program, Warnings& warnings) {
  if (program.options.warn_common) warn_of_merged_commons(program, warnings);
  if (program.options.warn_backrefs) BackwardReferences(program).report(warnings);
}

}  // namespace reweld
