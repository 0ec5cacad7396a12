// .relr.dyn holds relative relocations as bitmaps. Each input writes its own.

#include "sections.h"

namespace reweld {

const SyntheticSection kPackedRelocations{
    .id = SectionId::packed_relocations,
    .header = {".relr.dyn", kSectionRelr, SHF_ALLOC, kWordSize, kWordSize},
    .slots = Filler::packed_relocation,
    .is_needed =
        [](const Program& program, const Layout& layout) {
          return if_padded_and_dynamic(program, layout) && program.options.pack_relative_relocations;
        },
};

}  // namespace reweld
