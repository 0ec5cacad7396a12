#include "reweld/layout/steps.h"
#include "reweld/steps/steps.h"
#include "reweld/synthetic/synthetic.h"

namespace reweld {

Layout FreshMode::start(const Program& program) {
  Layout layout = empty_layout(program, layout_kind_of(program, padded_));
  layout.merging.assign(program.inputs.size(), program.options.is_relocatable() ? Merging::none : Merging::all);
  return layout;
}

void FreshMode::admit(Layout& /*layout*/, OutputSection& section, const SectionHeader& input) {
  section.present = true;
  widen_to_hold(section, input);
}

std::vector<InputId> FreshMode::place_contributions(const Program& program, Placement& placement) {
  // Only strings of one output section merge, and a script has yet to choose those.
  if (!program.options.chooses_addresses()) fill_pools(program, placement, {});
  placement.layout.symbols.clear_on(program.workers);
  islands_.lengthen_hosts(placement);
  pack_in_link_order(program, placement);
  return {};
}

void FreshMode::place_sections(const Program& program, Placement& placement) {
  choose_synthetic_sections(program, placement.layout);
  assign_addresses(program, placement, [&] { size_synthetic_sections(program, placement.layout); });
}

bool FreshMode::place_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) {
  return islands_.settle(program, placement, branches);
}

}  // namespace reweld
