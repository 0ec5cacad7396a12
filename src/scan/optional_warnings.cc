// --warn-common, --warn-backrefs and --warn-ifunc-textrel. They look at the whole program, in a patch too, but open no
// input.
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

std::optional<u32> next_position(const Inputs& inputs, InputId id, u32 from) {
  const std::vector<u32>& positions = inputs.file_of(id).positions;
  const auto found = std::ranges::lower_bound(positions, from);
  return found == positions.end() ? std::nullopt : std::optional(*found);
}

bool is_defined_from(const Program& program, SymbolId id, u32 position) {
  return program.symbols.any_xref(id, [&](const Xref& xref) {
    return xref.input != InputId::linker && xref.roles.has_any(kDefinitions) &&
           next_position(program.inputs, xref.input, position);
  });
}

const std::string& argument_of(const Inputs& inputs, InputId id) {
  const InputFile& file = inputs.file_of(id);
  return file.archive.empty() ? file.path : file.archive;
}

std::string describe_backward_reference(const Program& program, InputId user, SymbolId symbol) {
  const InputId provider = program.symbols[symbol].provider;
  return concat("backward reference to ", program.readable(program.symbols.name(symbol)), "\n>>> referenced by ",
                program.inputs.name_of(user), "\n>>> defined in ", program.inputs.name_of(provider),
                "\n>>> GNU ld needs ", argument_of(program.inputs, provider), " to come after ",
                argument_of(program.inputs, user));
}

// GNU ld reads the command line once, and takes from a library only what is missing when it passes it. This finds
// the earliest position at which it would load each input, and so the references that come too late.
void warn_of_backward_references(const Program& program, Warnings& warnings) {
  const Inputs& inputs = program.inputs;
  std::vector<bool> seen(inputs.size());
  std::set<std::pair<u32, InputId>> due;
  std::map<std::pair<u32, u32>, std::pair<InputId, SymbolId>> late;  // One for each pair of inputs.
  for (const InputId id : inputs.in_order()) {
    if (!inputs[id].lazy) due.emplace(id == InputId::linker ? 0 : inputs.file_of(id).positions.front(), id);
  }
  while (!due.empty()) {
    const auto [position, user] = due.extract(due.begin()).value();
    if (seen[index_of(user)]) continue;
    seen[index_of(user)] = true;
    for (const Use& use : program.uses_of(user)) {
      if (!use.roles.has(Role::strong_reference)) continue;
      const InputId provider = program.symbols[use.symbol].provider;
      if (!inputs[provider].lazy || !inputs[provider].loaded || seen[index_of(provider)]) continue;
      if (const std::optional<u32> next = next_position(inputs, provider, position)) {
        due.emplace(*next, provider);
      } else if (!is_defined_from(program, use.symbol, position)) {
        late.try_emplace({inputs[user].order, inputs[provider].order}, user, use.symbol);
      }
    }
  }
  for (const auto& [orders, reference] : late) {
    const auto [user, symbol] = reference;
    const InputId provider = program.symbols[symbol].provider;
    if (!seen[index_of(provider)] && !program.options.backrefs_exclusions.matches(argument_of(inputs, provider)))
      warnings.push_back({InputId::linker, describe_backward_reference(program, user, symbol)});
  }
}

// While it relocates code, a loader may have made it writable and not executable, and it runs resolvers meanwhile.
void warn_of_early_resolvers(const Program& program, Warnings& warnings) {
  if (!program.demands.text_relocations) return;
  for (u32 i = 0; i < program.symbols.size(); i++) {
    const Symbol& symbol = program.symbols[SymbolId{i}];
    if (!symbol.is(Trait::indirect) || !symbol.is(Trait::defined) || symbol.needs.empty()) continue;
    return warnings.push_back({InputId::linker, "IFUNCs with relocations in code may crash; recompile with -fPIC"});
  }
}

}  // namespace

void add_optional_warnings(const Program& program, Warnings& warnings) {
  if (program.options.warn_common) warn_of_merged_commons(program, warnings);
  if (program.options.warn_backrefs) warn_of_backward_references(program, warnings);
  if (program.options.warn_of_early_resolvers) warn_of_early_resolvers(program, warnings);
}

}  // namespace reweld
