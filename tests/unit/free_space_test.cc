#include "reweld/layout/free_space.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

using namespace reweld;

namespace {

SectionExtent at(u64 offset, u64 size) { return {SectionOffset{offset}, size}; }

OutputSection section_with(u64 size, std::vector<SectionExtent> holes) {
  OutputSection section;
  section.size = size;
  section.holes = std::move(holes);
  return section;
}

// Slots and holes cover the section exactly once, and no hole touches another or the end.
bool is_tiled(const OutputSection& section, std::vector<SectionExtent> extents) {
  for (size_t i = 0; i < section.holes.size(); i++) {
    if (section.holes[i].end() >= (i + 1 < section.holes.size() ? section.holes[i + 1].offset : section.end()))
      return false;
    extents.push_back(section.holes[i]);
  }
  std::ranges::sort(extents);
  SectionOffset end{};
  for (const SectionExtent extent : extents) {
    if (extent.offset != end) return false;
    end = extent.end();
  }
  return end == section.end();
}

}  // namespace

TEST_CASE("a slot takes the smallest hole that fits, or else the end") {
  OutputSection section = section_with(100, {at(10, 5), at(16, 22), at(40, 20)});
  CHECK(FreeSpace(section).allocate(8, 1, {}) == at(40, 8));
  CHECK(FreeSpace(section).allocate(23, 1, {}) == at(100, 23));
  CHECK(section.holes == std::vector<SectionExtent>{at(10, 5), at(16, 22), at(48, 12)});
}

TEST_CASE("a slot is aligned by its address, not its offset") {
  OutputSection section = section_with(0, {});
  section.address = Address{0x1040};
  CHECK(FreeSpace(section).allocate(4, 0x100, {}) == at(0xc0, 4));
  CHECK(section.holes == std::vector<SectionExtent>{at(0, 0xc0)});
}

TEST_CASE("a slot swallows a remainder that no filler could cover") {
  OutputSection section = section_with(100, {at(0, 44)});
  CHECK(FreeSpace(section).allocate(32, 1, {16, 4}) == at(0, 44));
  CHECK(section.holes.empty());
}

TEST_CASE("slots and holes tile a section through any sequence, and releasing all empties it") {
  std::mt19937 dice(1);
  OutputSection section;
  std::vector<SectionExtent> slots;
  for (int step = 0; step < 2000; step++) {
    if (dice() % 60 < slots.size()) {
      std::swap(slots[dice() % slots.size()], slots.back());
      FreeSpace(section).release(slots.back());
      slots.pop_back();
    } else {
      const u64 alignment = u64{1} << dice() % 6;
      slots.push_back(FreeSpace(section).allocate(1 + dice() % 100, alignment, {}));
      REQUIRE(is_aligned(slots.back().offset, alignment));
    }
    REQUIRE(is_tiled(section, slots));
  }
  for (const SectionExtent slot : slots) FreeSpace(section).release(slot);
  CHECK(section.size == 0);
  CHECK(section.holes.empty());
}
