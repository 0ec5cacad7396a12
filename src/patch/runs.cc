// New runs for the dense sections and the chains.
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
    for (const InputId id : replaced_inputs(program_)) take_out(id);
    for (const OpenInput* input : program_.rendered())
      open_runs.emplace_back(input->id, form_runs(program_, *input, placement_[input->id], layout_));

    std::vector<const Runs*> movers;
    for (const auto& [id, runs] : open_runs) {
      if (!stay_in_chains(id, runs)) movers.push_back(&runs);
      for (const auto& [section, run] : runs) {
        if (!is_chain(section)) runs_of(section).push_back(run);
      }
    }
    for (const Runs* runs : movers) append_to_chains(*runs);
    for (auto& [section, runs] : plan_.runs) is_chain(section) ? close_lead(section, runs) : repack(runs);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_chain(SectionId id) const { return layout_[id].packing == Packing::chain; }
  [[nodiscard]] GapRule rule_of(SectionId id) const { return gap_rule(layout_[id].filler, program_.arch.elf_class); }

  RunList& runs_of(SectionId id) {
    const auto [found, is_new] = plan_.runs.try_emplace(id);
    if (is_new) found->second = before_.runs(id);
    return found->second;
  }

  // An input that is still there keeps its places in the chains until it is known whether it fits them.
  void take_out(InputId id) {
    SectionId last = SectionId::none;
    for (const Slot& slot : stored_record<Slot>(program_, Table::slots, id)) {
      if (layout_[slot.output].packing == Packing::slots || slot.output == std::exchange(last, slot.output)) continue;
      RunList& runs = runs_of(slot.output);
      if (!is_chain(slot.output) || !program_.inputs[id].loaded)
        std::erase_if(runs, [&](const Run& run) { return run.input == id; });
    }
  }

  // The space that a run may fill: up to the next one, which there has to be.
  static u64 room_of(const RunList& runs, RunList::const_iterator run) {
    return run[1].extent.offset - (run == runs.begin() ? SectionOffset{} : run->extent.offset);
  }

  bool fits_in_place(SectionId section, const Run& run) {
    const RunList& runs = runs_of(section);
    const auto old = std::ranges::find(runs, run.input, &Run::input);
    if (old == runs.end()) return false;
    if (old + 1 == runs.end()) return true;
    const u64 room = room_of(runs, old);
    return room == run.extent.size ||
           (room > run.extent.size && run.extensible && rule_of(section).allows(room - run.extent.size));
  }

  // The filler in a gap among location lists has to be referred to by a filler unit (see chain_gaps.cc). So an input
  // that leaves no room for one in .debug_info can stay only if all its sizes do.
  bool leaves_lists_owned(InputId id, const Runs& runs) {
    auto new_size = [&](SectionId section) {
      const auto run = std::ranges::find(runs, section, &Runs::value_type::first);
      return run == runs.end() ? 0 : run->second.extent.size;
    };
    auto keeps_size = [&](SectionId section) {
      const RunList& others = before_.runs(section);
      const auto old = std::ranges::find(others, id, &Run::input);
      return new_size(section) == (old == others.end() ? 0 : old->extent.size);
    };
    if (new_size(SectionId::debug_info) == 0) return true;
    const RunList& units = runs_of(SectionId::debug_info);
    const auto old = std::ranges::find(units, id, &Run::input);
    return old + 1 == units.end() || room_of(units, old) > new_size(SectionId::debug_info) ||
           (keeps_size(SectionId::debug_info) && std::ranges::all_of(kLocationChains, keeps_size));
  }

  // All of an input's units stay, or all move: readelf expects its lists in the order of its units.
  bool stay_in_chains(InputId id, const Runs& runs) {
    auto fits = [&](const auto& entry) { return !is_chain(entry.first) || fits_in_place(entry.first, entry.second); };
    const bool stays = std::ranges::all_of(runs, fits) && leaves_lists_owned(id, runs);
    for (auto& [section, others] : plan_.runs) {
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
    const RunList& units = runs_of(SectionId::debug_info);
    const bool units_get_room = units.empty() || units.back().edited;
    for (auto [section, run] : runs) {
      if (!is_chain(section)) continue;
      RunList& others = runs_of(section);
      if (!others.empty()) {
        const Run& last = others.back();
        // In whole words, for the units that are tables of offsets or addresses.
        const u64 slack = rule_of(section).round_up(align_up(last.extent.size / 8 + 64, 8));
        run.extent.offset = last.extent.end() + (units_get_room && last.edited && last.extensible ? slack : 0);
      }
      run.edited = true;
      others.push_back(run);
    }
  }

  // A gap is covered by the run before it. The first run has none before it, so it slides down instead.
  void close_lead(SectionId section, RunList& runs) {
    if (runs.empty() || runs.front().extent.offset == SectionOffset{}) return;
    slide_down(runs.front(), raw(runs.front().extent.offset));
    if (is_location_chain(section) && runs.size() > 1 && !runs.front().has_offset_table)
      bring_unit_gap_behind(runs.front().input);
  }

  // The gap among the lists is now behind `id`, so the filler unit that refers to it has to be too. That only spares a
  // warning from readelf, which is not worth rendering many inputs again.
  void bring_unit_gap_behind(InputId id) {
    constexpr size_t kMostSlid = 8;
    RunList& units = runs_of(SectionId::debug_info);
    const size_t last = std::ranges::find(units, id, &Run::input) - units.begin();
    if (last == units.size() || gap_behind(units, last) != 0) return;
    for (size_t first = last; first > 0 && last - first < kMostSlid; first--) {
      const u64 gap = gap_behind(units, first - 1);
      if (gap == 0) continue;
      for (size_t i = first; i <= last; i++) slide_down(units[i], gap);
      return;
    }
  }

  void slide_down(Run& run, u64 distance) {
    run.extent.offset = run.extent.offset - distance;
    if (program_.find_open(run.input) == nullptr) plan_.displaced.push_back(run.input);
  }

  void repack(RunList& runs) {
    std::map<std::pair<InputId, u32>, SectionOffset> pinned;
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
