// .interp names the dynamic loader.

#include "sections.h"

namespace reweld {

const SyntheticSection kInterpreter{
    .id = SectionId::interpreter,
    .header = {".interp", SHT_PROGBITS, SHF_ALLOC},
    .is_needed = never_when_empty,
    .size = [](const Program& program,
               const Layout&) { return program.interpreter().empty() ? 0 : program.interpreter().size() + 1; },
    .write =
        [](const Output& output) {
          copy_bytes(output.all_of(SectionId::interpreter).data(), as_bytes(output.program.interpreter()));
        },
};

}  // namespace reweld
