#include <unordered_map>

#include "reweld/arrange/sections.h"

namespace reweld {
namespace {

DefinedPlace place_of_entry(const OpenInput& input, u32 symbol) {
  const u32 section = input.object->section_of(symbol);
  return section == 0 ? DefinedPlace{} : DefinedPlace{{&input, section}, input.object->symbols()[symbol].value};
}

}  // namespace

SectionNumbers::SectionNumbers(const Program& program) : firsts_(program.inputs.size()) {
  for (const OpenInput* input : program.rendered()) {
    if (!input->object) continue;
    objects_.push_back(input);
    firsts_[index_of(input->id)] = count_;
    count_ += input->states.size();
  }
}

DefinedPlace place_of(const Program& program, SymbolId id) {
  const Symbol& symbol = program.symbols[id];
  if (!symbol.is(Trait::defined) || symbol.winner == InputId::linker) return {};
  const OpenInput& winner = *program.find_open(symbol.winner);
  const u32 origin = winner.origins[symbol.definition.use];
  return origin == kNoUse ? DefinedPlace{} : place_of_entry(winner, origin);
}

DefinedPlace place_of(const Program& program, const OpenInput& input, u32 symbol) {
  const u32 use = input.use_of(symbol);
  return use == kNoUse ? place_of_entry(input, symbol) : place_of(program, input.uses[use].symbol);
}

std::vector<std::vector<SectionRef>> sections_defining(const Program& program, std::span<const std::string> names) {
  std::vector<std::vector<SectionRef>> sections(names.size());
  if (names.empty()) return sections;
  std::unordered_map<std::string_view, u32> positions(names.size());
  for (u32 i = 0; i < names.size(); i++) {
    positions.emplace(names[i], i);
    const std::optional<SymbolId> id = program.symbols.find(names[i]);
    if (const DefinedPlace place = id ? place_of(program, *id) : DefinedPlace{}; place.input != nullptr)
      sections[i].push_back(place);
  }
  const std::vector<const OpenInput*> inputs = program.rendered();
  std::vector<std::vector<std::pair<u32, u32>>> locals(inputs.size());  // A name's position, and a section.
  program.workers.for_each(inputs.size(), [&](size_t i) {
    const ObjectFile* object = inputs[i]->object.get();
    for (u32 symbol = 1; object != nullptr && symbol < object->first_global(); symbol++) {
      const auto found = positions.find(object->symbol_name(symbol));
      if (found != positions.end() && object->section_of(symbol) != 0)
        locals[i].emplace_back(found->second, object->section_of(symbol));
    }
  });
  for (size_t i = 0; i < inputs.size(); i++) {
    for (const auto& [position, section] : locals[i]) sections[position].push_back({inputs[i], section});
  }
  return sections;
}

std::string describe_section(SectionRef section) {
  return concat(section.input->object->name(), ":(", section.input->object->section_name(section.section), ')');
}

}  // namespace reweld
