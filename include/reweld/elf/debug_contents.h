#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "reweld/elf/object_file.h"

// What gdb's index needs to know of an object. All of it throws Error for DWARF that is damaged or not understood.
namespace reweld {

struct DebugUnit {
  SectionPlace start{};
  u64 size = 0;
  u64 signature = 0;    // Of a type unit.
  u64 type_offset = 0;  // Likewise.
  bool is_type = false;
  bool is_in_type_section = false;  // In DWARF 4's .debug_types.
  bool refers_to_others = false;    // By their offsets.
  bool lacks_split_file = false;    // Its .dwo file was not at hand, so it has only the names that the object lists.
};

struct CodeRange {
  u32 unit;
  SectionPlace start;
  u64 size;
};

// A name's kind and whether it is static, as the top byte of an entry in gdb's index has them.
enum class NameKind : u8 { type = 0x10, variable = 0x20, function = 0x30 };
inline constexpr u8 kStaticName = 0x80;

// An entry that takes its name from one in another object, as those of GCC's link-time optimisation do.
struct BorrowedName {
  u32 unit;
  NameKind kind;
  u32 symbol;
  i64 addend;
};

struct DebugContents {
  std::vector<DebugUnit> units;
  std::vector<CodeRange> ranges;
  std::vector<BorrowedName> borrowed;
};

// Gets each name qualified and spelled as gdb will look it up, maybe more than once. The text does not last.
using NameSink = std::function<void(u32 unit, u8 attributes, std::string_view name)>;

bool holds_debug_units(const ObjectFile& object, u32 section);

// Of the units and the code in the sections that are kept.
DebugContents read_debug_contents(const ObjectFile& object, const std::function<bool(u32 section)>& is_kept,
                                  const NameSink& sink);

// The names of the entries at the places, to which others refer. For a unit the sink gets the position in `entries`.
void read_lent_names(const ObjectFile& object, std::span<const std::pair<SectionPlace, NameKind>> entries,
                     const NameSink& sink);

}  // namespace reweld
