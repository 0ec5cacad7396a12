#include "gdb_editor.h"

#include <algorithm>

namespace reweld {

GdbIndexEditor::GdbIndexEditor(const GdbIndexView& old, GdbTableFacts facts, Renumbering numbers)
    : old_(old), facts_(facts), numbers_(std::move(numbers)), size_(old.bytes().size()) {
  for (u32 i = 0; i < numbers_.size(); i++) renumbers_ |= numbers_[i] != i && numbers_[i] != kNoUnit;
}

void GdbIndexEditor::remove(const Listing& listing, u32 old_unit) {
  changes_.push_back({{listing.fingerprint, listing.hash, with_unit(listing.entry, old_unit)}, nullptr});
}

void GdbIndexEditor::add(const NamedListing& listing, u32 unit) {
  changes_.push_back({{listing.fingerprint, listing.hash, with_unit(listing.entry, unit)}, listing.name});
}

std::optional<u64> GdbIndexEditor::plan(std::span<const IndexedUnit> units) {
  if (sizeof(GdbHeader) + size_of_lists(units) >= old_.header().slots) return std::nullopt;
  std::ranges::stable_sort(changes_, std::less<Listing>());
  for (auto first = changes_.begin(); first != changes_.end();) {
    const auto end =
        std::find_if(first, changes_.end(), [&](const Change& next) { return next.fingerprint != first->fingerprint; });
    if (!apply({std::exchange(first, end), end})) return std::nullopt;
  }
  if (facts_.waste > size_ / 3 || size_ > UINT32_MAX) return std::nullopt;
  if (renumbers_) renumber_other_names();
  return size_;
}

bool GdbIndexEditor::apply(std::span<const Change> changes_of_one_name) {
  const Change& first = changes_of_one_name.front();
  std::optional<u32> slot = old_.find(first.hash, first.fingerprint);
  const GdbSlot before = slot ? old_.slots()[*slot] : GdbSlot{};
  const std::span<const u32> old_entries = slot ? old_.entries(before) : std::span<const u32>();

  std::vector<u32> removed;
  std::vector<u32> added;
  for (const Change& change : changes_of_one_name) (change.name == nullptr ? removed : added).push_back(change.entry);
  std::vector<u32> entries;
  for (const u32 entry : old_entries) {
    if (!std::ranges::binary_search(removed, entry)) entries.push_back(renumbered(entry, numbers_));
  }
  require_sound_index(entries.size() + removed.size() == old_entries.size());
  entries.insert(entries.end(), added.begin(), added.end());

  GdbSlot now = before;
  const u64 old_room = slot ? room_for_entries(old_entries.size()) : 0;
  if (!slot) {
    slot = take_slot(first.hash);
    if (!slot) return false;
    now.name = grow_pool(first.name->text.size() + 1, 1);
    put(old_.header().pool + now.name, as_bytes(first.name->text), first.name->text.size() + 1);
  }
  if (entries.empty()) {
    abandon(before.name, old_.name(before).size() + 1);
    abandon(before.entries, old_room);
    now = kVacatedSlot;
  } else if (const u64 room = room_for_entries(entries.size()); room > old_room) {
    abandon(before.entries, old_room);
    now.entries = grow_pool(room, sizeof(u32));
    put_entries(now.entries, entries, room);
  } else {
    facts_.waste += old_room - room;
    put_entries(now.entries, entries, old_room);
  }
  touched_slots_.insert(*slot);
  if (now != before) put_slot(*slot, now);
  return true;
}

std::optional<u32> GdbIndexEditor::take_slot(u32 hash) {
  const std::span<const GdbSlot> slots = old_.slots();
  if (facts_.used_slots >= slots.size() / 4 * 3) return std::nullopt;
  const std::optional<u32> found =
      probe(hash, slots.size(), [&](u32 slot) { return !holds_name(slots[slot]) && !touched_slots_.contains(slot); });
  if (found && slots[*found] == GdbSlot{}) facts_.used_slots++;
  return found;
}

u32 GdbIndexEditor::grow_pool(u64 size, u64 alignment) {
  const u64 start = align_up(size_, alignment);
  size_ = start + size;
  return start - old_.header().pool;
}

// The bytes, and zeros up to `size`.
void GdbIndexEditor::put(u64 offset, Bytes bytes, u64 size) {
  writes_.push_back({offset, std::vector<u8>(size)});
  copy_bytes(writes_.back().bytes.data(), bytes);
}

void GdbIndexEditor::put_entries(u32 place, std::span<const u32> entries, u64 size) {
  put(u64{old_.header().pool} + place, bytes_of(static_cast<u32>(entries.size())), size);
  copy_bytes(&writes_.back().bytes[sizeof(u32)], bytes_of_all(entries));
}

void GdbIndexEditor::put_slot(u32 slot, GdbSlot value) {
  put(old_.header().slots + slot * sizeof value, bytes_of(value), sizeof value);
}

void GdbIndexEditor::abandon(u32 place, u64 size) {
  put(u64{old_.header().pool} + place, {}, size);
  facts_.waste += size;
}

// One flat pass. The writes are in the pool's order, so that neighbours join.
void GdbIndexEditor::renumber_other_names() {
  const std::span<const GdbSlot> slots = old_.slots();
  const auto changes = [&](u32 entry) { return renumbered(entry, numbers_) != entry; };
  std::vector<GdbSlot> stale;
  for (u32 slot = 0; slot < slots.size(); slot++) {
    if (holds_name(slots[slot]) && !touched_slots_.contains(slot) &&
        std::ranges::any_of(old_.entries(slots[slot]), changes))
      stale.push_back(slots[slot]);
  }
  std::ranges::sort(stale, {}, &GdbSlot::entries);
  std::vector<u32> entries;
  for (const GdbSlot slot : stale) {
    entries.clear();
    for (const u32 entry : old_.entries(slot)) entries.push_back(renumbered(entry, numbers_));
    put_entries(slot.entries, entries, room_for_entries(entries.size()));
  }
}

// The ranges are in no order, so new ones fill the places of those that go, and the table stays without gaps.
void GdbIndexEditor::write_ranges(const Output& output, u32 start, const std::vector<bool>& replaced,
                                  std::vector<GdbRange> homeless) const {
  const FileOffset section = output.layout[SectionId::gdb_index].offset;
  std::vector<u32> free_places;
  for (u32 place = start; place < old_.header().ranges; place += sizeof(GdbRange)) free_places.push_back(place);
  u32 place = old_.header().ranges;
  for (GdbRange range : old_.ranges()) {
    const u32 old_unit = range.unit;
    require_sound_index(old_unit < replaced.size());
    range.unit = numbers_[old_unit];
    if (replaced[old_unit]) {
      if (place >= start) free_places.push_back(place);
    } else if (place < start) {
      homeless.push_back(range);
    } else if (range.unit != old_unit) {
      output.image.put(section + place, bytes_of(range));
    }
    place += sizeof(GdbRange);
  }
  require_sound_index(free_places.size() == homeless.size());
  for (size_t i = 0; i < homeless.size(); i++) output.image.put(section + free_places[i], bytes_of(homeless[i]));
}

void GdbIndexEditor::write(const Output& output, std::span<const IndexedUnit> units, const std::vector<bool>& replaced,
                           std::vector<GdbRange> new_ranges) const {
  const FileOffset section = output.layout[SectionId::gdb_index].offset;
  const GdbHeader& before = old_.header();
  const GdbHeader header = header_for(units, before.slots, before.pool);
  output.image.put(section, bytes_of(header));
  if (header.compile_units > before.compile_units)
    std::ignore = output.image.region(section + before.compile_units, header.compile_units - before.compile_units);
  output.image.put(section + header.compile_units, unit_lists(units));
  write_ranges(output, header.ranges, replaced, std::move(new_ranges));
  for (const auto& [offset, bytes] : writes_) output.image.put(section + offset, bytes);
}

}  // namespace reweld
