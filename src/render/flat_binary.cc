#include "reweld/render/flat_binary.h"

#include <algorithm>

#include "reweld/base/error.h"

namespace reweld {

std::vector<u8> flatten(const Layout& layout, Bytes image) {
  constexpr u64 kLargestGap = 1024 * kMiB;
  std::vector<const OutputSection*> sections;
  for (const SectionId id : layout.ids()) {
    const OutputSection& section = layout[id];
    // The linker's own notes speak to an ELF loader.
    const bool is_for_loader = id == SectionId::file_header || (section.is_synthetic && section.type == SHT_NOTE);
    if (!is_for_loader && section.present && section.is_allocated() && section.is_in_file() && section.size != 0) {
      sections.push_back(&section);
    }
  }
  std::ranges::sort(sections, {}, &OutputSection::load_address);

  std::vector<u8> memory;
  for (const OutputSection* section : sections) {
    const u64 offset = section->load_address - sections.front()->load_address;
    if (offset > memory.size() + kLargestGap)
      fail("section ", section->name, " loads over 1 GiB behind the one before it, which is too far for a flat binary");
    memory.resize(std::max(memory.size(), offset + section->visible_size()));
    copy_bytes(&memory[offset], image.subspan(raw(section->offset), section->visible_size()));
  }
  return memory;
}

}  // namespace reweld
