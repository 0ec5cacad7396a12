// --gdb-index: which units the index lists, under which numbers, and whether it is built, edited or checked.
//
// A whole index has its units in the order of their offsets. But a patch moves a unit that has grown to the end of
// .debug_info, and a new number for it would change the entries of all its names and of all later units. So the unit
// keeps its number. gdb relies on the order only to follow a reference from one unit into another, and a program with
// such references pays for new numbers.
#include <algorithm>
#include <map>

#include "gdb_audit.h"
#include "gdb_editor.h"
#include "indexes.h"
#include "reweld/base/serialization.h"

namespace reweld {
namespace {

constexpr std::string_view kNotWritten = ", so no .gdb_index is written";

struct GdbRecord {
  std::vector<IndexedUnit> units;
  std::vector<InputId> obstacles;  // The inputs for whose sake there is no index. The linker stands for all together.
  GdbTableFacts table;
  static void fields(auto& self, auto& visit) {
    visit(self.units, self.obstacles, self.table.used_slots, self.table.waste, self.table.has_room);
  }
};

class UnitNumbers {
 public:
  UnitNumbers(const Program& program, std::span<const IndexedUnit> units) : by_input_(program.inputs.size()) {
    for (u32 number = 0; number < units.size(); number++) {
      std::vector<u32>& numbers = by_input_[index_of(units[number].input)];
      numbers.resize(std::max<size_t>(numbers.size(), units[number].ordinal + 1), kNoUnit);
      numbers[units[number].ordinal] = number;
    }
  }

  [[nodiscard]] u32 of(InputId id, u32 ordinal) const {
    return ordinal < by_input_[index_of(id)].size() ? by_input_[index_of(id)][ordinal] : kNoUnit;
  }
  [[nodiscard]] u32 of(InputId id, const Listing& listing) const { return of(id, listing.entry & kUnitMask); }

  [[nodiscard]] Renumbering of(std::span<const IndexedUnit> units) const {
    Renumbering numbers;
    for (const IndexedUnit& unit : units) numbers.push_back(of(unit.input, unit.ordinal));
    return numbers;
  }

 private:
  std::vector<std::vector<u32>> by_input_;
};

class GdbIndex final : public DebugIndex {
 public:
  GdbIndex(const Program& program, const LastLink& last) : program_(program), last_(last), inputs_(program) {
    if (last.store != nullptr) RecordReader(last.store->get({Table::gdb_index}))(before_);
  }

  Warnings read_inputs() override {
    inputs_.read_new();
    list_units();
    Warnings warnings;
    for (const OpenInput* input : program_.rendered()) {
      const std::string& obstacle = inputs_[input->id].obstacle;
      if (!obstacle.empty()) warnings.push_back({input->id, concat(obstacle, kNotWritten)});
    }
    if (mixes_type_units())
      warnings.push_back({InputId::linker, concat("gdb cannot index type units of both DWARF 4 and 5", kNotWritten)});
    now_.obstacles.clear();
    std::ranges::copy_if(before_.obstacles, std::back_inserter(now_.obstacles),
                         [&](InputId id) { return id != InputId::linker && program_.is_closed(id); });
    for (const Warning& warning : warnings) now_.obstacles.push_back(warning.input);
    std::ranges::sort(now_.obstacles);
    return warnings;
  }

  u64 plan(const Placement& placement) override {
    const OutputSection& section = placement.layout[SectionId::gdb_index];
    if (is_patch() && before_.obstacles.empty() != now_.obstacles.empty())
      give_up(".gdb_index ", now_.obstacles.empty() ? "can be written again" : "can no longer be written");
    now_.table = before_.table;
    builder_.reset();
    editor_.reset();
    locate_open_units(placement);
    if (!now_.obstacles.empty() || (now_.units.empty() && !section.present)) return 0;
    if (std::ranges::any_of(now_.units, &IndexedUnit::refers_to_others)) sort_units();
    if (section.present) old_bytes_ = last_.image.subspan(raw(section.offset), section.size);
    if (section.present && (!is_patch() || !has_changed())) return section.size;
    if (section.present) old_.emplace(old_bytes_);
    if (const std::optional<u64> size = before_.table.has_room ? plan_edit() : std::nullopt) return *size;
    return plan_whole(placement.layout.kind.padded);
  }

  void write(const Output& output, std::vector<Rendering::Record>& records) override {
    // A script settles offsets only now.
    locate_open_units(output.placement);
    if (is_patch()) follow_shifted_type_units(output);
    if (builder_) {
      write_whole(output);
    } else if (editor_) {
      editor_->write(output, now_.units, replaced_units(), open_ranges(output.placement));
    } else if (!is_patch() && !old_bytes_.empty()) {
      audit(output);
    }
    if (program_.keeps_state) save(records);
  }

