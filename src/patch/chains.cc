// Places for the open inputs' debug units. A run stays where it is while it fits. Otherwise it goes to the smallest gap
// that takes it, or to the end. Each chain is planned by itself, but for one exception: readelf expects location lists
// in the order of the units that they belong to, so an input's runs in those and in .debug_info stay or move together.

#include "chains.h"

#include <algorithm>
#include <set>

namespace reweld {
namespace {

constexpr std::array kOrderedChains{SectionId::debug_info, kLocationChains[0], kLocationChains[1]};

// Unused space in one chain.
struct Gap {
  std::optional<Run> previous;
  std::optional<SectionOffset> end;  // The last gap has none.

  [[nodiscard]] SectionOffset start() const { return previous ? previous->extent.end() : SectionOffset{}; }
};

// Plans chains that keep one order. The first of them leads: the others' gaps are found through its own.
class ChainPlanner {
 public:
  ChainPlanner(const Program& program, const Layout& before, std::span<const SectionId> ids, const NewRuns& wanted,
               Breadth breadth)
      : program_(program), breadth_(breadth) {
    for (const SectionId id : ids) {
      Chain& chain =
          chains_.emplace_back(Chain{id, gap_rule(before[id].filler, program.arch.elf_class), before.runs(id)});
      std::erase_if(chain.runs, [&](const Run& run) { return !program.inputs[run.input].loaded; });
      for (size_t i = 0; i < chain.runs.size(); i++) {
        if (is_open(chain.runs[i].input)) chain.old_positions[chain.runs[i].input] = i;
      }
      const auto runs = wanted.find(id);
      for (size_t i = 0; runs != wanted.end() && i < runs->second.size(); i++)
        chain.wanted[runs->second[i].input] = runs->second[i];
    }
  }

  void plan(const std::set<InputId>& evicted, RunPlan& plan) {
    std::vector<InputId> movers;
    std::set<InputId> staying;
    for (const OpenInput* input : program_.rendered()) {
      if (std::ranges::none_of(chains_, [&](const Chain& chain) { return chain.wanted.contains(input->id); })) continue;
      evicted.contains(input->id) || !can_stay(input->id) ? movers.push_back(input->id)
                                                          : static_cast<void>(staying.insert(input->id));
    }
    for (Chain& chain : chains_) keep_only(staying, chain);
    // An input that stays first may need the gap before it, so that is not for a mover.
    for (Chain& chain : chains_) {
      if (!chain.runs.empty() && is_open(chain.runs.front().input)) close_lead(chain, plan.displaced);
    }
    append(fill_gaps(std::move(movers)));
    for (Chain& chain : chains_) close_lead(chain, plan.displaced);
    for (Chain& chain : chains_) plan.runs[chain.id] = std::move(chain.runs);
  }

 private:
  struct Chain {
    SectionId id;
    GapRule rule;
    RunList runs;
    // Of the open inputs.
    std::map<InputId, size_t> old_positions;
    std::map<InputId, Run> wanted;

    [[nodiscard]] u64 wanted_size(InputId input) const {
      return wanted.contains(input) ? wanted.at(input).extent.size : 0;
    }
    [[nodiscard]] u64 old_size(InputId input) const {
      return old_positions.contains(input) ? runs[old_positions.at(input)].extent.size : 0;
    }
    // Up to the next run, if there is one. The first run can slide down.
    [[nodiscard]] std::optional<u64> room_at(size_t i) const {
      if (i + 1 == runs.size()) return std::nullopt;
      return runs[i + 1].extent.offset - (i == 0 ? SectionOffset{} : runs[i].extent.offset);
    }
    [[nodiscard]] bool can_fill(const Run& run, u64 room) const {
      return room == run.extent.size ||
             (room > run.extent.size && run.extensible && rule.allows(room - run.extent.size));
    }
  };

  // A gap in each chain, if there is one at that point of the order.
  using Opening = std::vector<std::optional<Gap>>;

  [[nodiscard]] bool is_open(InputId id) const { return program_.find_open(id) != nullptr; }

  [[nodiscard]] bool can_stay(InputId id) const {
    const auto fits = [&](const Chain& chain) {
      if (!chain.wanted.contains(id)) return true;
      if (!chain.old_positions.contains(id)) return false;
      const std::optional<u64> room = chain.room_at(chain.old_positions.at(id));
      return !room || chain.can_fill(chain.wanted.at(id), *room);
    };
    return std::ranges::all_of(chains_, fits) && leaves_lists_owned(id);
  }

