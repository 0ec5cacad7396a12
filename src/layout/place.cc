// A fresh layout: everything in link order.
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

void list_all_contributions(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  std::vector<const OpenInput*> inputs = program.rendered();
  auto list = [&](const OpenInput& input) { placement[input.id] = list_contributions(program, input, layout, true); };
  program.workers.for_each(inputs.size(), [&](size_t i) { list(*inputs[i]); });
  for (const OpenInput* input : inputs) {
    assign_outputs(*input, placement[input->id], layout, [](OutputSection& section, const SectionHeader& header) {
      section.present = true;
      widen_to_hold(section, header);
    });
  }
  // What the linker adds depends on which sections there are.
  list(*program.find_open(InputId::linker));
  layout.uses_pools.assign(program.inputs.size(), 1);
}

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
  u64 take(SectionId id, u64 size, u64 alignment) {
    OutputSection& section = layout_[id];
    const Extent padding{section.size, align_up(section.size, alignment) - section.size};
    if (Contribution* last = last_[index_of(id)]) {
      last->capacity += padding.size;
    } else if (padding.size != 0 && layout_.kind.padded) {
      section.holes.push_back(padding);
    }
    section.alignment = std::max(section.alignment, alignment);
    section.size = padding.end() + size;
    if (section.size > kMaxSectionSize)
      fail("section ", section.name, " is larger than the limit of ", hex(kMaxSectionSize), " bytes");
    return padding.end();
  }

  Layout& layout_;
  ElfClass elf_class_;
  std::vector<Contribution*> last_;
};

void append_slots(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  SlotAppender appender(layout, program.arch.elf_class);
  for (Pool& pool : layout.pools) appender.append(pool);
  for (const OpenInput* input : program.rendered()) {
    for (Contribution& contribution : placement[input->id].contributions) {
      if (layout[contribution.output].packing != Packing::slots || contribution.content == Content::pooled_section)
        continue;
      appender.append(contribution);
      if (contribution.content == Content::filler_abbreviation) layout.filler_abbreviation = contribution.offset;
    }
  }
}

void append_runs(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  const std::vector<const OpenInput*> inputs = program.rendered();
  std::vector<Runs> runs(inputs.size());
  program.workers.for_each(
      inputs.size(), [&](size_t i) { runs[i] = form_runs(program, *inputs[i], placement[inputs[i]->id], layout); });
  std::map<SectionId, RunList> run_lists;
  for (const Runs& of_input : runs) {
    for (const auto& [id, run] : of_input) {
      run_lists[id].push_back(run);
      layout[id].alignment = std::max(layout[id].alignment, u64{1} << run.alignment_log2);
    }
  }
  for (auto& [id, run_list] : run_lists) {
    layout[id].size = pack_densely(program, run_list);
    layout.set_runs(id, std::move(run_list));
  }
  settle_in_runs(program, placement, layout.ids());
}

}  // namespace

void advance_digest(const Program& program, Layout& layout) {
  std::vector<Hash> parts{program.options.fingerprint, program.options.exports_fingerprint};
  for (const InputId id : program.inputs.in_order()) {
    if (program.inputs[id].loaded) parts.push_back(program.inputs[id].content);
  }
  layout.inputs_digest = hash_bytes(bytes_of_all(parts));
  layout.digest = with_chance(program.options.build_id, combine(layout.digest, layout.inputs_digest));
}

Placement place(const Program& program, bool padded, TimeTrace& trace) {
  const bool by_script = program.options.chooses_addresses();
  Placement placement;
  Layout& layout = placement.layout;
  layout.kind = layout_kind_of(program, padded);
  layout.sections = known_sections(program, layout.kind);
  placement.inputs.resize(program.inputs.size());
  {
    const auto span = trace.span("list contributions");
    list_all_contributions(program, placement);
  }
  // Only strings of one output section merge, and a script has yet to choose those.
  if (!by_script) {
    const auto span = trace.span("merge strings");
    fill_pools(program, placement, {});
  }
  const auto span = trace.span("assign addresses");
  append_slots(program, placement);
  append_runs(program, placement);
  update_symbol_entries(program, placement);
  build_dynamic_tables(program, placement);
  u64 frame_count = 0;
  for (const OpenInput* input : program.rendered()) frame_count += count_frames(*input);
  size_tables(program, placement, frame_count);
  choose_present_sections(program, layout);
  if (by_script) {
    lay_out_by_script(program, placement);
  } else {
    assign_addresses(program, layout);
    locate_symbols(program, placement);
  }
  layout.first_file_size = layout.file_size;
  advance_digest(program, layout);
  return placement;
}

}  // namespace reweld
