#pragma once

#include <string_view>
#include <vector>

#include "reweld/elf/object_file.h"

namespace reweld {

// The numbers by which an entry of .debug_names describes itself: DW_IDX_*.
enum class IndexField : u8 { compile_unit = 1, type_unit, entry_offset, parent };

// All the tables of an object's .debug_names, as one.
struct NameIndex {
  static constexpr u32 kNone = ~u32{0};
  static constexpr u32 kUnlistedParent = kNone - 1;  // The entry says that its parent is not in the index.

  struct Name {
    std::string_view text;
    SectionPlace place;  // Of the text.
    u32 hash;
  };
  struct Entry {
    u32 name;
    u32 tag;
    u32 offset;  // In its unit.
    u32 compile_unit = kNone;
    u32 type_unit = kNone;
    u32 split_type_unit = kNone;
    u32 parent = kNone;  // Another entry.
  };

  std::vector<SectionPlace> compile_units;
  std::vector<SectionPlace> type_units;
  std::vector<u64> split_type_units;  // Their signatures.
  std::vector<Name> names;
  std::vector<Entry> entries;
};

// Throws Error if it is damaged or not understood.
NameIndex read_name_index(const ObjectFile& object);

}  // namespace reweld