  // The filler in a gap among location lists has to be referred to by a filler unit (see chain_gaps.cc). So an input
  // that leaves no room for one in .debug_info can stay only if all its sizes do.
  [[nodiscard]] bool leaves_lists_owned(InputId id) const {
    const Chain& units = chains_.front();
    if (chains_.size() == 1 || !units.wanted.contains(id)) return true;
    return units.room_at(units.old_positions.at(id)) != units.wanted_size(id) ||
           std::ranges::all_of(chains_,
                               [&](const Chain& chain) { return chain.wanted_size(id) == chain.old_size(id); });
  }

  void keep_only(const std::set<InputId>& staying, Chain& chain) const {
    for (const auto& [id, position] : chain.old_positions) {
      Run& run = chain.runs[position];
      const Run old =
          std::exchange(run, staying.contains(id) && chain.wanted.contains(id) ? chain.wanted.at(id) : Run{});
      run.extent.offset = old.extent.offset;
      run.edited = old.edited || program_.inputs.is_fresh(id);
    }
    std::erase_if(chain.runs, [](const Run& run) { return run.input == InputId::none; });
  }

  // A file that was edited once is likely to be edited again, so it keeps room to grow.
  [[nodiscard]] u64 slack_behind(const Chain& chain, const Gap& gap) const {
    if (!gap.previous || !gap.previous->edited || !gap.previous->extensible) return 0;
    // In whole words, for the units that are tables of offsets or addresses.
    return chain.rule.round_up(align_up(gap.previous->extent.size / (breadth_ == Breadth::narrow ? 8 : 32) + 64, 8));
  }

  // Puts an input's runs at the start of the opening, unless one does not fit.
  bool put(InputId id, Opening& opening) {
    // Location lists get slack only where their filler gets a unit.
    const bool gives_slack = !opening[0] || !opening[0]->previous || slack_behind(chains_[0], *opening[0]) != 0;
    std::vector<std::pair<size_t, Run>> placed;
    for (size_t i = 0; i < chains_.size(); i++) {
      if (!chains_[i].wanted.contains(id)) continue;
      if (!opening[i]) return false;
      Run run = chains_[i].wanted.at(id);
      run.extent.offset = opening[i]->start() + (gives_slack ? slack_behind(chains_[i], *opening[i]) : 0);
      run.edited = program_.inputs.is_fresh(id);
      if (const std::optional<SectionOffset> end = opening[i]->end) {
        const bool leaves_unit = i != 0 || chains_.size() == 1 || run.extent.end() != *end;
        if (run.extent.offset > *end || !chains_[i].can_fill(run, *end - run.extent.offset) || !leaves_unit)
          return false;
      }
      placed.emplace_back(i, run);
    }
    for (const auto& [i, run] : placed) chains_[i].runs.push_back(*(opening[i]->previous = run));
    return true;
  }

  // By the input whose run they follow, which is none at the start.
  static std::map<InputId, Gap> gaps_of(const RunList& runs) {
    std::map<InputId, Gap> gaps;
    if (!runs.empty() && runs[0].extent.offset != SectionOffset{}) gaps[InputId::none] = {{}, runs[0].extent.offset};
    for (size_t i = 0; i < runs.size(); i++) {
      if (gap_behind(runs, i) != 0) gaps[runs[i].input] = {runs[i], runs[i + 1].extent.offset};
    }
    return gaps;
  }

  [[nodiscard]] u64 room_in(const Opening& opening) const {
    const u64 size = *opening[0]->end - opening[0]->start();
    return size - std::min(size, slack_behind(chains_[0], *opening[0]));
  }

  // By their room in the leading chain.
  [[nodiscard]] std::multimap<u64, Opening> list_openings() const {
    std::vector<std::map<InputId, Gap>> gaps;
    for (const Chain& chain : chains_) gaps.push_back(gaps_of(chain.runs));
    std::multimap<u64, Opening> openings;
    for (const auto& [previous, leading_gap] : gaps[0]) {
      Opening opening;
      for (const auto& of_chain : gaps)
        opening.push_back(of_chain.contains(previous) ? std::optional(of_chain.at(previous)) : std::nullopt);
      openings.emplace(room_in(opening), opening);
    }
    return openings;
  }

