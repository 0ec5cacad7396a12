// .eh_frame. Each input writes the records of its live functions.

#include "sections.h"

namespace reweld {

const SyntheticSection kFrames{
    .id = SectionId::frames,
    .header = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, kWordSize},
    .slots = Filler::frame,
    .is_needed = [](const Program& program,
                    const Layout& layout) { return layout.kind.padded || program.options.eh_frame_header; },
};

}  // namespace reweld
