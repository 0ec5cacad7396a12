#pragma once

#include "reweld/layout/layout.h"
#include "reweld/render/image.h"

namespace reweld {

// The gap behind a run of a chain, and all that decides its bytes beside the run itself.
struct ChainGap {
  u64 size = 0;
  // In .debug_info: the location list that the filler unit owns, if any.
  SectionId list_section = SectionId::none;
  u64 list_offset = 0;
  // In a section of location lists: the gap is a list of its own, which a filler unit owns.
  bool is_owned = false;
  bool operator==(const ChainGap&) const = default;
};

// One for each run of the chain.
std::vector<ChainGap> gaps_of(const Layout& layout, SectionId chain);

// Makes a chain valid across the gap behind a run, even one that was covered for another gap before.
void cover_gap(const Program& program, const Layout& layout, const OutputSection& section, const Run& run,
               const ChainGap& gap, Image& image);

}  // namespace reweld
