#include <algorithm>

#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

void adopt_runs(const Program& program, Layout& layout, SectionId id, RunList runs) {
  OutputSection& section = layout[id];
  section.size = runs.empty() ? 0 : raw(runs.back().extent.end());
  section.gap_bytes = 0;
  for (size_t i = 0; i < runs.size(); i++) {
    const u64 alignment = u64{1} << runs[i].alignment_log2;
    if (alignment > section.alignment) {
      const u64 start = section.is_allocated() ? raw(section.address) : raw(section.offset);
      if (start % alignment != 0 || alignment > program.options.page_size)
        give_up(section.name, " needs a stricter alignment than it has");
      section.alignment = alignment;
    }
    if (i + 1 < runs.size() && runs[i + 1].extent.offset < runs[i].extent.end())
      give_up("the runs planned for ", section.name, " overlap");
    const u64 gap = section.packing == Packing::chain ? gap_behind(runs, i) : 0;
    if (gap != 0 && !(runs[i].extensible && gap_rule(section.filler, program.arch.elf_class).allows(gap))) {
      give_up(section.name, " would have a gap that no filler can cover");
    }
    section.gap_bytes += gap;
  }
  layout.set_runs(id, std::move(runs));
}

bool is_asked_by_closed_input(const Program& program, const Layout& layout, SectionId section, u64 flag) {
  auto asks = [&](InputId id) {
    return program.is_closed(id) &&
           std::ranges::any_of(stored_record<Slot>(program, Table::slots, id), [&](const Slot& slot) {
             return slot.output == section && (slot.permissions & flag) != 0;
           });
  };
  return layout[section].packing == Packing::slots ? std::ranges::any_of(program.inputs.in_order(), asks)
                                                   : std::ranges::any_of(layout.runs(section), asks, &Run::input);
}

// A section stays writable or executable only while some input asks for that.
void require_narrowest_access(const Program& program, const Placement& placement) {
  const Layout& layout = placement.layout;
  std::vector<std::optional<u8>> asked(layout.sections.size());
  auto ask = [&](SectionId id, u8 flags) { asked[index_of(id)] = asked[index_of(id)].value_or(0) | flags; };
  for (const InputId id : replaced_inputs(program)) {
    for (const Slot& slot : stored_record<Slot>(program, Table::slots, id)) ask(slot.output, 0);
  }
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) ask(part.output, part.permissions);
  }
  for (const SectionId id : layout.ids()) {
    if (!asked[index_of(id)] || !layout[id].access_matters()) continue;
    const u64 unexplained = layout[id].flags & ~(inherent_access_of(layout, id) | *asked[index_of(id)]);
    for (const u64 flag : {SHF_ALLOC, SHF_WRITE, SHF_EXECINSTR}) {
      if ((unexplained & flag) != 0 && !is_asked_by_closed_input(program, layout, id, flag))
        give_up(layout[id].name, " needs another type or other permissions");
    }
  }
}

// An array that was too large for the machine must be gone once the user has shrunk it.
void limit_unused_memory(const Layout& layout) {
  Address end{};
  for (const OutputSection& section : layout.sections) {
    if (section.present && section.takes_addresses()) end = std::max(end, section.address + section.mapped_size());
  }
  for (const OutputSection& section : layout.sections) {
    if (!section.takes_addresses() || section.address >= end) continue;
    const u64 used = section.used_size();
    const u64 unused = std::min(section.capacity, end - section.address) - used;
    if (unused > 64 * kMiB && unused > used) give_up("most of ", section.name, " has become unused");
  }
}

}  // namespace

Layout PatchMode::start(const Program& program) {
  if (before_.sections.empty()) before_.load(store_);
  if (!before_.kind.serves(layout_kind_of(program, true))) give_up("indirect branch tracking is switched on");
  Layout layout;
  layout.load(store_);
  if (breadth_ == Breadth::wide) layout.share_among(program.workers);
  merging_ = choose_merging(program, before_, breadth_);
  layout.merging.resize(program.inputs.size());
  for (const OpenInput* input : program.rendered()) layout.merging[index_of(input->id)] = merging_;
  return layout;
}

void PatchMode::admit(Layout& layout, OutputSection& section, const SectionHeader& input) {
  if (!can_hold(section, input)) give_up(section.name, " needs another type or other permissions");
  admit_section(layout, section);
}

std::vector<InputId> PatchMode::place_contributions(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  if (layout[SectionId::debug_info].present && !layout[SectionId::debug_abbrev].present)
    admit_section(layout, layout[SectionId::debug_abbrev]);
  RunPlan plan = plan_runs(program, placement, before_, breadth_);
  if (!plan.displaced.empty()) return plan.displaced;
  std::vector<SectionId> planned;
  for (auto& [id, runs] : plan.runs) {
    adopt_runs(program, layout, id, std::move(runs));
    planned.push_back(id);
  }
  settle_in_runs(program, placement, planned);
  place_in_slots(program, placement, breadth_);
  repacks_thread_block_ = repacks_thread_block_ || !thread_block_suits(program, placement, before_);
  if (repacks_thread_block_) {
    if (std::vector<InputId> owners = closed_owners_of_thread_locals(program, before_); !owners.empty()) return owners;
    repack_thread_block(program, placement);
  }
  require_narrowest_access(program, placement);
  if (merging_ != Merging::none) merge_with_old_pools(program, placement, last_link().image);
  return {};
}

void PatchMode::place_sections(const Program& program, Placement& placement) {
  fit_sections(program, placement.layout);
  limit_unused_memory(placement.layout);
}

bool PatchMode::place_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) {
  if (branches.empty()) return true;
  add_thunks(program, placement, branches);
  const std::vector<Island>& islands = placement.layout.thunks.islands;
  const auto is_overfull = [&](const Island& island) {
    return room_for_thunks(program.arch, island.thunk_count) > island.extent.size;
  };
  if (islands.empty() || std::ranges::any_of(islands, is_overfull)) give_up("there is no room for more range thunks");
  return true;
}

}  // namespace reweld
