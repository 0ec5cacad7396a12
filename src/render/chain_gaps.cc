// What stands between the debug units of two inputs. Each form was checked against gdb, lldb, valgrind, readelf,
// elfutils and llvm-dwarfdump; plain zeros break most of them.
//
// Location lists are the hard case. readelf visits them through the units that refer to them, and reports any byte that
// it does not meet on the way. Lengthening the last list takes a new entry, for which gcc's list of views has no
// counterpart, and readelf reports that too. So the gap becomes a list of its own, and the next filler unit in
// .debug_info refers to it. The last list is lengthened only where that cannot be: a table of offsets admits no further
// list, but clang, which writes those, writes no views.
#include <algorithm>

#include "reweld/layout/contents.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

// The gap behind a run of a chain, and all that decides its bytes beside the run itself.
struct ChainGap {
  u64 size = 0;
  // In .debug_info: the location list that the filler unit owns, if any.
  SectionId list_section = SectionId::none;
  SectionOffset list_offset{};
  // In a section of location lists: the gap is a list of its own, which a filler unit owns.
  bool is_owned = false;
  bool operator==(const ChainGap&) const = default;
};

// A gap is named by the index of the run before it.
struct OwnedList {
  size_t owner;  // In .debug_info.
  SectionId section;
  size_t run;
};

std::vector<OwnedList> owned_lists(const Layout& layout) {
  std::map<InputId, OwnedList> last_lists;
  for (const SectionId id : kLocationChains) {
    const RunList& runs = layout.runs(id);
    for (size_t i = 0; i < runs.size(); i++) {
      if (gap_behind(runs, i) != 0 && !runs[i].has_offset_table) last_lists[runs[i].input] = {0, id, i};
    }
  }
  std::vector<OwnedList> owned;
  if (last_lists.empty()) return owned;
  const RunList& units = layout.runs(SectionId::debug_info);
  const OwnedList* waiting = nullptr;
  for (size_t i = 0; i < units.size(); i++) {
    if (const auto found = last_lists.find(units[i].input); found != last_lists.end()) waiting = &found->second;
    if (waiting == nullptr || gap_behind(units, i) == 0) continue;
    owned.push_back({i, waiting->section, waiting->run});
    waiting = nullptr;
  }
  return owned;
}

// A unit whose only entry has a description as long as the gap. Its version tells in which section its list is.
void fill_with_unit(MutableBytes bytes, const ChainGap& gap, u32 abbreviations, ElfClass elf_class) {
  constexpr u8 kCompileUnit = 1;
  u8* next = bytes.data();
  auto put = [&]<class T>(T value) { store<T>(std::exchange(next, next + sizeof(T)), value); };
  const u8 address_size = elf_class.word_size();
  put(static_cast<u32>(bytes.size() - 4));
  if (gap.list_section == SectionId::debug_loclists) {
    put(u16{5});
    put(kCompileUnit);
    put(address_size);
    put(abbreviations);
  } else {
    put(u16{4});
    put(abbreviations);
    put(address_size);
  }
  put(gap.list_section == SectionId::none ? kPlainFillerCode : kListOwnerFillerCode);
  if (gap.list_section != SectionId::none) put(static_cast<u32>(gap.list_offset));
  std::fill(next, &bytes.back(), ' ');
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
  MutableBytes rest = from_terminator;
  for (; rest.size() >= step + kTailSize || rest.size() == step + 1; rest = rest.subspan(step)) rest[0] = kBaseAddress;
  if (rest.size() < kTailSize) return;
  rest[0] = kOffsetPair;
  std::ranges::fill(rest.subspan(1, rest.size() - kTailSize), 0x80);
}

// One for each run of the chain.
std::vector<ChainGap> gaps_of(const Layout& layout, SectionId chain) {
  const RunList& runs = layout.runs(chain);
  std::vector<ChainGap> gaps(runs.size());
  for (size_t i = 0; i < runs.size(); i++) gaps[i].size = gap_behind(runs, i);
  if (chain != SectionId::debug_info && !is_location_chain(chain)) return gaps;
  for (const auto& [owner, section, run] : owned_lists(layout)) {
    if (chain == section) gaps[run].is_owned = true;
    if (chain != SectionId::debug_info) continue;
    gaps[owner].list_section = section;
    gaps[owner].list_offset = layout.runs(section)[run].extent.end();
  }
  return gaps;
}

// Makes a chain valid across the gap behind a run, even one that was covered for another gap before.
void cover_gap(const Output& output, const OutputSection& section, const Run& run, const ChainGap& gap) {
  if (!run.extensible) return;
  Image& image = output.image;
  const ElfClass elf_class = output.program.arch.elf_class;
  const FileOffset start = section.offset + run.extent.offset;
  if (has_unit_lengths(section.filler)) {
    const u64 length = run.extent.size + gap.size - run.last_unit - (run.long_length ? 12 : 4);
    image.put(start + run.last_unit + (run.long_length ? 4 : 0), bytes_of(length).first(run.long_length ? 8 : 4));
  }

  const u64 terminator_size = list_terminator_size(section.filler, elf_class);
  if (terminator_size + gap.size == 0) return;
  MutableBytes bytes = image.region(start + run.extent.size - terminator_size, terminator_size + gap.size);
  std::ranges::fill(bytes, 0);
  if (gap.is_owned) bytes = bytes.last(gap.size);
  constexpr u8 kSetBasicBlock = 7;
  switch (section.filler) {
    case Filler::debug_unit: fill_with_unit(bytes, gap, raw(output.layout.filler_abbreviation), elf_class); break;
    case Filler::macro_unit: fill_with_macro_units(bytes); break;
    case Filler::line_program: std::ranges::fill(bytes, kSetBasicBlock); break;
    case Filler::address_ranges: lengthen_pair_list(bytes, 1, elf_class); break;          // With empty ranges.
    case Filler::address_pairs: lengthen_pair_list(bytes, UINT64_MAX, elf_class); break;  // With base addresses.
    case Filler::location_pairs: lengthen_location_pairs(bytes, elf_class); break;
    case Filler::location_list: lengthen_location_list(bytes, elf_class); break;
    default: break;
  }
}

bool may_have_other_gaps(const Layout& layout, SectionId id) {
  auto is_new = [&](SectionId chain) { return layout.has_new_runs(chain); };
  if (id != SectionId::debug_info && !is_location_chain(id)) return layout[id].packing == Packing::chain && is_new(id);
  // Gaps in these refer to each other.
  return is_new(SectionId::debug_info) || std::ranges::any_of(kLocationChains, is_new);
}

}  // namespace

void cover_chain_gaps(const Output& output) {
  const Layout& layout = output.layout;
  for (const SectionId id : layout.ids()) {
    if (!layout.kind.padded || !may_have_other_gaps(layout, id) || layout.runs(id).empty()) continue;
    std::vector<ChainGap> covered(output.program.inputs.size());
    const RunList& old = output.old_layout.runs(id);
    const std::vector<ChainGap> old_gaps = gaps_of(output.old_layout, id);
    for (size_t i = 0; i < old.size(); i++) {
      if (output.program.find_open(old[i].input) == nullptr) covered[index_of(old[i].input)] = old_gaps[i];
    }
    const RunList& runs = layout.runs(id);
    const std::vector<ChainGap> gaps = gaps_of(layout, id);
    for (size_t i = 0; i < runs.size(); i++) {
      if (gaps[i] != covered[index_of(runs[i].input)]) cover_gap(output, layout[id], runs[i], gaps[i]);
    }
  }
}

}  // namespace reweld
