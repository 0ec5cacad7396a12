// Where a fresh layout leaves room for thunks.

#include <algorithm>

#include "reweld/layout/thunks.h"

namespace reweld {
namespace {

bool holds_code(const OutputSection& section) {
  return section.present && section.is_allocated() && section.is_in_file() && (section.flags & SHF_EXECINSTR) != 0;
}

// Reserves included.
u64 span_of_code(const Layout& layout) {
  Address start{UINT64_MAX};
  Address end{};
  for (const OutputSection& section : layout.sections) {
    if (!holds_code(section)) continue;
    start = std::min(start, section.address);
    end = std::max(end, section.address + section.capacity);
  }
  return std::max(start, end) - start;
}

Contribution& contribution_of(Placement& placement, InputId input, u32 section) {
  return placement[input].contributions[placement[input].by_section[section] - 1];
}

}  // namespace

// The code is cut into stretches of half a branch's reach, or of one input section, and an island ends each.
void IslandPlan::choose_hosts(const Program& program, const Placement& placement) {
  const Layout& layout = placement.layout;
  std::vector<std::pair<const Contribution*, InputId>> code;
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) {
      // A patch shifts the content of a dense section, and an island has to stay.
      const bool is_steady = !layout.kind.padded || layout[part.output].packing == Packing::slots;
      if (part.content == Content::section && part.size != 0 && holds_code(layout[part.output]) && is_steady)
        code.emplace_back(&part, input->id);
    }
  }
  std::ranges::sort(code, {}, [](const auto& one) { return std::pair(one.first->output, one.first->offset); });
  for (size_t first = 0, i = 0; i < code.size(); i++) {
    const Contribution* next = i + 1 < code.size() ? code[i + 1].first : nullptr;
    if (next != nullptr && next->output == code[i].first->output &&
        next->offset + next->size - code[first].first->offset <= branch_reach(program.arch) / 2)
      continue;
    hosts_.push_back({code[i].second, code[i].first->index});
    first = i + 1;
  }
}

void IslandPlan::lengthen_hosts(Placement& placement) const {
  for (const Host& host : hosts_) contribution_of(placement, host.input, host.section).size += host.room;
}

bool IslandPlan::settle(const Program& program, Placement& placement, std::span<const FarBranch> branches) {
  const Arch& arch = program.arch;
  if (arch.thunks == nullptr) return true;
  Layout& layout = placement.layout;
  const u64 span = span_of_code(layout);
  const bool patches_may_need_them = layout.kind.padded && span > branch_reach(arch);
  if (hosts_.empty() && (!branches.empty() || patches_may_need_them)) choose_hosts(program, placement);

  for (const Host& host : hosts_) {
    Contribution& part = contribution_of(placement, host.input, host.section);
    part.size -= host.room;
    part.capacity -= host.room;
    layout.thunks.islands.push_back({{part.offset + part.capacity, host.room}, part.output});
  }
  add_thunks(program, placement, branches);

  const u64 reserve = layout.kind.padded ? std::clamp<u64>(span / (4 * kKiB), 1024, 65536) : 0;
  bool suffices = true;
  for (size_t i = 0; i < hosts_.size(); i++) {
    const u64 count = layout.thunks.islands[i].thunk_count;
    if (room_for_thunks(arch, count + reserve) <= hosts_[i].room) continue;
    // Growing puts a few more targets out of reach, and those should not cost another round.
    hosts_[i].room = room_for_thunks(arch, count + count / 8 + reserve + reserve / 8);
    suffices = false;
  }
  return suffices;
}

}  // namespace reweld
