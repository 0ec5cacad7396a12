// The section headers, and their names in .shstrtab.

#include "reweld/layout/segments.h"
#include "sections.h"

namespace reweld {
namespace {

// Leaves room below the reserved section indices.
constexpr size_t kMaxOutputSections = 65000;

bool is_listed(const OutputSection& section) { return section.present && section.has_header; }

// Tools reject these sections when they are empty, so while they are mere reserves they go by a neutral name and
// type. A header of zeros would not do: tools that rewrite a program take its offset at its word.
bool must_not_be_empty(SectionId id, u32 type) {
  return type == SHT_NOTE || id == SectionId::symbol_versions || id == SectionId::version_definitions ||
         id == SectionId::version_needs || id == SectionId::except_table;
}

SectionHeader header_of(const Output& output, SectionId id) {
  const OutputSection& section = output.layout[id];
  SectionHeader header{
      0, section.type,      section.flags,     raw(section.address), raw(section.offset), section.visible_size(), 0,
      0, section.alignment, section.entry_size};
  for (const SyntheticSection* synthetic : synthetic_sections()) {
    if (synthetic->id != id) continue;
    header.link = header_index_if_present(output.layout, synthetic->header.link);
    if (synthetic->finish_header != nullptr) synthetic->finish_header(output.layout, header);
  }
  if (id == SectionId::file_header) {
    const ElfClass elf_class = output.program.arch.elf_class;
    header.offset = elf_class.file_header_size() +
                    program_headers(output.program, output.layout).size() * elf_class.program_header_size();
    header.address += header.offset;
    header.size -= header.offset;
  }
  return header;
}

void write_section_headers(const Output& output) {
  const ElfClass elf_class = output.program.arch.elf_class;
  u8* const headers = output.all_of(SectionId::section_headers).data();
  u8* const names = output.all_of(SectionId::section_names).data();
  u32 name_offset = 1;
  for (const SectionId id : output.layout.ids()) {
    const OutputSection& section = output.layout[id];
    if (!is_listed(section)) continue;
    SectionHeader header = header_of(output, id);
    const bool is_placeholder = header.size == 0 && must_not_be_empty(id, section.type);
    if (is_placeholder) header = {0, SHT_PROGBITS, header.flags, header.address, header.offset, 0, 0, 0, 1};
    header.name = name_offset;
    elf_class.write(headers + section.header_index * elf_class.section_header_size(), header);
    copy_bytes(names + name_offset,
               as_bytes(is_placeholder ? kPlaceholderName.substr(0, section.name.size()) : section.name));
    name_offset += section.name.size() + 1;
  }
}

}  // namespace

const SyntheticSection kSectionHeaders{
    .id = SectionId::section_headers,
    .header = {"", SHT_PROGBITS, 0, kWordSize},
    .size =
        [](const Program& program, const Layout& layout) {
          if (layout.sections.size() > kMaxOutputSections)
            fail("the output would have more than ", kMaxOutputSections, " sections");
          return (1 + std::ranges::count_if(layout.sections, is_listed)) * program.arch.elf_class.section_header_size();
        },
    .write = write_section_headers,
};

const SyntheticSection kSectionNames{
    .id = SectionId::section_names,
    .header = {".shstrtab", SHT_STRTAB, 0},
    .size =
        [](const Program&, const Layout& layout) {
          u64 size = 1;
          for (const OutputSection& section : layout.sections) size += is_listed(section) ? section.name.size() + 1 : 0;
          return size;
        },
};

}  // namespace reweld
