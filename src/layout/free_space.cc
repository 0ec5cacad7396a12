#include "reweld/layout/free_space.h"

#include <utility>

namespace reweld {

FreeSpace::~FreeSpace() {
  if (!is_indexed_) return;
  section_.holes.clear();
  for (const auto& [offset, size] : by_offset_) section_.holes.push_back({offset, size});
}

// Not before it is needed, since most patches leave most sections alone.
void FreeSpace::index_holes() {
  if (std::exchange(is_indexed_, true)) return;
  for (const SectionExtent hole : section_.holes) add(hole);
}

void FreeSpace::add(SectionExtent hole) {
  if (hole.size == 0) return;
  by_offset_.emplace_hint(by_offset_.end(), hole.offset, hole.size);
  by_size_.emplace(hole.size, hole.offset);
}

void FreeSpace::remove(SectionExtent hole) {
  by_offset_.erase(hole.offset);
  by_size_.erase({hole.size, hole.offset});
}

SectionOffset FreeSpace::aligned(SectionOffset offset, u64 alignment) const {
  return SectionOffset{align_up(section_.address + offset, alignment) - section_.address};
}

// Padding leaves many holes that are large enough and badly aligned, so only a few of the close fits are tried.
std::optional<SectionExtent> FreeSpace::find_hole(u64 size, u64 alignment) const {
  constexpr int kCloseFits = 8;
  auto hole = by_size_.lower_bound({size, {}});
  for (int tried = 1; hole != by_size_.end(); tried++) {
    const SectionExtent extent{hole->second, hole->first};
    if (aligned(extent.offset, alignment) + size <= extent.end()) return extent;
    hole = tried < kCloseFits ? std::next(hole) : by_size_.lower_bound({size + alignment - 1, {}});
  }
  return std::nullopt;
}

SectionExtent FreeSpace::append(u64 size, u64 alignment) {
  index_holes();
  const SectionExtent taken{aligned(section_.end(), alignment), size};
  add({section_.end(), taken.offset - section_.end()});
  section_.size = raw(taken.end());
  return taken;
}

SectionExtent FreeSpace::allocate(u64 size, u64 alignment, GapRule rule) {
  index_holes();
  const std::optional<SectionExtent> hole = find_hole(size, alignment);
  if (!hole) return append(size, alignment);
  SectionExtent taken{aligned(hole->offset, alignment), size};
  if (hole->end() - taken.end() < rule.smallest) taken.size = hole->end() - taken.offset;
  remove(*hole);
  add({hole->offset, taken.offset - hole->offset});
  add({taken.end(), hole->end() - taken.end()});
  return taken;
}

void FreeSpace::release(SectionExtent extent) {
  if (extent.size == 0) return;
  index_holes();
  if (const auto next = by_offset_.find(extent.end()); next != by_offset_.end()) {
    extent.size += next->second;
    remove({next->first, next->second});
  }
  if (const auto next = by_offset_.lower_bound(extent.offset); next != by_offset_.begin()) {
    const SectionExtent before{std::prev(next)->first, std::prev(next)->second};
    if (before.end() == extent.offset) {
      extent = {before.offset, before.size + extent.size};
      remove(before);
    }
  }
  if (extent.end() == section_.end()) {
    section_.size = raw(extent.offset);
  } else {
    add(extent);
  }
}

}  // namespace reweld
