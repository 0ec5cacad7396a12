// Code in one overlay must not call into another, which is not in memory at the same time.

#include <algorithm>

#include "machine.h"

namespace reweld {
namespace {

bool forbids(const ReferenceBan& ban, const std::string& from, const std::string& to) {
  const auto lists = [&](const std::string& name) {
    return std::ranges::find(ban.sections, name) != ban.sections.end();
  };
  return lists(from) && (ban.only_to_first ? to == ban.sections.front() : lists(to));
}

// Each other output section that an input section refers to, with the first symbol there.
std::map<SectionId, u32> sections_reached(const Placement& placement, const OpenInput& input,
                                          const Contribution& part) {
  std::map<SectionId, u32> reached;
  for (const Relocation& relocation : input.object->relocations(part.index)) {
    const u32 symbol = relocation.symbol;
    if (symbol >= input.symbols.size()) continue;
    const u32 use = input.use_of(symbol);
    const SectionId target = use != kNoUse ? placement.layout[input.uses[use].symbol].section
                                           : placement.locate(input, input.object->section_of(symbol), 0).section;
    if (target != part.output) reached.emplace(target, symbol);
  }
  return reached;
}

}  // namespace

void check_reference_bans(const Program& program, const LayoutScript& script, Placement& placement,
                          std::vector<std::string>& complaints) {
  if (script.bans.empty()) return;
  locate_symbols(program, placement);
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) {
      if (part.content != Content::section) continue;
      const std::string& from = placement.layout[part.output].name;
      for (const auto& [target, symbol] : sections_reached(placement, *input, part)) {
        const std::string& to = placement.layout[target].name;
        const auto ban =
            std::ranges::find_if(script.bans, [&](const ReferenceBan& one) { return forbids(one, from, to); });
        if (ban == script.bans.end()) continue;
        complaints.push_back(concat(ban->where, ": NOCROSSREFS forbids the reference of ", input->object->name(),
                                    " from ", from, " to ", program.readable(input->object->display_name(symbol)),
                                    " in ", to));
      }
    }
  }
}

}  // namespace reweld
