// New runs for the dense sections, and for the chains with the help of chains.cc.

#include <algorithm>

#include "chains.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

// Returns the closed inputs that have moved and cannot simply be copied.
std::vector<InputId> repack(const Program& program, RunList& runs) {
  std::map<std::pair<InputId, u32>, SectionOffset> pinned;
  for (const Run& run : runs) {
    if (!run.movable && program.find_open(run.input) == nullptr) pinned[{run.input, run.priority}] = run.extent.offset;
  }
  pack_densely(program, runs);
  std::vector<InputId> displaced;
  for (const Run& run : runs) {
    const auto old = pinned.find({run.input, run.priority});
    if (old != pinned.end() && old->second != run.extent.offset) displaced.push_back(run.input);
  }
  return displaced;
}

// The runs of the open inputs, by section. A section that only loses runs is there too.
NewRuns form_new_runs(const Program& program, Placement& placement) {
  const Layout& layout = placement.layout;
  NewRuns made = form_runs(program, placement);
  for (const InputId id : replaced_inputs(program)) {
    for (const Slot& slot : stored_record<Slot>(program, Table::slots, id)) {
      if (layout[slot.output].packing != Packing::slots) made[slot.output];
    }
  }
  return made;
}

}  // namespace

RunPlan plan_runs(const Program& program, Placement& placement, const Layout& before, Breadth breadth) {
  RunPlan plan;
  NewRuns in_chains;
  for (auto& [section, runs] : form_new_runs(program, placement)) {
    if (placement.layout[section].packing == Packing::chain) {
      in_chains[section] = std::move(runs);
      continue;
    }
    std::ranges::copy_if(before.runs(section), std::back_inserter(runs),
                         [&](const Run& run) { return program.is_closed(run.input); });
    std::ranges::copy(repack(program, runs), std::back_inserter(plan.displaced));
    plan.runs[section] = std::move(runs);
  }
  plan_chains(program, before, in_chains, breadth, plan);
  return plan;
}

}  // namespace reweld