 private:
  [[nodiscard]] bool is_patch() const { return program_.previous != nullptr; }

  [[nodiscard]] bool has_changed() const {
    const auto stays = [&](const IndexedUnit& unit) { return program_.is_closed(unit.input); };
    return !std::ranges::all_of(before_.units, stays) || !std::ranges::all_of(now_.units, stays);
  }

  [[nodiscard]] bool mixes_type_units() const {
    const auto types_in_own_section = std::ranges::count(now_.units, true, &IndexedUnit::is_in_type_section);
    return types_in_own_section != 0 &&
           types_in_own_section != std::ranges::count(now_.units, true, &IndexedUnit::is_type);
  }

  // As far as possible each unit keeps its place in the list.
  void list_units() {
    std::vector<IndexedUnit>& units = now_.units;
    units.clear();
    std::ranges::copy_if(before_.units, std::back_inserter(units), [&](const IndexedUnit& unit) {
      return program_.is_closed(unit.input) || unit.ordinal < inputs_[unit.input].contents.units.size();
    });
    const UnitNumbers kept(program_, units);
    for (const OpenInput* input : program_.rendered()) {
      const DebugContents& contents = inputs_[input->id].contents;
      std::vector<u32> range_counts(contents.units.size());
      for (const CodeRange& range : contents.ranges) range_counts[range.unit]++;
      for (u32 ordinal = 0; ordinal < contents.units.size(); ordinal++) {
        const DebugUnit& unit = contents.units[ordinal];
        const u32 number = kept.of(input->id, ordinal);
        (number == kNoUnit ? units.emplace_back() : units[number]) = {.input = input->id,
                                                                      .ordinal = ordinal,
                                                                      .size = unit.size,
                                                                      .signature = unit.signature,
                                                                      .type_offset = unit.type_offset,
                                                                      .range_count = range_counts[ordinal],
                                                                      .is_type = unit.is_type,
                                                                      .is_in_type_section = unit.is_in_type_section,
                                                                      .refers_to_others = unit.refers_to_others,
                                                                      .lacks_split_file = unit.lacks_split_file};
      }
    }
    if (units.size() > kUnitMask) fail(".gdb_index would exceed its limit of ", kUnitMask, " units; link without it");
    std::ranges::stable_sort(units, {}, &IndexedUnit::is_type);
  }

  void locate_open_units(const Placement& placement) {
    for (IndexedUnit& unit : now_.units) {
      if (const OpenInput* input = program_.find_open(unit.input))
        unit.offset = output_offset_of(placement, *input, inputs_[unit.input].contents.units[unit.ordinal].start);
    }
  }

  // .debug_types is dense, so closed inputs move in it, though never past each other.
  void follow_shifted_type_units(const Output& output) {
    const SectionId id = output.layout.find(".debug_types");
    if (id == SectionId::none || !output.layout.has_new_runs(id)) return;
    std::map<InputId, u64> shifts;
    for (const Run& run : output.layout.runs(id)) shifts[run.input] = raw(run.extent.offset);
    for (const Run& run : output.old_layout.runs(id)) shifts[run.input] -= raw(run.extent.offset);
    for (IndexedUnit& unit : now_.units) {
      if (unit.is_in_type_section && program_.is_closed(unit.input)) unit.offset += shifts[unit.input];
    }
  }

  // Only compile units refer to others, and are referred to, by offset.
  void sort_units() {
    const auto types = std::ranges::find(now_.units, true, &IndexedUnit::is_type);
    std::ranges::stable_sort(now_.units.begin(), types, {}, &IndexedUnit::offset);
  }

  [[nodiscard]] std::vector<bool> replaced_units() const {
    std::vector<bool> replaced;
    for (const IndexedUnit& unit : before_.units) replaced.push_back(!program_.is_closed(unit.input));
    return replaced;
  }

  std::optional<u64> plan_edit() {
    const UnitNumbers old_numbers(program_, before_.units);
    const UnitNumbers numbers(program_, now_.units);
    GdbIndexEditor editor(*old_, before_.table, numbers.of(before_.units));
    for (u32 index = 0; index < program_.inputs.size(); index++) {
      const InputId id{index};
      if (program_.is_closed(id)) continue;
      const std::span<const Listing> old = stored_record<Listing>(program_, Table::gdb_listings, id);
      const std::vector<NamedListing>& now = inputs_[id].listings;
      auto next = now.begin();
      const auto add_next = [&] {
        editor.add(*next, numbers.of(id, *next));
        ++next;
      };
      for (const Listing& listing : old) {
        while (next != now.end() && *next < listing) add_next();
        if (next != now.end() && *next == listing) {
          ++next;
        } else {
          editor.remove(listing, old_numbers.of(id, listing));
        }
      }
      while (next != now.end()) add_next();
    }
    const std::optional<u64> size = editor.plan(now_.units);
    if (size) now_.table = editor_.emplace(std::move(editor)).facts();
    return size;
  }

