// .debug_names, the index of DWARF 5. After its header a table has the lists of its units, hash buckets, three arrays
// with each name's hash, text and first entry, the abbreviations of those entries, and the entries.
#include <algorithm>

#include "dwarf_units.h"
#include "reweld/elf/name_index.h"

namespace reweld {
namespace {

constexpr size_t kMaxIndexFields = 16;

class NameTableReader {
 public:
  NameTableReader(DwarfUnits& units, DwarfReader reader, NameIndex& index)
      : units_(units), object_(units.object), reader_(reader), index_(index) {}

  void read() {
    if (reader_.version() != 5) object_.reject("has .debug_names of version ", reader_.version());
    reader_.skip(2);
    std::array<u64, 7> header{};
    for (u64& field : header) field = reader_.fixed(4);
    const auto [compile_units, type_units, split_type_units, buckets, names, abbreviations_size, vendor_size] = header;
    if (buckets == 0 && names != 0) object_.reject("its .debug_names has no hash table");
    reader_.skip(align_up(vendor_size, 4));
    for (u64 i = 0; i < compile_units; i++) index_.compile_units.push_back(unit_place());
    for (u64 i = 0; i < type_units; i++) index_.type_units.push_back(unit_place());
    for (u64 i = 0; i < split_type_units; i++) index_.split_type_units.push_back(reader_.fixed(8));
    reader_.skip(4 * buckets);
    DwarfReader hashes = reader_.take(4 * names);
    DwarfReader texts = reader_.take(reader_.offset_size() * names);
    DwarfReader firsts = reader_.take(reader_.offset_size() * names);
    read_entry_formats(reader_.take(abbreviations_size));
    for (u64 i = 0; i < names; i++) {
      const SectionPlace place = texts.offset_place();
      if (place.section == 0) object_.reject("a name in its .debug_names has no relocation");
      const std::string_view text = reader_.at(units_.section(place.section, ""), place.offset).whole_text();
      units_.charge(text.size());
      read_entries(reader_.at(reader_.position() + firsts.offset()));
      index_.names.push_back({text, place, static_cast<u32>(hashes.fixed(4))});
    }
    link_parents();
  }

 private:
  struct EntryFormat {
    u64 tag;
    std::vector<std::pair<u64, Form>> fields;
  };

  SectionPlace unit_place() {
    const SectionPlace place = reader_.offset_place();
    if (units_.all()[units_.number_of_unit_holding(place)].facts.start != place)
      object_.reject("its .debug_names lists a unit that it does not have");
    return place;
  }

  void read_entry_formats(DwarfReader table) {
    while (const u64 code = table.unsigned_leb()) {
      EntryFormat& format = formats_[code] = {table.unsigned_leb()};
      if (format.tag > UINT16_MAX) object_.reject("its .debug_names has the tag ", hex(format.tag));
      while (true) {
        const u64 field = table.unsigned_leb();
        const Form form{table.unsigned_leb()};
        if (form == Form{}) break;
        if (format.fields.size() == kMaxIndexFields || form == Form::implicit_const)
          object_.reject("its .debug_names has an abbreviation that is not supported");
        format.fields.emplace_back(field, form);
      }
    }
  }

  // Lists of entries do not overlap, which bounds their number.
  void read_entries(DwarfReader list) {
    while (true) {
      const u64 position = list.position() - reader_.position();
      const u64 code = list.unsigned_leb();
      if (code == 0) return;
      const auto format = formats_.find(code);
      if (format == formats_.end() || !numbers_.emplace(position, index_.entries.size()).second)
        object_.reject("its .debug_names has a damaged list of entries");
      index_.entries.push_back(read_entry(list, format->second));
    }
  }

  u32 unit_number(u64 number, size_t first, size_t end) const {
    if (number >= end - first) object_.reject("an entry of its .debug_names has no unit");
    return first + number;
  }

  NameIndex::Entry read_entry(DwarfReader& list, const EntryFormat& format) {
    NameIndex::Entry entry{static_cast<u32>(index_.names.size()), static_cast<u32>(format.tag), NameIndex::kNone};
    const u64 own_type_units = index_.type_units.size() - first_type_unit_;
    u64 compile_unit = 0;  // A table of one unit need not say so.
    for (const auto& [field, form] : format.fields) {
      const u64 value = takes_no_room(form) ? 0 : list.value(index_of(form)).number;
      if (field == index_of(IndexField::compile_unit)) {
        compile_unit = value;
      } else if (field == index_of(IndexField::type_unit) && value < own_type_units) {
        entry.type_unit = first_type_unit_ + value;
      } else if (field == index_of(IndexField::type_unit)) {
        entry.split_type_unit =
            unit_number(value - own_type_units, first_split_type_unit_, index_.split_type_units.size());
      } else if (field == index_of(IndexField::entry_offset)) {
        entry.offset = std::min<u64>(value, NameIndex::kNone);
      } else if (field == index_of(IndexField::parent)) {
        entry.parent = NameIndex::kUnlistedParent;
        if (!takes_no_room(form)) parents_.emplace_back(index_.entries.size(), value);
      }
    }
    if (entry.offset == NameIndex::kNone) object_.reject("an entry of its .debug_names has no offset below 4 GiB");
    if (entry.type_unit == NameIndex::kNone)
      entry.compile_unit = unit_number(compile_unit, first_compile_unit_, index_.compile_units.size());
    return entry;
  }

  void link_parents() {
    for (const auto& [child, position] : parents_) {
      const auto parent = numbers_.find(position);
      if (parent == numbers_.end() || index_.entries[parent->second].type_unit != index_.entries[child].type_unit)
        object_.reject("an entry of its .debug_names has no such parent");
      index_.entries[child].parent = parent->second;
    }
  }

  DwarfUnits& units_;
  const ObjectFile& object_;
  DwarfReader reader_;  // In the end it stands at the entries.
  NameIndex& index_;
  const size_t first_compile_unit_ = index_.compile_units.size();
  const size_t first_type_unit_ = index_.type_units.size();
  const size_t first_split_type_unit_ = index_.split_type_units.size();
  std::map<u64, EntryFormat> formats_;
  std::map<u64, u32> numbers_;  // Of the entries, by position.
  std::vector<std::pair<u32, u64>> parents_;
};

}  // namespace

NameIndex read_name_index(const ObjectFile& object) {
  NameIndex index;
  const DwarfSection section(object, ".debug_names");
  if (section.bytes.empty()) return index;
  DwarfUnits units(object);
  for (DwarfReader reader(section); !reader.at_end();) NameTableReader(units, reader.unit(), index).read();
  return index;
}

}  // namespace reweld
