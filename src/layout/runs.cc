// Dense sections and chains are made of runs: all that one input has for the section, at one priority.
#include <algorithm>
#include <optional>
#include <utility>

#include "reweld/layout/contents.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

bool is_in_run(const Layout& layout, const Contribution& contribution) {
  const Packing packing = layout[contribution.output].packing;
  return packing == Packing::dense || packing == Packing::chain;
}

// Its bytes mean the same anywhere, and no record of a site points into it.
bool is_position_free(const Program& program, const OpenInput& input, u32 section) {
  const bool holds_packed =
      std::ranges::find(input.packed_relocations, section, &SectionPlace::section) != input.packed_relocations.end();
  return !holds_packed && std::ranges::all_of(input.object->relocations(section), [&](const Relocation& relocation) {
    const Formula formula = program.arch.plain_formula(relocation.type);
    return relocation.symbol < input.symbols.size() && input.use_of(relocation.symbol) == kNoUse &&
           formula.field != Field::none && formula.term == Term::address && formula.base == Base::zero;
  });
}

// Finds the sections that a symbol points into. Some assemblers give every section symbols that the output does not
// list, and those count only if a relocation names them.
class PointedSections {
 public:
  PointedSections(const Program& program, const ObjectFile& object)
      : object_(object), is_pointed_into_(object.sections().size()), has_unlisted_symbol_(object.sections().size()) {
    for (u32 i = 0; i < object.symbols().size(); i++) {
      const bool is_unlisted = object.symbols()[i].type() == STT_SECTION || is_needless_marker(program, object, i);
      (is_unlisted ? has_unlisted_symbol_ : is_pointed_into_)[object.section_of(i)] = true;
    }
  }

  bool contains(u32 section) {
    if (!is_pointed_into_[section] && has_unlisted_symbol_[section] && !std::exchange(has_read_relocations_, true))
      read_relocations();
    return is_pointed_into_[section];
  }

 private:
  void read_relocations() {
    std::vector<u8> is_named(object_.first_global());
    for (u32 section = 1; section < object_.sections().size(); section++) {
      for (const Relocation& relocation : object_.relocations(section)) {
        if (relocation.symbol < is_named.size()) is_named[relocation.symbol] = 1;
      }
    }
    for (u32 i = 0; i < is_named.size(); i++) {
      if (is_named[i] != 0) is_pointed_into_[object_.section_of(i)] = true;
    }
  }

  const ObjectFile& object_;
  std::vector<bool> is_pointed_into_;
  std::vector<bool> has_unlisted_symbol_;
  bool has_read_relocations_ = false;
};

// A gap behind the run is covered by lengthening its last unit.
void find_last_unit(Run& run, Bytes units, u64 offset_in_run) {
  u64 at = 0;
  while (at + 4 <= units.size()) {
    run.last_unit = offset_in_run + at;
    run.long_length = load<u32>(&units[at]) == UINT32_MAX && at + 12 <= units.size();
    const u64 length = run.long_length ? load<u64>(&units[at + 4]) : load<u32>(&units[at]);
    at += (run.long_length ? 12 : 4) + std::min<u64>(length, units.size());
  }
  run.extensible = at == units.size();
}

// A unit of location lists begins with its length and eight more bytes, of which the last four count its offsets.
void inspect_location_lists(Run& run, Bytes last_unit) {
  const u64 header_size = (run.long_length ? 12 : 4) + 8;
  run.extensible = last_unit.size() > header_size;
  run.has_offset_table = run.extensible && load<u32>(&last_unit[header_size - 4]) != 0;
}

bool is_piece_of_line_table(const ObjectFile& object, const Contribution& contribution) {
  return contribution.output == SectionId::debug_line && object.section_name(contribution.index) != ".debug_line";
}

// Then its one unit goes on through the pieces that follow.
bool has_computed_length(const ObjectFile& object, u32 section) {
  return std::ranges::any_of(object.relocations(section), [](const Relocation& at) { return at.offset == 0; });
}

