#include "reweld/layout/output_section.h"

#include <algorithm>

namespace reweld {

u64 OutputSection::hole_bytes() const {
  u64 bytes = 0;
  for (const Extent hole : holes) bytes += hole.size;
  return bytes;
}

GapRule gap_rule(Filler filler, ElfClass elf_class) {
  auto multiples_of = [](u64 step) { return GapRule{step, step}; };
  switch (filler) {
    case Filler::frame: return {16, 4};
    case Filler::relocation: return multiples_of(elf_class.relocation_size());
    case Filler::packed_relocation: return multiples_of(elf_class.word_size());
    case Filler::symbol: return multiples_of(elf_class.symbol_size());
    case Filler::debug_unit: return {18, 1};
    case Filler::location_list: return {5, 1};
    case Filler::macro_unit: return {4, 1};
    case Filler::address_ranges:
    case Filler::address_pairs: return multiples_of(2 * elf_class.word_size());
    case Filler::location_pairs: return {4 * elf_class.word_size() + 2, 1};
    default: return {};
  }
}

u64 list_terminator_size(Filler filler, ElfClass elf_class) {
  switch (filler) {
    case Filler::location_list: return 1;
    case Filler::address_ranges:
    case Filler::address_pairs:
    case Filler::location_pairs: return 2 * elf_class.word_size();
    default: return 0;
  }
}

Extent allocate(OutputSection& section, u64 size, u64 alignment, GapRule rule) {
  auto aligned = [&](u64 offset) { return align_up(section.address + offset, alignment) - section.address; };
  const auto hole =
      std::ranges::find_if(section.holes, [&](Extent free) { return aligned(free.offset) + size <= free.end(); });
  if (hole == section.holes.end()) {
    const Extent taken{aligned(section.size), size};
    if (taken.offset != section.size) section.holes.push_back({section.size, taken.offset - section.size});
    section.size = taken.end();
    return taken;
  }
  Extent taken{aligned(hole->offset), size};
  if (hole->end() - taken.end() < rule.smallest) taken.size = hole->end() - taken.offset;
  const Extent before{hole->offset, taken.offset - hole->offset};
  const Extent after{taken.end(), hole->end() - taken.end()};
  if (before.size == 0 && after.size == 0) {
    section.holes.erase(hole);
  } else {
    *hole = after.size != 0 ? after : before;
    if (before.size != 0 && after.size != 0) section.holes.insert(hole, before);
  }
  return taken;
}

void release(OutputSection& section, Extent extent) {
  if (extent.size == 0) return;
  std::vector<Extent>& holes = section.holes;
  auto next = std::ranges::lower_bound(holes, extent);
  if (next != holes.end() && next->offset == extent.end()) {
    extent.size += next->size;
    next = holes.erase(next);
  }
  if (next != holes.begin() && next[-1].end() == extent.offset) {
    extent = {next[-1].offset, next[-1].size + extent.size};
    next = holes.erase(next - 1);
  }
  if (extent.end() == section.size) {
    section.size = extent.offset;
  } else {
    holes.insert(next, extent);
  }
}

}  // namespace reweld
