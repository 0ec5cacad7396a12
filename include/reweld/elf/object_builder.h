#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "reweld/elf/elf_file.h"

namespace reweld {

// Assembles a relocatable object in memory, with any number of sections.
class ObjectBuilder {
 public:
  struct Section {
    std::string name;
    SectionHeader header;  // Its size counts only if the type is SHT_NOBITS.
    std::vector<u8> content;
    std::vector<Relocation> relocations;
    u32 group = 0;
  };

  ObjectBuilder(ElfClass elf_class, u16 machine) : class_(elf_class), machine_(machine) {}

  u32 add_section(std::string_view name, SectionHeader header, u32 group = 0);
  // Before its members. Its header's `info` is to be set to the signature symbol.
  u32 add_group(bool comdat);
  // Says whether the code needs an executable stack.
  void add_stack_note(bool executable);
  Section& operator[](u32 index) { return sections_[index]; }
  [[nodiscard]] u32 section_count() const { return sections_.size(); }

  // Local symbols come first. A `section` other than 0 replaces the symbol's own.
  u32 add_symbol(std::string_view name, ElfSymbol symbol, u32 section = 0);

  std::vector<u8> finish(u8 abi = ELFOSABI_NONE) &&;

 private:
  void add_symbol_tables();
  void add_relocation_section(u32 target, u32 symbol_table);

  ElfClass class_;
  u16 machine_;
  std::deque<Section> sections_{1};
  std::vector<ElfSymbol> symbols_{1};
  std::vector<u32> symbol_sections_{0};
  std::vector<u8> symbol_names_{0};
  u32 local_count_ = 1;
};

// Parts of the same job, for changing a finished file.
u32 append_name(std::vector<u8>& table, std::string_view name);
SectionHeader relocation_header(ElfClass elf_class, u32 target, u32 symbol_table);
template <class Record>
std::vector<u8> encode_records(ElfClass elf_class, const std::vector<Record>& records, u64 each) {
  std::vector<u8> bytes(records.size() * each);
  for (size_t i = 0; i < records.size(); i++) elf_class.write(&bytes[i * each], records[i]);
  return bytes;
}

// A copy of `file`, whose bytes are `image`, with these section headers. What is loaded stays where it is, and the rest
// is laid out again behind it, with the bytes in `contents` where that has any.
std::vector<u8> rebuild_unloaded_part(const ElfFile& file, Bytes image, std::vector<SectionHeader> sections,
                                      std::span<const std::vector<u8>> contents,
                                      std::optional<u32> new_name_table = {});

}  // namespace reweld
