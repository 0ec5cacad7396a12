#include <algorithm>

#include "reweld/layout/contents.h"
#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"
#include "reweld/resolve/steps.h"
#include "reweld/steps/resolve.h"

namespace reweld {
namespace {

void resolve_also(Program& program, std::span<const InputId> inputs, TimeTrace& trace) {
  for (const InputId id : inputs) reopen(program, id);
  Diagnostics unused;
  resolve(program, unused, trace);
}

void list_open_inputs(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  std::vector<const OpenInput*> inputs = program.rendered();
  // The linker comes last, because what it adds depends on which sections there are.
  std::rotate(inputs.begin(), inputs.begin() + 1, inputs.end());
  layout.uses_pools.resize(program.inputs.size());
  for (const OpenInput* input : inputs) {
    layout.uses_pools[index_of(input->id)] = 0;
    placement[input->id] = list_contributions(program, *input, layout, false);
    assign_outputs(*input, placement[input->id], layout, [&](OutputSection& section, const SectionHeader& header) {
      if (!can_hold(section, header)) give_up(section.name, " needs another type or other permissions");
      admit_section(layout, section);
    });
  }
  if (layout[SectionId::debug_info].present && !layout[SectionId::debug_abbrev].present)
    admit_section(layout, layout[SectionId::debug_abbrev]);
}

void adopt_run_list(const Program& program, Layout& layout, SectionId id, RunList run_list) {
  OutputSection& section = layout[id];
  section.size = run_list.empty() ? 0 : run_list.back().extent.end();
  section.gap_bytes = 0;
  for (size_t i = 0; i < run_list.size(); i++) {
    const u64 alignment = u64{1} << run_list[i].alignment_log2;
    if (alignment > section.alignment) {
      const u64 start = section.is_allocated() ? section.address : section.offset;
      if (start % alignment != 0 || alignment > program.options.page_size)
        give_up(section.name, " needs a stricter alignment than it has");
      section.alignment = alignment;
    }
    const u64 gap = section.packing == Packing::chain ? gap_behind(run_list, i) : 0;
    if (gap != 0 && !(run_list[i].extensible && gap_rule(section.filler, program.arch.elf_class).allows(gap))) {
      give_up(section.name, " would have a gap that no filler can cover");
    }
    section.gap_bytes += gap;
  }
  layout.set_runs(id, std::move(run_list));
}

Placement place_contributions(Program& program, const Layout& before, TimeTrace& trace) {
  Placement placement;
  Layout& layout = placement.layout;
  layout.load(*program.previous);
  placement.inputs.resize(program.inputs.size());

  RunPlan plan;
  do {
    if (!plan.displaced.empty()) resolve_also(program, plan.displaced, trace);
    list_open_inputs(program, placement);
    plan = plan_runs(program, placement, before);
  } while (!plan.displaced.empty());
  std::vector<SectionId> planned;
  for (auto& [id, run_list] : plan.run_lists) {
    adopt_run_list(program, layout, id, std::move(run_list));
    planned.push_back(id);
  }
  settle_in_runs(program, placement, planned);
  place_in_slots(program, placement);
  return placement;
}

bool is_asked_by_closed_input(const Program& program, const Layout& layout, SectionId section, u64 flag) {
  auto asks = [&](InputId id) {
    return program.inputs[id].loaded && program.find_open(id) == nullptr &&
           std::ranges::any_of(
               stored_record<Slot>(*program.previous, Table::slots, program.inputs, id),
               [&](const Slot& slot) { return slot.output == section && (slot.permissions & flag) != 0; });
  };
  return layout[section].packing == Packing::slots ? std::ranges::any_of(program.inputs.in_order(), asks)
                                                   : std::ranges::any_of(layout.runs(section), asks, &Run::input);
}

// A section stays writable or executable only while some input asks for that.
void require_narrowest_access(const Program& program, const Placement& placement) {
  const Layout& layout = placement.layout;
  std::vector<std::optional<u8>> asked(layout.sections.size());
  auto ask = [&](SectionId id, u8 flags) { asked[index_of(id)] = asked[index_of(id)].value_or(0) | flags; };
  for (u32 index = 0; index < program.inputs.size(); index++) {
    if (!is_replaced(program, InputId{index})) continue;
    for (const Slot& slot : stored_record<Slot>(*program.previous, Table::slots, program.inputs, InputId{index}))
      ask(slot.output, 0);
  }
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) ask(part.output, part.permissions);
  }
  for (const SectionId id : layout.ids()) {
    if (!asked[index_of(id)] || layout[id].size == 0) continue;
    const u64 unexplained = layout[id].flags & ~(inherent_access_of(id) | *asked[index_of(id)]);
    for (const u64 flag : {SHF_ALLOC, SHF_WRITE, SHF_EXECINSTR}) {
      if ((unexplained & flag) != 0 && !is_asked_by_closed_input(program, layout, id, flag))
        give_up(layout[id].name, " needs another type or other permissions");
    }
  }
}

