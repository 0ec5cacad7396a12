#include "gdb_builder.h"

#include <algorithm>
#include <bit>

namespace reweld {
namespace {

// Up to this size a patch makes the index anew in a fraction of a millisecond, so it needs no room.
constexpr u64 kLargestCompactIndex = 64 * kKiB;

}  // namespace

void GdbIndexBuilder::keep(const GdbIndexView& old, const Renumbering& numbers) {
  old_ = &old;
  for (const GdbSlot slot : old.slots()) {
    Name& name = names_.emplace_back();
    if (!holds_name(slot)) continue;
    name.text = old.name(slot);
    name.hash = gdb_hash(name.text);
    for (const u32 entry : old.entries(slot)) {
      require_sound_index((entry & kUnitMask) < numbers.size());
      if (numbers[entry & kUnitMask] == kNoUnit) continue;
      entries_.push_back({static_cast<u32>(names_.size() - 1), renumbered(entry, numbers)});
      name.count++;
    }
  }
}

void GdbIndexBuilder::add(const NamedListing& listing, u32 unit) {
  std::optional<u32>& number = listing.name->number;
  if (!number && old_ != nullptr) number = old_->find(listing.hash, listing.fingerprint);
  if (!number) {
    number = names_.size();
    names_.push_back({listing.name->text, listing.hash});
  }
  names_[*number].count++;
  entries_.push_back({*number, with_unit(listing.entry, unit)});
}

u64 GdbIndexBuilder::lay_out(std::span<const IndexedUnit> units, bool padded) {
  const u64 compact_size = lay_out_as(units, false);
  return padded && compact_size > kLargestCompactIndex ? lay_out_as(units, true) : compact_size;
}

u64 GdbIndexBuilder::lay_out_as(std::span<const IndexedUnit> units, bool has_room) {
  facts_ = {.has_room = has_room};
  u64 end = has_room ? kLeadingZeros : 0;
  for (Name& name : names_) {
    if (name.count == 0) continue;
    facts_.used_slots++;
    name.place.entries = end;
    end += has_room ? room_for_entries(name.count) : sizeof(u32) * (name.count + 1);
  }
  for (Name& name : names_) {
    name.place.name = end;
    if (name.count != 0) end += name.text.size() + 1;
  }
  const u64 lists = size_of_lists(units);
  slots_ = sizeof(GdbHeader) + lists + (has_room ? align_up(lists / 4, 4) + 8 * kKiB : 0);
  const u64 slot_count = std::bit_ceil(1 + facts_.used_slots + facts_.used_slots / (has_room ? 1 : 3));
  pool_ = slots_ + slot_count * sizeof(GdbSlot);
  return pool_ + end;
}

void GdbIndexBuilder::write(MutableBytes bytes, std::span<const IndexedUnit> units, std::span<const GdbRange> ranges,
                            const Renumbering& numbers) const {
  const GdbHeader header = header_for(units, slots_, pool_);
  store(bytes.data(), header);
  copy_bytes(bytes.data() + header.compile_units, unit_lists(units));
  copy_bytes(bytes.data() + header.ranges, bytes_of_all(ranges));

  u8* const pool = bytes.data() + pool_;
  std::vector<GdbSlot> slots((pool_ - slots_) / sizeof(GdbSlot));
  std::vector<u32> last_words(names_.size());
  for (size_t i = 0; i < names_.size(); i++) {
    const Name& name = names_[i];
    if (name.count == 0) continue;
    slots[*probe(name.hash, slots.size(), [&](u32 slot) { return slots[slot] == GdbSlot{}; })] = name.place;
    copy_bytes(pool + name.place.name, as_bytes(name.text));
    store(pool + name.place.entries, name.count);
    last_words[i] = name.place.entries;
  }
  copy_bytes(&bytes[slots_], bytes_of_all(slots));
  for (const auto [name, entry] : entries_) store(pool + (last_words[name] += sizeof(u32)), renumbered(entry, numbers));
}

}  // namespace reweld
