#pragma once

#include <array>
#include <deque>
#include <optional>

#include "dwarf_abbreviations.h"
#include "reweld/elf/debug_contents.h"

// The units of an object's .debug_info and .debug_types, and the values of their entries.
namespace reweld {

// Where an entry's values are. They are decoded only when asked for, since each may take a search for its relocation.
struct DwarfEntry {
  struct Value {
    Form form;
    u64 position;  // Or the value itself, if it takes no room.
  };
  const Abbreviation* abbreviation;
  std::array<Value, index_of(Fact::count)> values;

  [[nodiscard]] bool has(Fact fact) const { return abbreviation->facts.has(fact); }
  const Value& operator[](Fact fact) const { return values[index_of(fact)]; }
};

// -gsplit-dwarf leaves only a skeleton of each unit in the usual sections. The rest is in sections whose names end in
// .dwo, most often in a file of their own.
enum class DwarfPart : bool { main, split };

class DwarfUnits;

class DwarfUnit {
 public:
  // Reads the header of the unit at which `units` stands, and passes over it.
  DwarfUnit(DwarfUnits& owner, const DwarfSection& section, DwarfReader& units);

  [[nodiscard]] DwarfReader entries() const { return reader_; }
  // Null for the entry that ends a list of children.
  [[nodiscard]] const Abbreviation* next_abbreviation(DwarfReader& reader) const {
    const u64 code = reader.unsigned_leb();
    return code == 0 ? nullptr : &abbreviations_->find(code, section_.object);
  }
  [[nodiscard]] DwarfEntry entry_at(u64 position) const;

  // 0, or empty, if the entry does not have it.
  [[nodiscard]] u64 number(const DwarfEntry& entry, Fact fact) const;
  [[nodiscard]] std::string_view text(const DwarfEntry& entry, Fact fact) const;
  // The section is 0 if the target is in another object. Then `foreign_target` names it.
  [[nodiscard]] SectionPlace reference(const DwarfEntry& entry, Fact fact) const;
  [[nodiscard]] const Relocation* foreign_target(const DwarfEntry& entry, Fact fact) const;
  // Calls `visit(start, size)` for each stretch of the entry's code.
  void for_each_range(const DwarfEntry& entry, const std::function<void(SectionPlace, u64)>& visit) const;

  // Of a variable that is always at one address. Otherwise the section is 0.
  [[nodiscard]] SectionPlace static_address(const DwarfEntry& entry) const;

  DebugUnit facts;
  u64 split_id = 0;                // What a skeleton and its split unit have in common.
  std::optional<DwarfEntry> root;  // Absent if the unit is empty.

 private:
  [[nodiscard]] SectionPlace place(const DwarfEntry& entry, Fact fact) const;
  [[nodiscard]] DwarfReader reader_in(SectionPlace target, std::string_view usual_section) const;
  [[nodiscard]] SectionPlace address(const DwarfEntry& entry, Fact fact) const;
  [[nodiscard]] SectionPlace indexed_address(u64 index) const;
  [[nodiscard]] DwarfReader range_list(const DwarfEntry& entry) const;
  void read_address_pairs(DwarfReader list, const std::function<void(SectionPlace, u64)>& visit) const;
  void read_range_list(DwarfReader list, const std::function<void(SectionPlace, u64)>& visit) const;

  DwarfUnits& owner_;
  const DwarfSection& section_;
  DwarfReader reader_;
  const Abbreviations* abbreviations_ = nullptr;
  SectionPlace string_base_{};
};

class DwarfUnits {
 public:
  explicit DwarfUnits(const ObjectFile& object, DwarfPart part = DwarfPart::main);
  DwarfUnits(const DwarfUnits&) = delete;

  // In the order of their places.
  [[nodiscard]] const std::deque<DwarfUnit>& all() const { return units_; }
  [[nodiscard]] u32 number_of_unit_holding(SectionPlace place) const;
  // The entry of the type that a type unit describes.
  [[nodiscard]] std::optional<SectionPlace> type_with_signature(u64 signature) const;

  // A pointer with no relocation has section 0, and means the section of the usual name.
  const DwarfSection& section(u32 index, std::string_view usual_name);
  const Abbreviations& abbreviations(SectionPlace table);
  // Entries can share strings and lists without end, so all such reading counts against the size of the object.
  void charge(u64 bytes);

  const ObjectFile& object;
  const DwarfPart part;

 private:
  std::map<u32, DwarfSection> sections_;
  std::map<std::string_view, u32> usual_sections_;
  std::map<u32, std::map<u64, Abbreviations>> abbreviations_;
  std::deque<DwarfUnit> units_;
  std::map<u64, SectionPlace> types_;
  u64 budget_;
};

// The names of the split units among `numbers`, which maps a unit's start to its number, from .debug_gnu_pubnames and
// .debug_gnu_pubtypes.
void read_public_names(DwarfUnits& units, const std::map<SectionPlace, u32>& numbers, const NameSink& sink);

}  // namespace reweld
