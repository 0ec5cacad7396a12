#include "gdb_format.h"

#include <algorithm>
#include <array>
#include <bit>

#include "reweld/base/error.h"
#include "reweld/base/hash.h"

namespace reweld {
namespace {

constexpr u64 kCompileUnitSize = 16;
constexpr u64 kTypeUnitSize = 24;

template <class T>
std::span<const T> array_in(Bytes bytes, u64 start, u64 end) {
  require_sound_index(start <= end && end <= bytes.size() && start % 4 == 0 && (end - start) % sizeof(T) == 0);
  return {reinterpret_cast<const T*>(bytes.data() + start), (end - start) / sizeof(T)};
}

}  // namespace

u32 gdb_hash(std::string_view name) {
  u32 hash = 0;
  for (const u8 letter : name)
    hash = hash * 67 + (letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter) - 113;
  return hash;
}

// It follows from the count, so that it need not be stored: the three leading bits, rounded up.
u32 room_for_entries(u32 count) {
  return sizeof(u32) * align_up(count + 1, std::max(std::bit_floor(count + 1) / 4, 1U));
}

std::vector<u8> unit_lists(std::span<const IndexedUnit> units) {
  std::vector<u64> words;
  for (const IndexedUnit& unit : units) {
    words.push_back(unit.offset);
    words.push_back(unit.is_type ? unit.type_offset : unit.size);
    if (unit.is_type) words.push_back(unit.signature);
  }
  const Bytes bytes = bytes_of_all(words);
  return {bytes.begin(), bytes.end()};
}

u64 size_of_lists(std::span<const IndexedUnit> units) {
  u64 size = 0;
  for (const IndexedUnit& unit : units)
    size += (unit.is_type ? kTypeUnitSize : kCompileUnitSize) + unit.range_count * sizeof(GdbRange);
  return size;
}

GdbHeader header_for(std::span<const IndexedUnit> units, u32 slots, u32 pool) {
  const u64 type_count = std::ranges::count(units, true, &IndexedUnit::is_type);
  const u32 compile_units = slots - size_of_lists(units);
  const u32 type_units = compile_units + (units.size() - type_count) * kCompileUnitSize;
  const u32 ranges = type_units + type_count * kTypeUnitSize;
  return {kGdbIndexVersion, compile_units, type_units, ranges, slots, pool};
}

void require_sound_index(bool is_sound) {
  if (!is_sound) give_up(".gdb_index differs from its record");
}

u32 renumbered(u32 entry, const Renumbering& numbers) {
  require_sound_index((entry & kUnitMask) < numbers.size() && numbers[entry & kUnitMask] != kNoUnit);
  return with_unit(entry, numbers[entry & kUnitMask]);
}

GdbIndexView::GdbIndexView(Bytes bytes) : bytes_(bytes) {
  require_sound_index(bytes.size() >= sizeof header_);
  header_ = load<GdbHeader>(bytes.data());
  require_sound_index(header_.compile_units <= header_.ranges && std::has_single_bit(slots().size()));
}

std::span<const GdbRange> GdbIndexView::ranges() const {
  return array_in<GdbRange>(bytes_, header_.ranges, header_.slots);
}

std::span<const GdbSlot> GdbIndexView::slots() const { return array_in<GdbSlot>(bytes_, header_.slots, header_.pool); }

std::string_view GdbIndexView::name(GdbSlot slot) const {
  const std::string_view pool = as_text(bytes_.subspan(header_.pool));
  const size_t end = pool.find('\0', slot.name);
  require_sound_index(end != std::string_view::npos);
  return pool.substr(slot.name, end - slot.name);
}

std::span<const u32> GdbIndexView::entries(GdbSlot slot) const {
  const u64 start = u64{header_.pool} + slot.entries + sizeof(u32);
  const u64 count = array_in<u32>(bytes_, start - sizeof(u32), start)[0];
  return array_in<u32>(bytes_, start, start + count * sizeof(u32));
}

std::optional<u32> GdbIndexView::find(u32 hash, u64 fingerprint) const {
  const std::span<const GdbSlot> table = slots();
  const std::optional<u32> found = probe(hash, table.size(), [&](u32 slot) {
    return table[slot] == GdbSlot{} || (holds_name(table[slot]) && hash_text(name(table[slot])).low == fingerprint);
  });
  return found && holds_name(table[*found]) ? found : std::nullopt;
}

}  // namespace reweld
