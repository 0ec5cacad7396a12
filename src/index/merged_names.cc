// --debug-names: one table instead of one for each object, so that lldb looks for a name once. lldb reads the units
// that no table lists for itself, so an object without a table, or with a damaged one, is simply left out.
//
// The table's arrays have no gaps and its entries point at each other, so a patch that changes a part makes it anew,
// from the records of the closed inputs.
#include <algorithm>
#include <deque>

#include "indexes.h"
#include "name_table.h"
#include "reweld/base/serialization.h"

namespace reweld {
namespace {

struct OpenNames {
  InputNames part;
  // What the part's offsets are made from.
  std::vector<SectionPlace> compile_units;
  std::vector<SectionPlace> type_units;
  std::vector<SectionPlace> texts;
  std::string damage;
};

// Another input may own the group of a type unit, and then lists it itself.
void drop_discarded_type_units(NameIndex& index, const OpenInput& input) {
  std::vector<u32> unit_numbers;
  std::vector<SectionPlace> kept_units;
  for (const SectionPlace unit : index.type_units) {
    unit_numbers.push_back(input.is_live(unit.section) ? kept_units.size() : NameIndex::kNone);
    if (input.is_live(unit.section)) kept_units.push_back(unit);
  }
  index.type_units = std::move(kept_units);
  std::vector<u32> entry_numbers;
  std::vector<NameIndex::Entry> kept;
  for (NameIndex::Entry entry : index.entries) {
    entry_numbers.push_back(kept.size());
    if (entry.type_unit != NameIndex::kNone) {
      entry.type_unit = unit_numbers[entry.type_unit];
      if (entry.type_unit == NameIndex::kNone) continue;
    }
    kept.push_back(entry);
  }
  for (NameIndex::Entry& entry : kept) {
    if (entry.parent < NameIndex::kUnlistedParent) entry.parent = entry_numbers[entry.parent];
  }
  index.entries = std::move(kept);
}

OpenNames read_names_of(const OpenInput& input) try {
  NameIndex index = read_name_index(*input.object);
  const auto is_kept = [&](SectionPlace place) { return input.is_live(place.section); };
  if (!std::ranges::all_of(index.compile_units, is_kept) ||
      !std::ranges::all_of(index.names, is_kept, &NameIndex::Name::place))
    return {};
  drop_discarded_type_units(index, input);
  OpenNames open{.part = {.compile_units = std::vector<u32>(index.compile_units.size()),
                          .type_units = std::vector<u32>(index.type_units.size()),
                          .split_type_units = std::move(index.split_type_units),
                          .entries = std::move(index.entries)},
                 .compile_units = std::move(index.compile_units),
                 .type_units = std::move(index.type_units)};
  for (const NameIndex::Name& name : index.names) {
    open.part.names.push_back({hash_text(name.text).low, name.hash, 0});
    open.texts.push_back(name.place);
  }
  return open;
} catch (const Error& error) {
  return {.damage = cause_of(error, *input.object)};
}

void locate_names(const Placement& placement, const OpenInput& input, OpenNames& open) {
  const auto offset_of = [&](SectionPlace place) -> u32 {
    const u64 offset = output_offset_of(placement, input, place);
    if (offset > UINT32_MAX)
      fail(".debug_names cannot refer to debug information beyond 4 GiB; link without --debug-names");
    return offset;
  };
  std::ranges::transform(open.compile_units, open.part.compile_units.begin(), offset_of);
  std::ranges::transform(open.type_units, open.part.type_units.begin(), offset_of);
  for (size_t i = 0; i < open.texts.size(); i++) open.part.names[i].text = offset_of(open.texts[i]);
}

class MergedNames final : public DebugIndex {
 public:
  explicit MergedNames(const Program& program) : program_(program), open_(program.inputs.size()) {}

  Warnings read_inputs() override {
    read_new_objects(program_, open_, read_names_of);
    Warnings warnings;
    for (const OpenInput* input : program_.rendered()) {
      const std::optional<OpenNames>& open = open_[index_of(input->id)];
      if (open && !open->damage.empty())
        warnings.push_back({input->id, concat(open->damage, ", so .debug_names leaves it out")});
    }
    return warnings;
  }

  u64 plan(const Placement& placement) override {
    if (program_.previous != nullptr && !has_changed()) return placement.layout[SectionId::debug_names].size;
    closed_.clear();
    std::vector<const InputNames*> parts;
    for (const InputId id : program_.inputs.in_order()) {
      if (has_units(open_[index_of(id)])) {
        parts.push_back(&open_[index_of(id)]->part);
      } else if (program_.is_closed(id) && !record(id).empty()) {
        RecordReader(record(id))(closed_.emplace_back());
        parts.push_back(&closed_.back());
      }
    }
    return table_.emplace(std::move(parts)).size();
  }

  void write(const Output& output, std::vector<Rendering::Record>& records) override {
    for (const OpenInput* input : program_.rendered()) {
      std::optional<OpenNames>& open = open_[index_of(input->id)];
      if (open) locate_names(output.placement, *input, *open);
      if (!program_.keeps_state) continue;
      RecordWriter writer;
      if (has_units(open)) writer(open->part);
      records.push_back(record_of(key_of(Table::debug_names, program_, input->id), writer.bytes()));
    }
    if (table_) table_->write(output.all_of(SectionId::debug_names));
  }

 private:
  static bool has_units(const std::optional<OpenNames>& open) { return open && !open->compile_units.empty(); }
  [[nodiscard]] Bytes record(InputId id) const { return stored_record<u8>(program_, Table::debug_names, id); }

  [[nodiscard]] bool has_changed() const {
    return std::ranges::any_of(open_, has_units) ||
           std::ranges::any_of(replaced_inputs(program_), [&](InputId id) { return !record(id).empty(); });
  }

  const Program& program_;
  std::vector<std::optional<OpenNames>> open_;  // By id.
  std::deque<InputNames> closed_;
  std::optional<NameTable> table_;  // Absent if the old one stays.
};

}  // namespace

std::unique_ptr<DebugIndex> make_merged_names(const Program& program) { return std::make_unique<MergedNames>(program); }

}  // namespace reweld
