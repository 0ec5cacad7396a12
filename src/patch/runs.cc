// New rosters for the dense sections and the chains.
#include <algorithm>

#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

class Planner {
 public:
  Planner(const Program& program, Placement& placement, const Layout& before)
      : program_(program), placement_(placement), layout_(placement.layout), before_(before) {}

  RunPlan plan() {
    std::vector<std::pair<InputId, Runs>> open_runs;
    for (u32 index = 0; index < program_.inputs.size(); index++) {
      if (is_replaced(program_, InputId{index})) take_out(InputId{index});
    }
    for (const OpenInput* input : program_.rendered())
      open_runs.emplace_back(input->id, form_runs(program_, *input, placement_[input->id], layout_));

    std::vector<const Runs*> movers;
    for (const auto& [id, runs] : open_runs) {
      if (!stay_in_chains(id, runs)) movers.push_back(&runs);
      for (const auto& [section, run] : runs) {
        if (!is_chain(section)) roster(section).push_back(run);
      }
    }
    for (const Runs* runs : movers) append_to_chains(*runs);
    for (auto& [section, runs] : plan_.rosters) is_chain(section) ? close_lead(runs) : repack(runs);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_chain(SectionId id) const { return layout_[id].packing == Packing::chain; }
  [[nodiscard]] GapRule rule_of(SectionId id) const { return gap_rule(layout_[id].filler, program_.arch.elf_class); }

  Roster& roster(SectionId id) {
    const auto [found, is_new] = plan_.rosters.try_emplace(id);
    if (is_new) found->second = before_.roster(id);
    return found->second;
  }

  // An input that is still there keeps its places in the chains until it is known whether it fits them.
  void take_out(InputId id) {
    SectionId last = SectionId::none;
    for (const Slot& slot : stored_record<Slot>(*program_.previous, Table::slots, program_.inputs, id)) {
      if (layout_[slot.output].packing == Packing::slots || slot.output == std::exchange(last, slot.output)) continue;
      Roster& runs = roster(slot.output);
      if (!is_chain(slot.output) || !program_.inputs[id].loaded)
        std::erase_if(runs, [&](const Run& run) { return run.input == id; });
    }
  }

  bool fits_in_place(SectionId section, const Run& run) {
    const Roster& runs = roster(section);
    const auto old = std::ranges::find(runs, run.input, &Run::input);
    if (old == runs.end()) return false;
    if (old + 1 == runs.end()) return true;
    const u64 room = old[1].extent.offset - (old == runs.begin() ? 0 : old->extent.offset);
    return room == run.extent.size ||
           (room > run.extent.size && run.extensible && rule_of(section).allows(room - run.extent.size));
  }

  // All of an input's units stay, or all move: readelf expects its lists in the order of its units.
  bool stay_in_chains(InputId id, const Runs& runs) {
    const bool stays = std::ranges::all_of(
        runs, [&](const auto& entry) { return !is_chain(entry.first) || fits_in_place(entry.first, entry.second); });
    for (auto& [section, others] : plan_.rosters) {
      const auto old = is_chain(section) ? std::ranges::find(others, id, &Run::input) : others.end();
      if (old == others.end()) continue;
      const auto now = std::ranges::find(runs, section, &Runs::value_type::first);
      if (!stays || now == runs.end()) {
        others.erase(old);
        continue;
      }
      Run run = now->second;
      run.extent.offset = old->extent.offset;
      run.edited = old->edited || program_.inputs.is_fresh(id);
      *old = run;
    }
    return stays;
  }

  // A file that was edited once is likely to be edited again, so it gets room to grow.
  void append_to_chains(const Runs& runs) {
    for (auto [section, run] : runs) {
      if (!is_chain(section)) continue;
      Roster& others = roster(section);
      if (!others.empty()) {
        const Run& last = others.back();
        // In whole words, for the units that are tables of offsets or addresses.
        const u64 slack = rule_of(section).round_up(align_up(last.extent.size / 8 + 64, 8));
        run.extent.offset = last.extent.end() + (last.edited && last.extensible ? slack : 0);
      }
      run.edited = true;
      others.push_back(run);
    }
  }

  // A gap is covered by the run before it. The first run has none before it, so it slides down instead.
  void close_lead(Roster& runs) {
    if (runs.empty() || runs.front().extent.offset == 0) return;
    runs.front().extent.offset = 0;
    if (program_.find_open(runs.front().input) == nullptr) plan_.displaced.push_back(runs.front().input);
  }

  void repack(Roster& runs) {
    std::map<std::pair<InputId, u32>, u64> pinned;
    for (const Run& run : runs) {
      if (!run.movable && program_.find_open(run.input) == nullptr)
        pinned[{run.input, run.priority}] = run.extent.offset;
    }
    pack_densely(program_, runs);
    for (const Run& run : runs) {
      const auto old = pinned.find({run.input, run.priority});
      if (old != pinned.end() && old->second != run.extent.offset) plan_.displaced.push_back(run.input);
    }
  }

  const Program& program_;
  Placement& placement_;
  const Layout& layout_;
  const Layout& before_;
  RunPlan plan_;
};

}  // namespace

RunPlan plan_runs(const Program& program, Placement& placement, const Layout& before) {
  return Planner(program, placement, before).plan();
}

}  // namespace reweld
