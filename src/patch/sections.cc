// Room for output sections that appear or outgrow their reserves.
#include <algorithm>
#include <numeric>

#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

using Id = SectionId;

// A larger section would leave too much of the file behind if it moved, so its followers make way instead.
constexpr u64 kLargestMovedSection = 16 * kMiB;

Id spare_for(const OutputSection& section) {
  if (!section.is_in_file() || section.packing != Packing::dense) return Id::none;
  if (section.flags == SHF_ALLOC) return Id::spare_constants;
  if (section.flags == (SHF_ALLOC | SHF_WRITE)) return Id::spare_data;
  return section.flags == (SHF_ALLOC | SHF_EXECINSTR) ? Id::spare_code : Id::none;
}

void cut_from_spare(Layout& layout, OutputSection& section, u64 page_size) {
  OutputSection& spare = layout[spare_for(section)];
  const u64 padding = align_up(spare.address, std::max<u64>(section.alignment, 64)) - spare.address;
  if (padding + section.size > spare.capacity || section.alignment > page_size)
    give_up("there is no room for the new section ", section.name);
  const u64 capacity = std::min(align_up(2 * section.size + std::min(512 * layout.reserve_scale, 2 * kKiB), 64),
                                spare.capacity - padding);
  section.address = section.load_address = spare.address + padding;
  section.offset = spare.offset + padding;
  section.capacity = capacity;
  section.segment = spare.segment;
  spare.address = spare.load_address = section.address + capacity;
  spare.offset = section.offset + capacity;
  spare.capacity -= padding + capacity;
}

bool is_overfull(const OutputSection& section) { return section.size + section.terminator_size() > section.capacity; }

void move_to_end(Layout& layout, Id id) {
  OutputSection& section = layout[id];
  const bool is_last = section.capacity != 0 && raw(section.offset + section.capacity) == layout.file_size;
  if (!is_last) {
    layout.abandoned_bytes += section.capacity;
    section.offset = FileOffset{align_up(layout.file_size, section.alignment)};
  }
  // One that keeps growing must not keep moving.
  OutputSection larger = section;
  const u64 step = std::max<u64>(section.entry_size, 1);
  larger.size += is_last ? 0 : section.size / 8 / step * step;
  section.capacity = capacity_for(larger, id, layout.reserve_scale);
  layout.file_size = raw(section.offset) + (section.is_in_file() ? section.capacity : 0);
}

// This copies the followers, which is still far less than a full link does.
void grow_in_place(Layout& layout, Id id) {
  OutputSection& section = layout[id];
  std::vector<OutputSection*> followers;
  u64 step = std::max<u64>(section.entry_size, 1);
  for (OutputSection& other : layout.sections) {
    if (!other.present || other.is_allocated() || other.capacity == 0 || other.offset <= section.offset) continue;
    followers.push_back(&other);
    step = std::lcm(step, other.alignment);
  }
  const u64 distance = (capacity_for(section, id, layout.reserve_scale) - section.capacity + step - 1) / step * step;
  for (OutputSection* follower : followers) follower->offset += distance;
  section.capacity += distance;
  layout.file_size += distance;
}

// For sections that are not loaded. `parts` must stay together, in this order.
void make_room(Layout& layout, std::initializer_list<Id> parts) {
  u64 capacity = 0;
  for (const Id id : parts) capacity += layout[id].is_in_file() ? layout[id].capacity : 0;
  for (const Id id : parts) {
    if (capacity <= kLargestMovedSection) {
      move_to_end(layout, id);
    } else if (is_overfull(layout[id])) {
      grow_in_place(layout, id);
    }
  }
}

// Slides the sections that are not loaded down over the places that others have left. The file never shrinks.
void reclaim_abandoned_space(Layout& layout, u64 old_file_size) {
  std::vector<OutputSection*> unloaded;
  FileOffset offset{};
  u64 bytes = 0;
  for (OutputSection& section : layout.sections) {
    if (!section.present || !section.is_in_file()) continue;
    if (section.is_allocated()) {
      offset = std::max(offset, section.offset + section.capacity);
    } else {
      unloaded.push_back(&section);
      bytes += section.size;
    }
  }
  if (layout.abandoned_bytes < layout.file_size / 16 || bytes > kLargestMovedSection) return;
  std::ranges::sort(unloaded, {}, &OutputSection::offset);
  for (OutputSection* section : unloaded) {
    section->offset = align_up(offset, section->alignment);
    offset = section->offset + section->capacity;
  }
  layout.file_size = std::max(raw(offset), old_file_size);
  unloaded.back()->capacity += layout.file_size - raw(offset);
  layout.abandoned_bytes = 0;
}

}  // namespace

void admit_section(Layout& layout, OutputSection& section) {
  // The spares lie in the file, where written zeros serve as well.
  if (section.type == SHT_NOBITS && section.packing == Packing::dense) section.type = SHT_PROGBITS;
  if (section.is_allocated() && spare_for(section) == Id::none)
    give_up("the layout has no place for the new section ", section.name);
  section.header_index = 1;
  for (const OutputSection& other : layout.sections) {
    if (other.present && other.has_header)
      section.header_index = std::max<u16>(section.header_index, other.header_index + 1);
  }
  section.present = true;
}

void fit_sections(const Program& program, Layout& layout) {
  const u64 old_file_size = layout.file_size;

  if (layout[Id::local_symbols].present &&
      (is_overfull(layout[Id::local_symbols]) || is_overfull(layout[Id::global_symbols]))) {
    make_room(layout, {Id::local_symbols, Id::global_symbols});
  }
  for (const Id id : layout.ids()) {
    OutputSection& section = layout[id];
    if (!section.present) {
      if (section.size != 0) give_up("the layout has no place for the new section ", section.name);
    } else if (section.is_allocated() && section.capacity == 0 && id >= Id::first_named) {
      cut_from_spare(layout, section, program.options.page_size);
    } else if (section.is_allocated() && is_overfull(section)) {
      give_up(section.name, " has used up its reserve");
    } else if (!section.is_allocated() && (is_overfull(section) || section.capacity == 0)) {
      make_room(layout, {id});
    }
  }
  reclaim_abandoned_space(layout, old_file_size);
}

}  // namespace reweld
