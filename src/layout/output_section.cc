#include "reweld/layout/output_section.h"

#include <algorithm>

namespace reweld {

u64 OutputSection::hole_bytes() const {
  u64 bytes = 0;
  for (const SectionExtent hole : holes) bytes += hole.size;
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

SectionExtent allocate(OutputSection& section, u64 size, u64 alignment, GapRule rule) {
  auto aligned = [&](SectionOffset offset) {
    return SectionOffset{align_up(section.address + offset, alignment) - section.address};
  };
  const auto hole = std::ranges::find_if(section.holes,
                                         [&](SectionExtent free) { return aligned(free.offset) + size <= free.end(); });
  if (hole == section.holes.end()) {
    const SectionExtent taken{aligned(section.end()), size};
    if (taken.offset != section.end()) section.holes.push_back({section.end(), taken.offset - section.end()});
    section.size = raw(taken.end());
    return taken;
  }
  SectionExtent taken{aligned(hole->offset), size};
  if (hole->end() - taken.end() < rule.smallest) taken.size = hole->end() - taken.offset;
  const SectionExtent before{hole->offset, taken.offset - hole->offset};
  const SectionExtent after{taken.end(), hole->end() - taken.end()};
  if (before.size == 0 && after.size == 0) {
    section.holes.erase(hole);
  } else {
    *hole = after.size != 0 ? after : before;
    if (before.size != 0 && after.size != 0) section.holes.insert(hole, before);
  }
  return taken;
}

void release(OutputSection& section, SectionExtent extent) {
  if (extent.size == 0) return;
  std::vector<SectionExtent>& holes = section.holes;
  auto next = std::ranges::lower_bound(holes, extent);
  if (next != holes.end() && next->offset == extent.end()) {
    extent.size += next->size;
    next = holes.erase(next);
  }
  if (next != holes.begin() && next[-1].end() == extent.offset) {
    extent = {next[-1].offset, next[-1].size + extent.size};
    next = holes.erase(next - 1);
  }
  if (extent.end() == section.end()) {
    section.size = raw(extent.offset);
  } else {
    holes.insert(next, extent);
  }
}

}  // namespace reweld
