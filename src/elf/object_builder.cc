#include "reweld/elf/object_builder.h"

#include <algorithm>
#include <utility>

#include "reweld/base/error.h"

namespace reweld {
namespace {

void append_section(std::vector<u8>& file, SectionHeader& header, Bytes content) {
  constexpr u64 kLargestUsefulAlignment = 64;  // Nothing here is mapped.
  file.resize(align_up(file.size(), std::clamp<u64>(u64{header.alignment}, 1, kLargestUsefulAlignment)));
  header.offset = file.size();
  if (header.type != SHT_NOBITS) header.size = content.size();
  append_bytes(file, content);
}

void append_section_headers(std::vector<u8>& file, ElfClass elf_class, FileHeader header,
                            std::vector<SectionHeader> sections, u32 section_names) {
  // Numbers that do not fit the file header go in the first section header.
  header.section_count = sections.size() < SHN_LORESERVE ? sections.size() : 0;
  sections[0].size = header.section_count == 0 ? sections.size() : 0;
  header.section_names = section_names < SHN_LORESERVE ? section_names : SHN_XINDEX;
  sections[0].link = header.section_names == SHN_XINDEX ? section_names : 0;

  file.resize(align_up(file.size(), elf_class.word_size()));
  header.section_headers = file.size();
  append_bytes(file, encode_records(elf_class, sections, elf_class.section_header_size()));
  if (!elf_class.is_wide() && file.size() > UINT32_MAX) fail("the output is larger than 4 GiB, the limit of ELF32");
  elf_class.write(file.data(), header);
}

}  // namespace

u32 ObjectBuilder::add_section(std::string_view name, SectionHeader header, u32 group) {
  const u32 index = sections_.size();
  header.flags = group != 0 ? header.flags | SHF_GROUP : header.flags & ~u64{SHF_GROUP};
  sections_.push_back({.name = std::string(name), .header = header, .group = group});
  if (group != 0) append_bytes(sections_[group].content, bytes_of(index));
  return index;
}

u32 ObjectBuilder::add_group(bool comdat) {
  const u32 index = add_section(".group", {.type = SHT_GROUP, .alignment = 4, .entry_size = 4});
  append_bytes(sections_[index].content, bytes_of<u32>(comdat ? GRP_COMDAT : 0));
  return index;
}

void ObjectBuilder::add_stack_note(bool executable) {
  add_section(".note.GNU-stack", {.type = SHT_PROGBITS, .flags = executable ? SHF_EXECINSTR : 0U, .alignment = 1});
}

u32 ObjectBuilder::add_symbol(std::string_view name, ElfSymbol symbol, u32 section) {
  symbol.name = append_name(symbol_names_, name);
  if (section != 0) symbol.section = section < SHN_LORESERVE ? section : SHN_XINDEX;
  symbols_.push_back(symbol);
  symbol_sections_.push_back(symbol.section == SHN_XINDEX ? section : 0);
  if (symbol.binding() == STB_LOCAL) local_count_ = symbols_.size();
  return symbols_.size() - 1;
}

void ObjectBuilder::add_relocation_section(u32 target, u32 symbol_table) {
  const Section& section = sections_[target];
  const u32 index = add_section(concat(class_.relocation_prefix(), section.name),
                                relocation_header(class_, target, symbol_table), section.group);
  sections_[index].content = encode_records(class_, section.relocations, class_.relocation_size());
}

void ObjectBuilder::add_symbol_tables() {
  const u32 table = sections_.size();
  add_section(".symtab", {.type = SHT_SYMTAB,
                          .link = table + 1,
                          .info = local_count_,
                          .alignment = class_.word_size(),
                          .entry_size = class_.symbol_size()});
  sections_.back().content = encode_records(class_, symbols_, class_.symbol_size());
  add_section(".strtab", {.type = SHT_STRTAB, .alignment = 1});
  sections_.back().content = std::move(symbol_names_);
  if (table > SHN_LORESERVE) {
    add_section(".symtab_shndx", {.type = SHT_SYMTAB_SHNDX, .link = table, .alignment = 4, .entry_size = 4});
    append_bytes(sections_.back().content, bytes_of_all(symbol_sections_));
  }
  for (u32 i = 1; i < table; i++) {
    if (sections_[i].header.type == SHT_GROUP) sections_[i].header.link = table;
    if (!sections_[i].relocations.empty()) add_relocation_section(i, table);
  }
}

std::vector<u8> ObjectBuilder::finish(u8 abi) && {
  add_symbol_tables();
  const u32 names = add_section(".shstrtab", {.type = SHT_STRTAB, .alignment = 1});
  sections_[names].content.push_back(0);
  u64 size = class_.file_header_size();
  for (Section& section : sections_) section.header.name = append_name(sections_[names].content, section.name);
  for (const Section& section : sections_) size += section.content.size() + 2 * class_.section_header_size();

  std::vector<u8> file(class_.file_header_size());
  file.reserve(size);
  std::vector<SectionHeader> headers(1);
  for (u32 i = 1; i < sections_.size(); i++) {
    append_section(file, headers.emplace_back(sections_[i].header), std::exchange(sections_[i].content, {}));
  }
  append_section_headers(file, class_, {.abi = abi, .type = ET_REL, .machine = machine_}, std::move(headers), names);
  return file;
}

u32 append_name(std::vector<u8>& table, std::string_view name) {
  if (name.empty()) return 0;
  const size_t offset = table.size();
  if (offset > UINT32_MAX) fail("the names of the output's symbols or sections take more than 4 GiB");
  append_bytes(table, as_bytes(name));
  table.push_back(0);
  return offset;
}

SectionHeader relocation_header(ElfClass elf_class, u32 target, u32 symbol_table) {
  return {.type = elf_class.has_addends() ? u32{SHT_RELA} : u32{SHT_REL},
          .flags = SHF_INFO_LINK,
          .link = symbol_table,
          .info = target,
          .alignment = elf_class.word_size(),
          .entry_size = elf_class.relocation_size()};
}

std::vector<u8> rebuild_unloaded_part(const ElfFile& file, Bytes image, std::vector<SectionHeader> sections,
                                      std::span<const std::vector<u8>> contents, std::optional<u32> new_name_table) {
  const ElfClass elf_class = file.elf_class();
  const FileHeader& header = file.header();
  auto stays = [&](const SectionHeader& section) { return section.is_allocated() && header.type != ET_REL; };
  u64 fixed = std::max(elf_class.file_header_size(),
                       header.program_headers + header.program_header_count * elf_class.program_header_size());
  for (const SectionHeader& section : sections) {
    if (stays(section)) fixed = std::max(fixed, section.offset + (section.type == SHT_NOBITS ? 0 : section.size));
  }
  const Bytes loaded = image.first(std::min<u64>(fixed, image.size()));
  std::vector<u8> result(loaded.begin(), loaded.end());
  for (u32 i = 1; i < sections.size(); i++) {
    if (!stays(sections[i]))
      append_section(result, sections[i], contents[i].empty() ? file.stored_bytes(i) : Bytes(contents[i]));
  }
  append_section_headers(result, elf_class, header, std::move(sections),
                         new_name_table.value_or(file.section_name_table()));
  return result;
}

}  // namespace reweld
