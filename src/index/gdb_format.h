#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "reweld/base/positions.h"
#include "reweld/inputs/inputs.h"

// .gdb_index has these parts, each of which ends where the next begins:
//
//   header | compile units | type units | address ranges | hash table of names | pool
//
// A slot of the hash table leads to two places in the pool: a name, and the list of its entries. An entry is a unit's
// number, in the two lists of units together, with the name's kind in the top byte.
//
// An index with room for patches keeps its hash table in place. The three lists before it grow downwards, into free
// space behind the header, and the pool grows upwards. All that is not in use is zero.
namespace reweld {

// Version 8 differs only in promising to list the type units of .dwo files, which a linker does not see.
inline constexpr u32 kGdbIndexVersion = 7;
inline constexpr u32 kUnitMask = (1 << 24) - 1;
inline constexpr u32 kNoUnit = ~u32{0};

struct GdbHeader {
  u32 version;
  u32 compile_units;
  u32 type_units;
  u32 ranges;
  u32 slots;
  u32 pool;
};

struct [[gnu::packed]] GdbRange {
  u64 start;
  u64 end;
  u32 unit;
};

struct GdbSlot {
  u32 name = 0;
  u32 entries = 0;
  bool operator==(const GdbSlot&) const = default;
};
// A search must go on past a name that a patch has removed. So its slot leads to the zeros with which the pool of an
// index with room begins: an empty name with no entries.
inline constexpr GdbSlot kVacatedSlot{1, 0};
inline constexpr u32 kLeadingZeros = 4;

// A unit of the output. Its position in a list of these is its number.
struct IndexedUnit {
  InputId input{};
  u32 ordinal = 0;  // Among the input's.
  u64 offset = 0;
  u64 size = 0;
  u64 signature = 0;
  u64 type_offset = 0;
  u32 range_count = 0;
  bool is_type = false;
  bool is_in_type_section = false;
  bool refers_to_others = false;
  bool lacks_split_file = false;
};
static_assert(std::has_unique_object_representations_v<IndexedUnit>, "records are compared as bytes");

// Each unit's new number by its old one, or kNoUnit.
using Renumbering = std::vector<u32>;
inline u32 with_unit(u32 entry, u32 unit) { return (entry & ~kUnitMask) | unit; }

u32 gdb_hash(std::string_view name);
// Calls `stops(slot)` in the order in which a search visits the slots. Returns the one at which it stopped.
template <class Stops>
std::optional<u32> probe(u32 hash, u32 slot_count, Stops stops) {
  const u32 mask = slot_count - 1;
  const u32 step = ((hash * 17) & mask) | 1;
  for (u32 slot = hash & mask, left = slot_count; left != 0; slot = (slot + step) & mask, left--) {
    if (stops(slot)) return slot;
  }
  return std::nullopt;
}
// The bytes that a list of `count` entries may fill in an index with room, its length included.
u32 room_for_entries(u32 count);

// The lists of units as the index has them.
std::vector<u8> unit_lists(std::span<const IndexedUnit> units);
u64 size_of_lists(std::span<const IndexedUnit> units);
// The header of an index whose lists end at `slots`.
GdbHeader header_for(std::span<const IndexedUnit> units, u32 slots, u32 pool);

// An index that an earlier link wrote. Gives up rather than read outside it.
class GdbIndexView {
 public:
  explicit GdbIndexView(Bytes bytes);

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] const GdbHeader& header() const { return header_; }
  [[nodiscard]] std::span<const GdbRange> ranges() const;
  [[nodiscard]] std::span<const GdbSlot> slots() const;
  [[nodiscard]] std::string_view name(GdbSlot slot) const;
  [[nodiscard]] std::span<const u32> entries(GdbSlot slot) const;
  // The slot of the name that has this hash and this fingerprint.
  [[nodiscard]] std::optional<u32> find(u32 hash, u64 fingerprint) const;

 private:
  Bytes bytes_;
  GdbHeader header_{};
};

inline bool holds_name(GdbSlot slot) { return slot != GdbSlot{} && slot != kVacatedSlot; }
void require_sound_index(bool is_sound);
u32 renumbered(u32 entry, const Renumbering& numbers);

}  // namespace reweld
