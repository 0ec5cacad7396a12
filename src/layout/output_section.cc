#include "reweld/layout/output_section.h"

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

}  // namespace reweld
