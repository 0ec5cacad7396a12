#include "reweld/elf/format.h"

namespace reweld {
namespace {

constexpr u32 narrow(u64 value) { return static_cast<u32>(value); }

template <class Header>
FileHeader widen_file_header(const Header& from) {
  return {from.e_ident[EI_OSABI], from.e_type,  from.e_machine, from.e_entry,   from.e_phoff,
          from.e_shoff,           from.e_phnum, from.e_shnum,   from.e_shstrndx};
}

template <class Header>
Header encode_file_header(const FileHeader& from, ElfClass elf_class) {
  Header to{};
  std::memcpy(to.e_ident, ELFMAG, SELFMAG);
  to.e_ident[EI_CLASS] = elf_class.is_wide() ? ELFCLASS64 : ELFCLASS32;
  to.e_ident[EI_DATA] = ELFDATA2LSB;
  to.e_ident[EI_VERSION] = EV_CURRENT;
  to.e_ident[EI_OSABI] = from.abi;
  to.e_type = from.type;
  to.e_machine = from.machine;
  to.e_version = EV_CURRENT;
  to.e_entry = from.entry;
  to.e_phoff = from.program_headers;
  to.e_shoff = from.section_headers;
  to.e_ehsize = sizeof(Header);
  to.e_phentsize = from.program_header_count == 0 ? 0 : elf_class.program_header_size();
  to.e_phnum = from.program_header_count;
  to.e_shentsize = elf_class.section_header_size();
  to.e_shnum = from.section_count;
  to.e_shstrndx = from.section_names;
  return to;
}

}  // namespace

FileHeader ElfClass::read_file_header(const u8* from) const {
  return wide_ ? widen_file_header(load<Elf64_Ehdr>(from)) : widen_file_header(load<Elf32_Ehdr>(from));
}

ProgramHeader ElfClass::read_program_header(const u8* from) const {
  if (wide_) return load<ProgramHeader>(from);
  const auto header = load<Elf32_Phdr>(from);
  return {header.p_type,  header.p_flags,  header.p_offset, header.p_vaddr,
          header.p_paddr, header.p_filesz, header.p_memsz,  header.p_align};
}

SectionHeader ElfClass::read_section_header(const u8* from) const {
  if (wide_) return load<SectionHeader>(from);
  const auto header = load<Elf32_Shdr>(from);
  return {header.sh_name, header.sh_type, header.sh_flags, header.sh_addr,      header.sh_offset,
          header.sh_size, header.sh_link, header.sh_info,  header.sh_addralign, header.sh_entsize};
}

ElfSymbol ElfClass::read_symbol(const u8* from) const {
  if (wide_) return load<ElfSymbol>(from);
  const auto symbol = load<Elf32_Sym>(from);
  return {symbol.st_name, symbol.st_info, symbol.st_other, symbol.st_shndx, symbol.st_value, symbol.st_size};
}

void ElfClass::write(u8* to, const FileHeader& header) const {
  if (wide_) return store(to, encode_file_header<Elf64_Ehdr>(header, *this));
  store(to, encode_file_header<Elf32_Ehdr>(header, *this));
}

void ElfClass::write(u8* to, const ProgramHeader& header) const {
  if (wide_) return store(to, header);
  store(to, Elf32_Phdr{header.type, narrow(header.offset), narrow(header.address), narrow(header.load_address),
                       narrow(header.file_size), narrow(header.memory_size), header.flags, narrow(header.alignment)});
}

void ElfClass::write(u8* to, const SectionHeader& header) const {
  if (wide_) return store(to, header);
  store(to,
        Elf32_Shdr{header.name, header.type, narrow(header.flags), narrow(header.address), narrow(header.offset),
                   narrow(header.size), header.link, header.info, narrow(header.alignment), narrow(header.entry_size)});
}

void ElfClass::write(u8* to, const ElfSymbol& symbol) const {
  if (wide_) return store(to, symbol);
  store(to,
        Elf32_Sym{symbol.name, narrow(symbol.value), narrow(symbol.size), symbol.info, symbol.other, symbol.section});
}

void ElfClass::write(u8* to, const DynamicEntry& entry) const {
  write_word(to, entry.tag);
  write_word(to + word_size(), entry.value);
}

u32 gnu_hash(std::string_view name) {
  u32 hash = 5381;
  for (const u8 letter : name) hash = hash * 33 + letter;
  return hash;
}

u32 sysv_hash(std::string_view name) {
  u32 hash = 0;
  for (const u8 letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

// An even word is an address, and the bits of an odd one stand for the words that follow.
std::vector<u64> unpack_relative_relocations(Bytes table, ElfClass elf_class) {
  const u64 word_size = elf_class.word_size();
  std::vector<u64> addresses;
  for (u64 at = 0, next = 0; at + word_size <= table.size(); at += word_size) {
    const u64 word = elf_class.read_word(&table[at]);
    if (word % 2 == 0) {
      addresses.push_back(word);
      next = word + word_size;
      continue;
    }
    for (u64 bit = 1; bit < 8 * word_size; bit++, next += word_size) {
      if ((word >> bit & 1) != 0) addresses.push_back(next);
    }
  }
  return addresses;
}

}  // namespace reweld
