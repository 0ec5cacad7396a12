// Where code and data happen to lie changes a program's speed by more than many optimisations do. Timing it with
// several seeds averages that out.

#include <random>
#include <set>

#include "reweld/arrange/arrange.h"
#include "reweld/layout/segments.h"

namespace reweld {

void pad_at_random(const Program& program, Placement& placement) {
  constexpr u64 kOneIn = 16;
  std::mt19937_64 random(*program.options.arrangement.padding_seed);
  // The program may walk through other sections.
  constexpr std::array kPadded{SectionId::text, SectionId::rodata,       SectionId::relro_data, SectionId::data,
                               SectionId::bss,  SectionId::large_rodata, SectionId::large_data, SectionId::large_bss};
  std::set<SectionId> shifted;
  for (const OpenInput* input : program.rendered()) {
    for (Contribution& part : placement[input->id].contributions) {
      if (part.content != Content::section || part.size == 0 || std::ranges::count(kPadded, part.output) == 0) continue;
      // The first gap moves all that follows within its pages.
      if (shifted.insert(part.output).second) part.size += align_up(random() % kSmallestPageSize, part.alignment());
      if (random() % kOneIn == 0) part.size += part.alignment();
    }
  }
}

}  // namespace reweld
