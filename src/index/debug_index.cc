#include <algorithm>

#include "indexes.h"

namespace reweld {

DebugIndexes::DebugIndexes(const Program& program, const std::function<LastLink()>& last_link, TimeTrace& trace)
    : program_(program), trace_(trace) {
  if (program.options.is_relocatable()) return;
  if (program.options.gdb_index) indexes_.emplace_back(SectionId::gdb_index, make_gdb_index(program, last_link()));
  if (program.options.debug_names) indexes_.emplace_back(SectionId::debug_names, make_merged_names(program));
}

void DebugIndexes::read_inputs(Warnings& warnings) const {
  for (const auto& [id, index] : indexes_) {
    const auto span = trace_.span("read debug names");
    for (Warning& warning : index->read_inputs()) {
      std::erase_if(warnings,
                    [&](const Warning& old) { return old.input == warning.input && old.text == warning.text; });
      warnings.push_back(std::move(warning));
    }
    std::ranges::stable_sort(warnings, {},
                             [&](const Warning& warning) { return program_.inputs[warning.input].order; });
  }
}

void DebugIndexes::plan(Placement& placement,
                        const std::function<void(OutputSection&, const SectionHeader&)>& admit) const {
  for (const auto& [id, index] : indexes_) {
    const auto span = trace_.span("plan debug index");
    const u64 size = index->plan(placement);
    OutputSection& section = placement.layout[id];
    if (size > UINT32_MAX) fail(section.name, " would exceed its limit of 4 GiB; link without it");
    if (size != 0 && !section.present) admit(section, {.type = SHT_PROGBITS});
    section.size = size;
  }
}

void DebugIndexes::write(const Output& output, Rendering& rendering) const {
  for (const auto& [id, index] : indexes_) {
    const auto span = trace_.span("render debug index");
    index->write(output, rendering.index_records);
  }
}

u64 output_offset_of(const Placement& placement, const OpenInput& input, SectionPlace place) {
  const Location location = placement.locate(input, place.section, place.offset);
  return location.address - placement.layout[location.section].address;
}

std::string cause_of(const Error& error, const ObjectFile& object) {
  const std::string prefix = concat(object.name(), ": ");
  const std::string_view text = error.what();
  return std::string(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
}

Key key_of(Table table, const Program& program, InputId id) {
  return {table, static_cast<u32>(id), program.inputs[id].content};
}

Rendering::Record record_of(Key key, Bytes bytes) { return {key, {bytes.begin(), bytes.end()}}; }

}  // namespace reweld