  // The old units' numbers, for those whose names and ranges are taken from the old index.
  [[nodiscard]] Renumbering numbers_of_closed_units() const {
    Renumbering numbers = UnitNumbers(program_, now_.units).of(before_.units);
    for (size_t i = 0; i < numbers.size(); i++) {
      if (!program_.is_closed(before_.units[i].input)) numbers[i] = kNoUnit;
    }
    return numbers;
  }

  template <class Visit>
  void for_each_open_listing(Visit visit) const {
    const UnitNumbers numbers(program_, now_.units);
    for (const OpenInput* input : program_.rendered()) {
      for (const NamedListing& listing : inputs_[input->id].listings) visit(listing, numbers.of(input->id, listing));
    }
  }

  u64 plan_whole(bool padded) {
    GdbIndexBuilder& builder = builder_.emplace();
    inputs_.forget_numbers();
    if (old_) builder.keep(*old_, numbers_of_closed_units());
    for_each_open_listing([&](const NamedListing& listing, u32 unit) { builder.add(listing, unit); });
    const u64 size = builder.lay_out(now_.units, padded);
    now_.table = builder.facts();
    return size;
  }

  [[nodiscard]] std::vector<GdbRange> open_ranges(const Placement& placement) const {
    const UnitNumbers numbers(program_, now_.units);
    std::vector<GdbRange> ranges;
    for (const OpenInput* input : program_.rendered()) {
      for (const auto& [unit, start, size] : inputs_[input->id].contents.ranges) {
        const u64 address = raw(placement.locate(*input, start.section, start.offset).address);
        ranges.push_back({address, address + size, numbers.of(input->id, unit)});
      }
    }
    return ranges;
  }

  void write_whole(const Output& output) {
    const std::vector<IndexedUnit> as_planned = now_.units;
    sort_units();
    std::vector<GdbRange> ranges = open_ranges(output.placement);
    const Renumbering closed = numbers_of_closed_units();
    for (const GdbRange range : old_ ? old_->ranges() : std::span<const GdbRange>()) {
      require_sound_index(range.unit < closed.size());
      if (closed[range.unit] != kNoUnit) ranges.push_back({range.start, range.end, closed[range.unit]});
    }
    const GdbHeader header = header_for(now_.units, 0, 0);
    require_sound_index(header.slots - header.ranges == ranges.size() * sizeof(GdbRange));
    builder_->write(output.all_of(SectionId::gdb_index), now_.units, ranges,
                    UnitNumbers(program_, now_.units).of(as_planned));
  }

  void audit(const Output& output) const {
    for (size_t i = 0; i < std::min(before_.units.size(), now_.units.size()); i++) {
      if (before_.units[i].lacks_split_file != now_.units[i].lacks_split_file)
        fail("the .dwo file of ", program_.inputs.name_of(now_.units[i].input), " has come or gone since the link");
    }
    std::vector<NamedListing> listings;
    for_each_open_listing([&](NamedListing listing, u32 unit) {
      listing.entry = with_unit(listing.entry, unit);
      listings.push_back(listing);
    });
    audit_gdb_index(old_bytes_, now_.table, now_.units, open_ranges(output.placement), std::move(listings),
                    output.all_of(SectionId::gdb_index));
  }

  void save(std::vector<Rendering::Record>& records) const {
    RecordWriter writer;
    writer(now_);
    records.push_back(record_of({Table::gdb_index}, writer.bytes()));
    for (const OpenInput* input : program_.rendered()) {
      const std::vector<Listing> listings(inputs_[input->id].listings.begin(), inputs_[input->id].listings.end());
      records.push_back(record_of(key_of(Table::gdb_listings, program_, input->id), bytes_of_all(listings)));
    }
  }

  const Program& program_;
  const LastLink last_;
  GdbInputs inputs_;
  GdbRecord before_;
  GdbRecord now_;
  Bytes old_bytes_;
  std::optional<GdbIndexView> old_;
  // At most one of these. With neither, the old index stays or there is none.
  std::optional<GdbIndexBuilder> builder_;
  std::optional<GdbIndexEditor> editor_;
};

}  // namespace

std::unique_ptr<DebugIndex> make_gdb_index(const Program& program, const LastLink& last) {
  return std::make_unique<GdbIndex>(program, last);
}

}  // namespace reweld
