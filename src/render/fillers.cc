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

// A DWARF 4 unit whose only entry has a description as long as the gap.
void fill_with_unit(MutableBytes bytes, u64 abbreviation, ElfClass elf_class) {
  store<u32>(bytes.data(), bytes.size() - 4);
  store<u16>(&bytes[4], 4);
  store<u32>(&bytes[6], abbreviation);
  bytes[10] = elf_class.word_size();
  bytes[11] = 1;
  std::fill(bytes.begin() + 12, bytes.end() - 1, ' ');
}

// Empty units, the last of which takes up the remainder with "end of file" entries.
void fill_with_macro_units(MutableBytes bytes) {
  constexpr u8 kVersion = 5;
  constexpr u8 kEndFile = 4;
  for (u64 at = 0; at + 4 <= bytes.size(); at += 4) bytes[at] = kVersion;
  std::fill(bytes.end() - 1 - static_cast<i64>(bytes.size() % 4), bytes.end() - 1, kEndFile);
}

// The list's terminator moves to the end of the gap, and a pair of `first` and 0 is repeated before it.
void lengthen_pair_list(MutableBytes from_terminator, u64 first, ElfClass elf_class) {
  const u64 pair_size = 2 * elf_class.word_size();
  std::ranges::fill(from_terminator, 0);
  for (u64 at = 0; at + pair_size < from_terminator.size(); at += pair_size)
    elf_class.write_word(&from_terminator[at], first);
}

// Location lists come in any size, and readers object to any byte behind a terminator. So what choices of a base
// address cannot cover goes to a last entry for an empty range, here as its expression.
void lengthen_location_pairs(MutableBytes from_terminator, ElfClass elf_class) {
  constexpr u8 kNoOperation = 0x96;
  const u64 word = elf_class.word_size();
  const u64 gap = from_terminator.size() - 2 * word;
  const u64 entry_size = gap % (2 * word) == 0 ? 0 : 2 * word + 2 + (gap - 2) % (2 * word);
  std::ranges::fill(from_terminator, 0);
  lengthen_pair_list(from_terminator.first(from_terminator.size() - entry_size), UINT64_MAX, elf_class);
  if (entry_size == 0) return;
  const MutableBytes entry = from_terminator.subspan(gap - entry_size, entry_size);
  elf_class.write_word(entry.data(), 1);
  elf_class.write_word(&entry[word], 1);
  store<u16>(&entry[2 * word], entry_size - 2 * word - 2);
  std::ranges::fill(entry.subspan(2 * word + 2), kNoOperation);
}

// The same for DWARF 5, where the remainder pads a number.
void lengthen_location_list(MutableBytes from_terminator, ElfClass elf_class) {
  constexpr u8 kOffsetPair = 4;
  constexpr u8 kBaseAddress = 6;
  constexpr u64 kTailSize = 5;  // That range at its shortest, and the terminator.
  const u64 step = 1 + elf_class.word_size();
  std::ranges::fill(from_terminator, 0);
  MutableBytes rest = from_terminator;
  for (; rest.size() >= step + kTailSize || rest.size() == step + 1; rest = rest.subspan(step)) rest[0] = kBaseAddress;
  if (rest.size() < kTailSize) return;
  rest[0] = kOffsetPair;
  std::ranges::fill(rest.subspan(1, rest.size() - kTailSize), 0x80);
}

}  // namespace

void fill(const Program& program, const Layout& layout, const OutputSection& section, MutableBytes bytes) {
  if (bytes.empty()) return;
  const ElfClass elf_class = program.arch.elf_class;
  constexpr u8 kSetBasicBlock = 7;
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
    case Filler::debug_unit: fill_with_unit(bytes, layout.filler_abbreviation, elf_class); break;
    case Filler::macro_unit: fill_with_macro_units(bytes); break;
    case Filler::line_program: std::ranges::fill(bytes, kSetBasicBlock); break;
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

u64 gap_behind(const Roster& roster, size_t index) {
  return index + 1 == roster.size() ? 0 : roster[index + 1].extent.offset - roster[index].extent.end();
}

void cover_gap(const Program& program, const Layout& layout, const OutputSection& section, const Run& run, u64 gap,
               Image& image) {
  const ElfClass elf_class = program.arch.elf_class;
  const u64 start = section.offset + run.extent.offset;
  const u64 end = start + run.extent.size;
  if (has_unit_lengths(section.filler) && run.extensible) {
    const u64 length = run.extent.size + gap - run.last_unit - (run.long_length ? 12 : 4);
    image.put(start + run.last_unit + (run.long_length ? 4 : 0), bytes_of(length).first(run.long_length ? 8 : 4));
  }

  if (!run.extensible) return;
  const u64 pair_size = 2 * elf_class.word_size();
  if (section.filler == Filler::address_ranges || section.filler == Filler::address_pairs) {
    // An empty range, or the choice of a base address.
    const u64 first = section.filler == Filler::address_ranges ? 1 : UINT64_MAX;
    lengthen_pair_list(image.region(end - pair_size, pair_size + gap), first, elf_class);
  } else if (section.filler == Filler::location_pairs) {
    lengthen_location_pairs(image.region(end - pair_size, pair_size + gap), elf_class);
  } else if (section.filler == Filler::location_list) {
    lengthen_location_list(image.region(end - 1, 1 + gap), elf_class);
  } else {
    fill(program, layout, section, {run.extent.end(), gap}, image);
  }
}

}  // namespace reweld