u64 count_all_frames(const Program& program, const Layout& before) {
  if (!before[SectionId::frame_index].present) return 0;
  u64 count = (before[SectionId::frame_index].size - kFrameIndexHeaderSize) / kFrameIndexEntrySize;
  for (u32 index = 0; index < program.inputs.size(); index++) {
    if (is_replaced(program, InputId{index}))
      count -= stored_record<FrameEntry>(*program.previous, Table::frames, program.inputs, InputId{index}).size();
  }
  for (const OpenInput* input : program.rendered()) count += count_frames(*input);
  return count;
}

// An array that was too large for the machine must be gone once the user has shrunk it.
void limit_unused_memory(const Layout& layout) {
  u64 end = 0;
  for (const OutputSection& section : layout.sections) {
    if (section.present && section.is_allocated()) end = std::max(end, section.address + section.mapped_size());
  }
  for (const OutputSection& section : layout.sections) {
    if (!section.is_allocated()) continue;
    const u64 used = section.used_size();
    const u64 unused = std::min(section.capacity, end - section.address) - used;
    if (unused > 64 * kMiB && unused > used) give_up("most of ", section.name, " has become unused");
  }
}

// Debuggers read past filler, and private copies of strings add up, so there comes a point to start afresh.
void limit_waste(const Layout& layout) {
  u64 total = layout.abandoned_bytes;
  u64 waste = layout.abandoned_bytes;
  for (const OutputSection& section : layout.sections) {
    if (section.is_allocated()) continue;
    total += section.size;
    waste += section.gap_bytes + section.hole_bytes();
  }
  if (waste > 4 * kMiB && waste > total / 3) give_up("over a third of the debug information has become filler");
  // A small program never gets that far. A few edits may well make it much larger, so this waits for many.
  const u64 first_size = layout.first_file_size;
  if (layout.patch_count > 30 && layout.file_size > first_size / 5 * 7 && waste > first_size / 8)
    give_up("filler has made the output grow by two fifths");
}

}  // namespace

Placement place_changes(Program& program, const Layout& before, TimeTrace& trace) {
  const auto span = trace.span("place changes");
  const LayoutKind needed = layout_kind_of(program, true);
  if (needed.dynamic != before.kind.dynamic) give_up("the output changes between static and dynamic");
  if (!before.kind.serves(needed)) give_up("indirect branch tracking is switched on");
  Placement placement = place_contributions(program, before, trace);
  const bool repacks = !thread_block_suits(program, placement, before);
  if (repacks) {
    resolve_also(program, closed_owners_of_thread_locals(program, before), trace);
    placement = place_contributions(program, before, trace);
  }
  Layout& layout = placement.layout;

  require_narrowest_access(program, placement);
  update_symbol_entries(program, placement);
  if (repacks) repack_thread_block(program, placement);
  if (program.exports_changed || dynamic_symbols_changed(program, layout)) build_dynamic_tables(program, placement);
  size_tables(program, placement, count_all_frames(program, before));
  fit_sections(program, layout);
  layout.patch_count++;
  limit_unused_memory(layout);
  limit_waste(layout);
  locate_symbols(program, placement);
  advance_digest(program, layout);
  return placement;
}

}  // namespace reweld
