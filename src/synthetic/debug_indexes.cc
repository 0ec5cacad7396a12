// The headers of the debuggers' indexes. The folder `index` sizes and writes them.

#include "sections.h"

namespace reweld {

const SyntheticSection kDebugNames{
    .id = SectionId::debug_names,
    .header = {".debug_names", SHT_PROGBITS, 0, {4}},
    .is_needed = never_when_empty,
};

const SyntheticSection kGdbIndex{
    .id = SectionId::gdb_index,
    .header = {".gdb_index", SHT_PROGBITS, 0, {4}},
    .is_needed = never_when_empty,
};

}  // namespace reweld
