// .sframe: one table for the live functions of all inputs and for the PLT, sorted by address. It has the newest format
// that an input has, and no gaps, because some readers expect the rows right behind the index.
//
// A patch needs no record of a closed input's functions, since the old table has them. It drops the entries that lie
// in the old slots of the inputs that it replaces, and merges in the new ones.

#include <algorithm>
#include <numeric>
#include <set>

#include "reweld/elf/sframe.h"
#include "sections.h"

namespace reweld {
namespace {

i64 from_sframe(const Layout& layout, Address address) {
  return static_cast<i64>(address - layout[SectionId::stack_frames].address);
}

std::vector<SframeEntry> plt_sframe_entries(const Program& program, const Layout& layout) {
  std::vector<SframeEntry> entries;
  const u64 count = layout.plt_symbols.size();
  const PltShape& shape = layout.kind.plt;
  const std::optional<PltUnwinding> rows = program.arch.plt_unwinding(shape);
  if (!rows || count == 0 || !program.options.plt_frames) return entries;
  auto add = [&](SframeFunction function, Address start, u64 size) {
    function.size = size;
    if (size != 0) entries.push_back({from_sframe(layout, start), function});
  };
  add(rows->header, layout[SectionId::plt].address, shape.header_size);
  add(rows->entries, layout[SectionId::plt].address + shape.header_size, count * shape.entry_size);
  add(rows->call_entries, layout[SectionId::plt_calls].address, count * shape.call_entry_size);
  return entries;
}

SframeTotals sframe_totals(const Program& program, const Layout& layout) {
  SframeTotals totals;
  for (const Input& input : program.inputs.rows()) {
    if (input.loaded && input.demands.sframe.functions != 0) totals.add(input.demands.sframe);
  }
  if (totals.functions == 0) return totals;
  for (const SframeEntry& entry : plt_sframe_entries(program, layout)) totals.add(entry.function);
  return totals;
}

std::vector<SframeEntry> new_sframe_entries(const Output& output) {
  std::vector<SframeEntry> entries = plt_sframe_entries(output.program, output.layout);
  for (const OpenInput* input : output.program.rendered()) {
    for (const auto& [start, function] : input->sframe.functions) {
      const Address address = output.placement.locate(*input, start.section, start.offset).address;
      entries.push_back({from_sframe(output.layout, address), function});
    }
  }
  std::ranges::stable_sort(entries, {}, &SframeEntry::start);
  return entries;
}

// That of the first entry at or behind `start`.
u32 position_in(const SframeReader& table, i64 start) {
  u32 low = 0;
  for (u32 high = table.size(); low != high;) {
    const u32 middle = std::midpoint(low, high);
    table.start_of(middle) < start ? low = middle + 1 : high = middle;
  }
  return low;
}

// At one place of the old table, some entries go or some come.
struct SframeEdit {
  u32 first;
  u32 end;
  std::span<const SframeEntry> added;
};

std::vector<SframeEdit> removals_from(const SframeReader& old, const Output& output) {
  std::vector<SframeEdit> edits;
  if (old.size() == 0) return edits;
  auto remove = [&](SectionId section, SectionExtent extent) {
    const i64 start = from_sframe(output.layout, output.old_layout[section].address + extent.offset);
    const SframeEdit edit{position_in(old, start), position_in(old, start + static_cast<i64>(extent.size))};
    if (edit.first != edit.end) edits.push_back(edit);
  };
  for (const SectionId id : {SectionId::plt, SectionId::plt_calls}) remove(id, {{}, output.old_layout[id].size});
  const std::vector<InputId> replaced = replaced_inputs(output.program);
  std::set<SectionId> with_runs;
  for (const InputId id : replaced) {
    for (const Slot& slot : stored_record<Slot>(output.program, Table::slots, id)) {
      if ((slot.permissions & SHF_EXECINSTR) == 0) continue;
      if (output.old_layout[slot.output].packing == Packing::slots) {
        remove(slot.output, {slot.offset, slot.size});
      } else {
        with_runs.insert(slot.output);
      }
    }
  }
  for (const SectionId id : with_runs) {
    for (const Run& run : output.old_layout.runs(id)) {
      if (std::ranges::binary_search(replaced, run.input)) remove(id, run.extent);
    }
  }
  return edits;
}

void add_insertions(const SframeReader& old, std::span<const SframeEntry> entries, std::vector<SframeEdit>& edits) {
  while (!entries.empty()) {
    const u32 position = position_in(old, entries.front().start);
    const i64 limit = position == old.size() ? INT64_MAX : old.start_of(position);
    const size_t count = std::ranges::upper_bound(entries, limit, {}, &SframeEntry::start) - entries.begin();
    edits.push_back({position, position, entries.first(count)});
    entries = entries.subspan(count);
  }
}

// For -r. It is not sorted, and relocations give the functions' addresses.
std::vector<u8> sframe_for_object(const Program& program, const SframeTotals& totals) {
  std::vector<u8> bytes(totals.section_size());
  SframeWriter writer(totals, program.arch.sframe_abi, false,
                      [&](u64 offset, u64 /*size*/) { return bytes.data() + offset; });
  for (const OpenInput* input : program.rendered()) {
    for (const ObjectSframe::Function& one : input->sframe.functions)
      writer.append(std::array{SframeEntry{0, one.function}});
  }
  return bytes;
}

void size_sframe(const Program& program, Placement& placement) {
  const SframeTotals totals = sframe_totals(program, placement.layout);
  OutputSection& section = placement.layout[SectionId::stack_frames];
  section.type = totals.section_type();
  section.size = totals.section_size();
  if (program.options.is_relocatable() && section.size != 0)
    placement.tables[SectionId::stack_frames] = sframe_for_object(program, totals);
}

void write_sframe(const Output& output) {
  const SframeTotals totals = sframe_totals(output.program, output.layout);
  if (totals.functions == 0) return;
  const OutputSection& before = output.old_section(SectionId::stack_frames);
  const SframeReader old = before.size == 0 ? SframeReader()
                                            : SframeReader(output.program.options.output,
                                                           output.old_image.subspan(raw(before.offset), before.size));
  const std::vector<SframeEntry> entries = new_sframe_entries(output);
  std::vector<SframeEdit> edits = removals_from(old, output);
  add_insertions(old, entries, edits);
  std::ranges::stable_sort(edits, {}, &SframeEdit::first);

  SframeWriter writer(totals, output.program.arch.sframe_abi, true, [&](u64 offset, u64 size) {
    return output.region(SectionId::stack_frames, {SectionOffset{offset}, size}).data();
  });
  u32 done = 0;
  for (const SframeEdit& edit : edits) {
    writer.keep(old, done, std::max(done, edit.first));
    writer.append(edit.added);
    done = std::max(done, edit.end);
  }
  writer.keep(old, done, old.size());
  if (!writer.is_complete()) give_up(".sframe differs from its record");
}

}  // namespace

const SyntheticSection kStackFrames{
    .id = SectionId::stack_frames,
    .header = {".sframe", SHT_PROGBITS, SHF_ALLOC, {8}},
    .is_in_objects = true,
    .is_needed = never_when_empty,
    .build = size_sframe,
    .write = write_sframe,
};

}  // namespace reweld
