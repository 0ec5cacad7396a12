// Packs sections from scratch: everything in link order.

#include <algorithm>

#include "reweld/layout/default_layout.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

// Appends to sections of slots. Padding for alignment goes to the slot before it, so that there are no holes yet.
class SlotAppender {
 public:
  SlotAppender(Layout& layout, ElfClass elf_class)
      : layout_(layout), elf_class_(elf_class), last_(layout.sections.size()) {}

  void append(Pool& pool) { pool.extent.offset = take(pool.section, pool.extent.size, pool.alignment); }

  void append(Contribution& contribution) {
    const bool padded = layout_.kind.padded;
    const GapRule rule = gap_rule(layout_[contribution.output].filler, elf_class_);
    // Its neighbours may go, and the section's start is the one place that stays.
    if (padded && contribution.size == 0) return;
    contribution.capacity = contribution.size + (padded ? slack_for(contribution, rule, false) : 0);
    contribution.offset = take(contribution.output, contribution.capacity, contribution.alignment());
    last_[index_of(contribution.output)] = &contribution;
  }

 private:
  SectionOffset take(SectionId id, u64 size, u64 alignment) {
    OutputSection& section = layout_[id];
    const SectionExtent padding{section.end(), align_up(section.size, alignment) - section.size};
    if (Contribution* last = last_[index_of(id)]) {
      last->capacity += padding.size;
    } else if (padding.size != 0 && layout_.kind.padded) {
      section.holes.push_back(padding);
    }
    section.alignment = std::max(section.alignment, alignment);
    section.size = raw(padding.end() + size);
    if (section.size > kMaxSectionSize)
      fail("section ", section.name, " is larger than the limit of ", hex(kMaxSectionSize), " bytes");
    return padding.end();
  }

  Layout& layout_;
  ElfClass elf_class_;
  std::vector<Contribution*> last_;
};

// To the sections for which `is_chosen` holds.
void append_slots(const Program& program, Placement& placement, auto is_chosen) {
  Layout& layout = placement.layout;
  SlotAppender appender(layout, program.arch.elf_class);
  for (Pool& pool : layout.pools) {
    if (is_chosen(layout[pool.section])) appender.append(pool);
  }
  std::vector<Contribution*> ordered;
  for (const OpenInput* input : program.rendered()) {
    for (Contribution& contribution : placement[input->id].contributions) {
      if (!is_chosen(layout[contribution.output]) || contribution.content == Content::pooled_section) continue;
      if (contribution.priority > kDefaultPriority) {
        ordered.push_back(&contribution);
        continue;
      }
      appender.append(contribution);
      if (contribution.content == Content::filler_abbreviation) layout.filler_abbreviation = contribution.offset;
    }
  }
  std::ranges::stable_sort(ordered, {}, &Contribution::priority);
  for (Contribution* contribution : ordered) appender.append(*contribution);
}

void append_runs(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  for (auto& [id, run_list] : form_runs(program, placement)) {
    for (const Run& run : run_list) layout[id].alignment = std::max(layout[id].alignment, u64{1} << run.alignment_log2);
    layout[id].size = pack_densely(program, run_list);
    layout.set_runs(id, std::move(run_list));
  }
  settle_in_runs(program, placement, layout.ids());
}

// GNU ld, too, makes no .eh_frame for the sake of the PLT alone.
bool has_frames_and_plt(const Program& program) {
  if (std::ranges::all_of(program.rendered(), [](const OpenInput* input) { return input->live_frames.empty(); }))
    return false;
  const auto is_called = [&](SymbolId id) { return program.symbols[id].needs.has(Role::plt); };
  return !program.symbols.touched_where(program.workers, is_called).empty();
}

}  // namespace

LayoutKind layout_kind_of(const Program& program, bool padded) {
  const Options& options = program.options;
  const PltShape plt = program.arch.plt_shape(program.demands.properties, options.protections);
  const bool may_describe_plt = options.plt_frames && !options.is_relocatable() && program.arch.plt_unwinding(plt);
  return {padded, program.is_dynamic, may_describe_plt && (padded || has_frames_and_plt(program)), plt};
}

void pack_in_link_order(const Program& program, Placement& placement) {
  const auto has_slots = [](const OutputSection& section) { return section.packing == Packing::slots; };
  program.workers.side_by_side(
      {[&] { append_slots(program, placement, has_slots); }, [&] { append_runs(program, placement); }});
}

void pack_thread_locals(const Program& program, Placement& placement) {
  for (const SectionId id : {SectionId::tdata, SectionId::tbss}) {
    OutputSection& section = placement.layout[id];
    section.size = 0;
    section.alignment = 1;
    section.holes.clear();
  }
  append_slots(program, placement, std::mem_fn(&OutputSection::is_thread_local));
}

}  // namespace reweld
