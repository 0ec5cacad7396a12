#pragma once

#include <elf.h>

#include "reweld/base/types.h"

// The ELF records in their 64-bit form, which is the only one that the other layers see. They are packed because an
// archive aligns its members to just two bytes.
namespace reweld {

// Newer than some C libraries' <elf.h>.
inline constexpr u32 kSectionRelr = 19;
inline constexpr u32 kSectionCrel = 0x40000014;
inline constexpr i64 kTagRelrSize = 35;
inline constexpr i64 kTagRelr = 36;
inline constexpr i64 kTagRelrEntry = 37;
inline constexpr u32 kCompressZstd = 2;
inline constexpr u64 kSectionRetain = 0x200000;

inline constexpr u16 kHiddenVersion = 0x8000;

struct [[gnu::packed]] SectionHeader {
  u32 name = 0;
  u32 type = 0;
  u64 flags = 0;
  u64 address = 0;
  u64 offset = 0;
  u64 size = 0;
  u32 link = 0;
  u32 info = 0;
  u64 alignment = 0;
  u64 entry_size = 0;

  [[nodiscard]] bool is_allocated() const { return (flags & SHF_ALLOC) != 0; }
  [[nodiscard]] bool holds_relocations() const { return type == SHT_RELA || type == SHT_REL || type == kSectionCrel; }
  // It is in the output only with the section that it links to.
  [[nodiscard]] bool follows_another() const { return (flags & SHF_LINK_ORDER) != 0 && link != 0; }
  // One that belongs to no other section.
  [[nodiscard]] bool is_lone_note() const { return type == SHT_NOTE && (flags & SHF_GROUP) == 0 && !follows_another(); }
};

struct [[gnu::packed]] ElfSymbol {
  u32 name = 0;
  u8 info = 0;
  u8 other = 0;
  u16 section = 0;
  u64 value = 0;
  u64 size = 0;

  [[nodiscard]] u8 type() const { return ELF64_ST_TYPE(info); }
  [[nodiscard]] u8 binding() const { return ELF64_ST_BIND(info); }
  [[nodiscard]] u8 visibility() const { return ELF64_ST_VISIBILITY(other); }
  [[nodiscard]] bool is_undefined() const { return section == SHN_UNDEF; }
  [[nodiscard]] bool is_absolute() const { return section == SHN_ABS; }
  // Targets use their own indices for further kinds of common symbol.
  [[nodiscard]] bool is_common() const {
    return section == SHN_COMMON || (section >= SHN_LOPROC && section <= SHN_HIPROC);
  }
};

constexpr u8 symbol_info(u8 binding, u8 type) { return ELF64_ST_INFO(binding, type); }

struct [[gnu::packed]] Relocation {
  u64 offset = 0;
  u32 type = 0;
  u32 symbol = 0;
  i64 addend = 0;
};

struct ProgramHeader {
  u32 type = 0;
  u32 flags = 0;
  u64 offset = 0;
  u64 address = 0;
  u64 load_address = 0;
  u64 file_size = 0;
  u64 memory_size = 0;
  u64 alignment = 0;
};

struct DynamicEntry {
  i64 tag = 0;
  u64 value = 0;
};

struct FileHeader {
  u8 abi = ELFOSABI_NONE;
  u16 type = 0;
  u16 machine = 0;
  u64 entry = 0;
  u64 program_headers = 0;
  u64 section_headers = 0;
  u16 program_header_count = 0;
  u16 section_count = 0;
  u16 section_names = 0;
};

// Converts records to and from the form of one ELF class. ELF32 relocations have no addend field.
class ElfClass {
 public:
  constexpr explicit ElfClass(bool wide = true) : wide_(wide) {}

  [[nodiscard]] bool is_wide() const { return wide_; }
  [[nodiscard]] bool has_addends() const { return wide_; }
  [[nodiscard]] std::string_view relocation_prefix() const { return has_addends() ? ".rela" : ".rel"; }
  [[nodiscard]] u64 word_size() const { return wide_ ? 8 : 4; }
  [[nodiscard]] u64 file_header_size() const { return wide_ ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr); }
  [[nodiscard]] u64 program_header_size() const { return wide_ ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr); }
  [[nodiscard]] u64 section_header_size() const { return wide_ ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr); }
  [[nodiscard]] u64 symbol_size() const { return wide_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym); }
  [[nodiscard]] u64 relocation_size() const { return wide_ ? sizeof(Elf64_Rela) : sizeof(Elf32_Rel); }
  [[nodiscard]] u64 dynamic_entry_size() const { return 2 * word_size(); }

  [[nodiscard]] u64 read_word(const u8* from) const { return wide_ ? load<u64>(from) : load<u32>(from); }
  [[nodiscard]] FileHeader read_file_header(const u8* from) const;
  [[nodiscard]] ProgramHeader read_program_header(const u8* from) const;
  [[nodiscard]] SectionHeader read_section_header(const u8* from) const;
  [[nodiscard]] ElfSymbol read_symbol(const u8* from) const;
  [[nodiscard]] Relocation read_relocation(const u8* from) const {
    if (wide_) return load<Relocation>(from);
    const auto narrow = load<Elf32_Rel>(from);
    return {narrow.r_offset, ELF32_R_TYPE(narrow.r_info), ELF32_R_SYM(narrow.r_info)};
  }

  void write_word(u8* to, u64 value) const { wide_ ? store(to, value) : store(to, static_cast<u32>(value)); }
  void write(u8* to, const FileHeader& header) const;
  void write(u8* to, const ProgramHeader& header) const;
  void write(u8* to, const SectionHeader& header) const;
  void write(u8* to, const ElfSymbol& symbol) const;
  void write(u8* to, const DynamicEntry& entry) const;
  void write(u8* to, const Relocation& relocation) const {
    if (wide_) return store(to, relocation);
    store(to, Elf32_Rel{static_cast<u32>(relocation.offset), ELF32_R_INFO(relocation.symbol, relocation.type)});
  }

 private:
  bool wide_;
};

// As `.text` and `.text.main` have `.text`, and `.textual` has not.
constexpr bool has_section_prefix(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && (name.size() == prefix.size() || name[prefix.size()] == '.');
}

u32 gnu_hash(std::string_view name);
u32 sysv_hash(std::string_view name);

// The addresses that a table of type SHT_RELR stands for.
std::vector<u64> unpack_relative_relocations(Bytes table, ElfClass elf_class);

}  // namespace reweld
