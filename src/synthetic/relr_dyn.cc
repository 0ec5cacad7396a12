// .relr.dyn holds relative relocations as bitmaps. Each input writes its own.

#include "sections.h"

namespace reweld {

const SyntheticSection kPackedRelocations{
    .id = SectionId::packed_relocations,
    .describe =
        [](const Program& program, const LayoutKind&) {
          const u64 word = word_size_of(program);
          return made_of_slots(section_called(".relr.dyn", kSectionRelr, SHF_ALLOC, word, word),
                               Filler::packed_relocation);
        },
    .is_needed =
        [](const Program& program, const Layout& layout) {
          return if_padded_and_dynamic(program, layout) && program.options.pack_relative_relocations;
        },
};

}  // namespace reweld
