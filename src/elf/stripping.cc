#include <zlib.h>

#include <algorithm>

#include "reweld/elf/object_builder.h"
#include "reweld/elf/stripping.h"

namespace reweld {

std::vector<u8> without_section_headers(Bytes image) {
  const ElfFile file("the output", image);
  const ElfClass elf_class = file.elf_class();
  FileHeader header = file.header();
  const u64 end_of_headers = header.program_headers + header.program_header_count * elf_class.program_header_size();
  u64 end = end_of_headers;
  for (u64 at = header.program_headers; at < end_of_headers; at += elf_class.program_header_size()) {
    const ProgramHeader segment = elf_class.read_program_header(&image[at]);
    if (segment.file_size != 0) end = std::max(end, segment.offset + segment.file_size);
  }
  std::vector<u8> result(image.data(), image.data() + std::min<u64>(end, image.size()));
  header.section_headers = header.section_count = header.section_names = 0;
  elf_class.write(result.data(), header);
  return result;
}

std::vector<u8> debug_file_of(Bytes image) {
  const ElfFile file("the output", image);
  std::vector<SectionHeader> sections(file.sections().begin(), file.sections().end());
  for (SectionHeader& section : sections) {
    if (!section.is_allocated() || section.type == SHT_NOTE) continue;
    section.type = SHT_NOBITS;
    section.offset = 0;
  }
  return rebuild_unloaded_part(file, image, sections, std::vector<std::vector<u8>>(sections.size()));
}

// The loaded sections come first among the headers, so they keep their numbers.
std::vector<u8> with_link_to_debug_file(Bytes image, std::string_view name, Bytes debug_file) {
  const ElfFile file("the output", image);
  std::vector<SectionHeader> sections(file.sections().begin(), file.sections().end());
  while (sections.size() > 1 && !sections.back().is_allocated()) sections.pop_back();
  for (SectionHeader& section : sections) section.link = section.link < sections.size() ? section.link : 0;

  std::vector<u8> link(name.begin(), name.end());
  link.resize(align_up(name.size() + 1, 4) + 4);
  store<u32>(&link[link.size() - 4], crc32_z(0, debug_file.data(), debug_file.size()));
  const Bytes old_names = file.stored_bytes(file.section_name_table());
  std::vector<u8> names(old_names.begin(), old_names.end());
  std::vector<std::vector<u8>> contents(sections.size());
  sections.push_back({.name = append_name(names, ".gnu_debuglink"), .type = SHT_PROGBITS, .alignment = 4});
  contents.push_back(std::move(link));
  sections.push_back(file.sections()[file.section_name_table()]);
  contents.push_back(std::move(names));
  return rebuild_unloaded_part(file, image, std::move(sections), contents, contents.size() - 1);
}

}  // namespace reweld
