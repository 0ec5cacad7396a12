// .eh_frame. Each input writes the records of its live functions.

#include "sections.h"

namespace reweld {

const SyntheticSection kFrames{
    .id = SectionId::frames,
    .describe =
        [](const Program& program, const LayoutKind&) {
          return made_of_slots(section_called(".eh_frame", SHT_PROGBITS, SHF_ALLOC, word_size_of(program)),
                               Filler::frame);
        },
    .is_needed = [](const Program& program,
                    const Layout& layout) { return layout.kind.padded || program.options.eh_frame_header; },
};

}  // namespace reweld
