// .eh_frame. Each input writes the records of its live functions.

#include "sections.h"

namespace reweld {

const SyntheticSection kFrames{
    .id = SectionId::frames,
    .header = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, kWordSize},
    .slots = Filler::frame,
    .is_in_objects = true,
    // A terminator would hide the frames of the objects that a later link puts behind this one.
    .prepare =
        [](const Program& program, const LayoutKind&, OutputSection& section) {
          if (program.options.is_relocatable()) section.filler = Filler::zeros;
        },
    .is_needed =
        [](const Program& program, const Layout& layout) {
          return layout.kind.padded || (program.options.eh_frame_header && !program.options.is_relocatable());
        },
};

}  // namespace reweld
