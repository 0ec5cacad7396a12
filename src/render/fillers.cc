// A padded output has gaps: slack behind each contribution, holes where one has left, and reserves. Unwinders, loaders
// and debuggers walk through sections record by record, and zeros would stop or break most of them. So a gap holds a
// filler: records that are valid and mean nothing. Each form was checked against gdb, lldb, valgrind, readelf, elfutils
// and llvm-dwarfdump.

#include <algorithm>

#include "reweld/render/render.h"

namespace reweld {
namespace {

template <class Record>
void repeat(MutableBytes bytes, u64 each, ElfClass elf_class, const Record& record) {
  for (u64 at = 0; at + each <= bytes.size(); at += each) elf_class.write(&bytes[at], record);
}

// A zero length would end the unwinder's walk, so a hole is covered by a CIE that nothing uses.
void fill_with_cie(MutableBytes bytes, const Arch& arch) {
  store<u32>(bytes.data(), bytes.size() - 4);
  const u8 data_alignment = 0x80 - arch.elf_class.word_size();
  copy_bytes(&bytes[8], std::array<u8, 5>{1, 0, 1, data_alignment, arch.return_address_register});
}

// In a dense section that is the padding between runs, and within those that are rendered anew.
void fill_between_runs(const Output& output, SectionId id) {
  const RunList& runs = output.layout.runs(id);
  for (size_t i = 0; i < runs.size(); i++) {
    if (output.program.find_open(runs[i].input) != nullptr) fill(output, id, runs[i].extent);
    fill(output, id, {runs[i].extent.end(), gap_behind(runs, i)});
  }
}

void fill_freed_space(const Output& output, SectionId id) {
  const OutputSection& old = output.old_section(id);
  const OutputSection& section = output.layout[id];
  if (section.packing == Packing::dense && output.layout.has_new_runs(id)) fill_between_runs(output, id);
  for (const SectionExtent hole : section.holes) {
    if (!std::ranges::binary_search(old.holes, hole)) fill(output, id, hole);
  }
  const bool stayed = old.offset == section.offset;
  // What a loaded section gives up has to be cleared. The room that any other gives up may be its follower's by now.
  const u64 limit = section.is_allocated() ? UINT64_MAX : section.capacity;
  if (section.padded) {
    const bool was_filled = stayed && old.padded && old.capacity == section.capacity;
    const u64 end = std::max(std::min(old.size, limit), was_filled ? section.size : section.capacity);
    fill(output, id, {section.end(), end - section.size});
  } else if (const u64 end = std::min(old.padded ? old.capacity : old.size, limit); stayed && section.size < end) {
    std::ignore = output.region(id, {section.end(), end - section.size});
  }
}

}  // namespace

void repeat_pattern(MutableBytes bytes, std::string_view pattern) {
  std::ranges::fill(bytes, pattern[0]);
  for (u64 at = 0; pattern.size() > 1 && at < bytes.size(); at++) bytes[at] = pattern[at % pattern.size()];
}

void fill_unused_space(const Output& output) {
  for (const SectionId id : output.layout.ids()) {
    if (output.layout[id].present && output.layout[id].is_in_file()) fill_freed_space(output, id);
  }
  for (const auto& [id, extent, pattern] : output.layout.scripted.fills)
    repeat_pattern(output.region(id, extent), pattern);
}

void fill(const Program& program, const Layout& layout, const OutputSection& section, MutableBytes bytes) {
  if (bytes.empty()) return;
  const Arch& arch = program.arch;
  const ElfClass elf_class = arch.elf_class;
  switch (section.filler) {
    case Filler::traps: repeat_pattern(bytes, arch.trap); break;
    case Filler::nops: repeat_pattern(bytes, arch.nop); break;
    case Filler::frame: fill_with_cie(bytes, arch); break;
    case Filler::relocation:  // A NONE relocation is rejected by some tools, so this one aims at a spare word.
      repeat(bytes, elf_class.relocation_size(), elf_class,
             Relocation{raw(layout[SectionId::got].address), arch.dynamic.relative});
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

void fill(const Output& output, SectionId id, SectionExtent extent) {
  fill(output.program, output.layout, output.layout[id], output.region(id, extent));
}

u8* claim_slot(const Output& output, const Contribution& contribution) {
  const OutputSection& section = output.layout[contribution.output];
  if (!section.is_in_file() || contribution.capacity == 0) return nullptr;
  const MutableBytes bytes = output.region(contribution.output, {contribution.offset, contribution.capacity});
  fill(output.program, output.layout, section, bytes.subspan(contribution.size));
  return bytes.data();
}

}  // namespace reweld