  // The largest choose first. Returns those that found no gap, in their order.
  std::vector<InputId> fill_gaps(std::vector<InputId> movers) {
    constexpr int kMostTried = 16;
    if (movers.empty()) return movers;
    std::multimap<u64, Opening> openings = list_openings();
    std::vector<InputId> by_size = movers;
    std::ranges::stable_sort(by_size, std::greater(), [&](InputId id) { return chains_[0].wanted_size(id); });
    std::set<InputId> placed;
    for (const InputId id : by_size) {
      if (!chains_[0].wanted.contains(id)) continue;
      auto opening = openings.lower_bound(chains_[0].wanted_size(id));
      for (int tried = 0; opening != openings.end() && tried < kMostTried; tried++, ++opening) {
        if (!put(id, opening->second)) continue;
        auto rest = openings.extract(opening);
        rest.key() = room_in(rest.mapped());
        openings.insert(std::move(rest));
        placed.insert(id);
        break;
      }
    }
    for (size_t i = 0; i < chains_.size() && !placed.empty(); i++) std::ranges::sort(chains_[i].runs, {}, &Run::extent);
    std::erase_if(movers, [&](InputId id) { return placed.contains(id); });
    return movers;
  }

  void append(const std::vector<InputId>& movers) {
    Opening ends;
    for (const Chain& chain : chains_)
      ends.emplace_back(Gap{chain.runs.empty() ? std::nullopt : std::optional(chain.runs.back())});
    for (const InputId id : movers) put(id, ends);
  }

  // A gap is covered by the run before it. The first run has none before it, so it slides down instead.
  void close_lead(Chain& chain, std::vector<InputId>& displaced) {
    if (chain.runs.empty() || chain.runs.front().extent.offset == SectionOffset{}) return;
    slide_down(chain.runs.front(), raw(chain.runs.front().extent.offset), displaced);
    if (&chain != &chains_.front() && chain.runs.size() > 1 && !chain.runs.front().has_offset_table)
      bring_unit_gap_behind(chain.runs.front().input, displaced);
  }

  // The gap among the lists is now behind `id`, so the filler unit that refers to it has to be too. That only spares a
  // warning from readelf, which is not worth rendering many inputs again.
  void bring_unit_gap_behind(InputId id, std::vector<InputId>& displaced) {
    constexpr size_t kMostSlid = 8;
    RunList& units = chains_.front().runs;
    const size_t last = std::ranges::find(units, id, &Run::input) - units.begin();
    if (last == units.size() || gap_behind(units, last) != 0) return;
    for (size_t first = last; first > 0 && last - first < kMostSlid; first--) {
      const u64 gap = gap_behind(units, first - 1);
      if (gap == 0) continue;
      for (size_t i = first; i <= last; i++) slide_down(units[i], gap, displaced);
      return;
    }
  }

  void slide_down(Run& run, u64 distance, std::vector<InputId>& displaced) const {
    run.extent.offset = run.extent.offset - distance;
    if (!is_open(run.input)) displaced.push_back(run.input);
  }

  const Program& program_;
  Breadth breadth_;
  std::vector<Chain> chains_;
};

std::vector<std::vector<SectionId>> groups_of_chains(const Layout& before, const NewRuns& wanted) {
  const auto is_wanted = [&](SectionId id) { return wanted.contains(id); };
  std::vector<std::vector<SectionId>> groups;
  if (std::ranges::any_of(kOrderedChains, is_wanted)) {
    std::ranges::copy_if(kOrderedChains, std::back_inserter(groups.emplace_back()),
                         [&](SectionId id) { return is_wanted(id) || before[id].size != 0; });
  }
  for (const auto& [id, runs] : wanted) {
    if (std::ranges::count(kOrderedChains, id) == 0) groups.push_back({id});
  }
  return groups;
}

}  // namespace

void plan_chains(const Program& program, const Layout& before, const NewRuns& wanted, Breadth breadth, RunPlan& plan) {
  for (const std::vector<SectionId>& group : groups_of_chains(before, wanted)) {
    std::set<InputId> evicted;
    for (const SectionId id : group)
      std::ranges::copy(inputs_to_compact(before.runs(id)), std::inserter(evicted, evicted.end()));
    std::ranges::copy_if(evicted, std::back_inserter(plan.displaced),
                         [&](InputId id) { return program.is_closed(id); });
    const size_t displaced_count = plan.displaced.size();
    ChainPlanner(program, before, group, wanted, breadth).plan(evicted, plan);
    if (std::ranges::none_of(group, [&](SectionId id) { return is_wasteful(plan.runs[id]); })) continue;
    // Moving an input that is open anyway costs little.
    for (const OpenInput* input : program.rendered()) evicted.insert(input->id);
    plan.displaced.resize(displaced_count);
    ChainPlanner(program, before, group, wanted, breadth).plan(evicted, plan);
  }
}

}  // namespace reweld
