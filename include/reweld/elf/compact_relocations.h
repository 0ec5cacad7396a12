#pragma once

#include <optional>
#include <vector>

#include "reweld/elf/format.h"

namespace reweld {

// The content of an SHT_CREL section.
struct CompactRelocations {
  std::vector<Relocation> relocations;
  bool has_addends = false;
};

// Empty if it is cut short.
std::optional<CompactRelocations> decode_compact_relocations(Bytes bytes, ElfClass elf_class);

}  // namespace reweld
