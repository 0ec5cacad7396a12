// What stands where nothing else does. Each form was checked against gdb, lldb, valgrind, readelf, elfutils and
// llvm-dwarfdump; plain zeros break most of them.
#include <algorithm>

#include "reweld/render/render.h"

namespace reweld {
namespace {

template <class Record>
void repeat(MutableBytes bytes, u64 each, ElfClass elf_class, const Record& record) {
  for (u64 at = 0; at + each <= bytes.size(); at += each) elf_class.write(&bytes[at], record);
}

// A zero length would end the unwinder's walk, so a hole is covered by a CIE that nothing uses.
void fill_with_cie(MutableBytes bytes, ElfClass elf_class) {
  store<u32>(bytes.data(), bytes.size() - 4);
  const u8 data_alignment = 0x80 - elf_class.word_size();
  copy_bytes(&bytes[8], std::array<u8, 5>{1, 0, 1, data_alignment, static_cast<u8>(2 * elf_class.word_size())});
}

}  // namespace

void fill(const Program& program, const Layout& layout, const OutputSection& section, MutableBytes bytes) {
  if (bytes.empty()) return;
  const ElfClass elf_class = program.arch.elf_class;
  switch (section.filler) {
    case Filler::traps: std::ranges::fill(bytes, program.arch.trap); break;
    case Filler::nops: std::ranges::fill(bytes, program.arch.nop); break;
    case Filler::frame: fill_with_cie(bytes, elf_class); break;
    case Filler::relocation:  // A NONE relocation is rejected by some tools, so this one aims at a spare word.
      repeat(bytes, elf_class.relocation_size(), elf_class,
             Relocation{layout[SectionId::got].address, program.arch.dynamic.relative});
      break;
    case Filler::packed_relocation:  // Empty bitmaps.
      for (u64 at = 0; at < bytes.size(); at += elf_class.word_size()) bytes[at] = 1;
      break;
    case Filler::symbol:  // nm lists zeroed entries, but not these.
      repeat(bytes, elf_class.symbol_size(), elf_class,
             ElfSymbol{.info = symbol_info(STB_LOCAL, STT_FILE), .section = SHN_ABS});
      break;
    default: break;
  }
}

void fill(const Program& program, const Layout& layout, const OutputSection& section, Extent extent, Image& image) {
  if (section.is_in_file()) fill(program, layout, section, image.region(section.offset + extent.offset, extent.size));
}

u8* claim_slot(const Program& program, const Layout& layout, const Contribution& contribution, Image& image) {
  const OutputSection& section = layout[contribution.output];
  if (!section.is_in_file() || contribution.capacity == 0) return nullptr;
  const MutableBytes bytes = image.region(section.offset + contribution.offset, contribution.capacity);
  fill(program, layout, section, bytes.subspan(contribution.size));
  return bytes.data();
}

}  // namespace reweld
