#pragma once

#include <map>
#include <vector>

#include "dwarf_reader.h"
#include "reweld/base/flags.h"

// An entry of .debug_info is a code and then bare values. The abbreviation with that code says what they are.
namespace reweld {

// DW_TAG_*
enum class Tag : u64 {
  array_type = 0x01,
  class_type = 0x02,
  enumeration_type = 0x04,
  imported_declaration = 0x08,
  member = 0x0d,
  structure_type = 0x13,
  subroutine_type = 0x15,
  typedef_name = 0x16,
  union_type = 0x17,
  inlined_subroutine = 0x1d,
  ptr_to_member_type = 0x1f,
  subrange_type = 0x21,
  base_type = 0x24,
  constant = 0x27,
  enumerator = 0x28,
  subprogram = 0x2e,
  variable = 0x34,
  interface_type = 0x38,
  name_space = 0x39,
  unspecified_type = 0x3b,
};

// What an attribute tells an index. Attributes that tell the same share one.
enum class Fact : u8 {
  none,
  name,
  linkage_name,
  origin,  // An entry that has the rest of this one's attributes.
  signature,
  declaration,
  external,
  enum_class,
  value,  // A location or a constant.
  low_pc,
  high_pc,
  ranges,
  language,
  string_base,
  address_base,
  range_base,
  split_file,
  split_id,
  directory,
  count,
};

struct Abbreviation {
  struct Field {
    u64 attribute;
    Form form;
    u64 constant;
    Fact fact;
  };
  // Values that can be passed over in one step: so many bytes, so many offsets, and maybe one of varying size.
  struct Stride {
    u32 bytes = 0;
    u32 offsets = 0;
    Form then{};
  };
  u64 code = 0;
  Tag tag{};
  bool has_children = false;
  bool is_declaration = false;  // Whatever the entry's values.
  bool leaves_unit = false;     // It may refer to an entry of another unit.
  Flags<Fact> facts;
  std::vector<Field> fields;
  std::vector<Stride> strides;
  Stride last_stride;

  void skip_values(DwarfReader& reader) const {
    for (const Stride& stride : strides) {
      reader.skip(stride.bytes + stride.offsets * reader.offset_size());
      reader.skip_value(stride.then);
    }
    reader.skip(last_stride.bytes + last_stride.offsets * reader.offset_size());
  }
};

class Abbreviations {
 public:
  std::vector<Abbreviation> by_code;

  [[nodiscard]] const Abbreviation& find(u64 code, const ObjectFile& object) const {
    // Compilers count from 1.
    return code - 1 < by_code.size() && by_code[code - 1].code == code ? by_code[code - 1] : search(code, object);
  }

 private:
  [[nodiscard]] const Abbreviation& search(u64 code, const ObjectFile& object) const;
};

// All the tables, by offset.
std::map<u64, Abbreviations> read_abbreviations(const DwarfSection& section);

}  // namespace reweld
