#pragma once

#include <deque>
#include <string>
#include <vector>

#include "reweld/elf/format.h"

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

// Appends a section's content to a file that is being assembled, and notes its place in `header`.
void append_section(std::vector<u8>& file, SectionHeader& header, Bytes content);

// Ends a file with its section headers, and writes `header`, brought up to date, at its start.
void append_section_headers(std::vector<u8>& file, ElfClass elf_class, FileHeader header,
                            std::vector<SectionHeader> sections, u32 section_names);

}  // namespace reweld