void inspect_chain_end(Run& run, Bytes units, u64 offset_in_run, Filler filler, ElfClass elf_class) {
  if (has_unit_lengths(filler)) find_last_unit(run, units, offset_in_run);
  if (filler == Filler::location_list && run.extensible)
    inspect_location_lists(run, units.subspan(run.last_unit - offset_in_run));
  const u64 size = list_terminator_size(filler, elf_class);
  run.extensible = run.extensible && units.size() >= size &&
                   std::ranges::all_of(units.last(size), [](u8 byte) { return byte == 0; });
}

// By section and priority.
using InputRuns = std::map<std::pair<SectionId, u32>, Run>;

InputRuns runs_of(const Program& program, const OpenInput& input, InputPlacement& placed, const Layout& layout) {
  InputRuns runs;
  std::optional<PointedSections> pointed;
  const Contribution* line_header = nullptr;
  for (Contribution& contribution : placed.contributions) {
    if (!is_in_run(layout, contribution)) continue;
    const OutputSection& output = layout[contribution.output];
    contribution.offset = {};
    // An empty section marks a place only behind others.
    if (output.packing == Packing::chain && contribution.size == 0 &&
        !runs.contains({contribution.output, contribution.priority}))
      continue;
    const Run empty{.input = input.id,
                    .priority = contribution.priority,
                    .movable = output.packing == Packing::dense && layout.kind.padded};
    Run& run = runs.try_emplace({contribution.output, contribution.priority}, empty).first->second;
    contribution.offset = align_up(run.extent.end(), contribution.alignment());
    run.extent.size = raw(contribution.offset + contribution.size);
    run.alignment_log2 = std::max(run.alignment_log2, contribution.alignment_log2);
    run.movable = run.movable && contribution.content == Content::section;
    if (run.movable) {
      if (!pointed) pointed.emplace(program, *input.object);
      run.movable = is_position_free(program, input, contribution.index) && !pointed->contains(contribution.index);
    } else if (output.packing == Packing::chain && layout.kind.padded) {
      if (is_piece_of_line_table(*input.object, contribution)) {
        run.extensible = line_header != nullptr && has_computed_length(*input.object, line_header->index);
        if (run.extensible) std::tie(run.last_unit, run.long_length) = std::pair(raw(line_header->offset), false);
        continue;
      }
      if (contribution.size == 0) continue;
      if (contribution.output == SectionId::debug_line) line_header = &contribution;
      inspect_chain_end(run, input.object->contents(contribution.index), raw(contribution.offset), output.filler,
                        program.arch.elf_class);
    }
  }
  return runs;
}

}  // namespace

NewRuns form_runs(const Program& program, Placement& placement) {
  const std::vector<const OpenInput*> inputs = program.rendered();
  std::vector<InputRuns> by_input(inputs.size());
  program.workers.for_each(inputs.size(), [&](size_t i) {
    by_input[i] = runs_of(program, *inputs[i], placement[inputs[i]->id], placement.layout);
  });
  NewRuns by_section;
  for (const InputRuns& runs : by_input) {
    for (const auto& [key, run] : runs) by_section[key.first].push_back(run);
  }
  return by_section;
}

u64 pack_densely(const Program& program, RunList& runs) {
  std::ranges::sort(runs, {}, [&](const Run& run) { return std::pair(run.priority, program.inputs[run.input].order); });
  SectionOffset end{};
  for (Run& run : runs) {
    run.extent.offset = align_up(end, u64{1} << run.alignment_log2);
    end = run.extent.end();
  }
  return raw(end);
}

void settle_in_runs(const Program& program, Placement& placement, std::span<const SectionId> sections) {
  std::vector<std::map<std::pair<SectionId, u32>, u64>> offsets(program.inputs.size());
  for (const SectionId id : sections) {
    for (const Run& run : placement.layout.runs(id)) {
      if (program.find_open(run.input) != nullptr)
        offsets[index_of(run.input)][{id, run.priority}] = raw(run.extent.offset);
    }
  }
  const std::vector<const OpenInput*> inputs = program.rendered();
  program.workers.for_each(inputs.size(), [&](size_t i) {
    for (Contribution& contribution : placement[inputs[i]->id].contributions) {
      if (!is_in_run(placement.layout, contribution)) continue;
      contribution.offset += offsets[index_of(inputs[i]->id)][{contribution.output, contribution.priority}];
      contribution.capacity = contribution.size;
    }
  });
}

}  // namespace reweld
