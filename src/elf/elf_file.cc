#include "reweld/elf/elf_file.h"

#include <bit>

namespace reweld {

FileFormat format_of(Bytes content) {
  const std::string_view text = as_text(content);
  if (text.starts_with("!<arch>\n")) return FileFormat::archive;
  if (text.starts_with("!<thin>\n")) return FileFormat::thin_archive;
  if (text.starts_with("BC\xc0\xde") || text.starts_with("\xde\xc0\x17\x0b")) return FileFormat::bitcode;
  if (!text.starts_with(ELFMAG)) return FileFormat::unknown;
  // One too short to have a type is reported as a truncated object.
  const u16 type = content.size() < sizeof(Elf32_Ehdr) ? ET_REL : load<u16>(&content[EI_NIDENT]);
  if (type == ET_REL) return FileFormat::object;
  return type == ET_DYN ? FileFormat::shared_library : FileFormat::other_elf;
}

ElfFile::ElfFile(std::string name, Bytes content) : name_(std::move(name)), content_(content) {
  if (!as_text(content).starts_with(ELFMAG)) reject("not an ELF file");
  class_ = ElfClass(content.size() <= EI_CLASS || content[EI_CLASS] != ELFCLASS32);
  if (content.size() < class_.file_header_size()) reject("truncated: the file ends within its ELF header");
  header_ = class_.read_file_header(content.data());
  read_section_headers();

  for (const SectionHeader& section : sections_.subspan(1)) {
    if (section.type != SHT_NOBITS &&
        (section.offset > content.size() || section.size > content.size() - section.offset)) {
      reject("truncated: section ", &section - sections_.data(), " lies past the end of the file");
    }
  }
  section_names_ = string_table(section_name_table());
  for (const SectionHeader& section : sections_) {
    if (!section_names_.contains(section.name)) reject("a section's name lies outside the table of names");
    if (section.alignment > kMaxAlignment || std::popcount(section.alignment) > 1) {
      reject("section ", section_names_[section.name], " has the alignment ", hex(section.alignment),
             ", which is not a power of two up to ", hex(kMaxAlignment));
    }
    if (section.size > kMaxSectionSize) {
      reject("section ", section_names_[section.name], " is larger than the limit of ", hex(kMaxSectionSize), " bytes");
    }
  }
}

void ElfFile::read_section_headers() {
  const u64 start = header_.section_headers;
  const u64 each = class_.section_header_size();
  if (start == 0) reject("has no section headers");
  const u64 room = start < content_.size() ? (content_.size() - start) / each : 0;
  // A count that does not fit the file header is kept in the first section header.
  u64 count = header_.section_count;
  if (count == 0 && room != 0) count = class_.read_section_header(&content_[start]).size;
  if (count == 0 || count > room) reject("truncated: the section headers lie past the end of the file");
  if (class_.is_wide()) {
    sections_ = {reinterpret_cast<const SectionHeader*>(&content_[start]), count};
    return;
  }
  for (u64 i = 0; i < count; i++) own_sections_.push_back(class_.read_section_header(&content_[start + i * each]));
  sections_ = own_sections_;
}

u32 ElfFile::find_section(u32 type) const {
  for (u32 i = 1; i < sections_.size(); i++) {
    if (sections_[i].type == type) return i;
  }
  return 0;
}

std::vector<ElfFile::SymbolWarning> ElfFile::symbol_warnings() const {
  constexpr std::string_view kPrefix = ".gnu.warning";
  std::vector<SymbolWarning> warnings;
  for (u32 i = 1; i < sections_.size(); i++) {
    if (sections_[i].type != SHT_PROGBITS || sections_[i].flags != 0 || !has_section_prefix(section_name(i), kPrefix))
      continue;
    const std::string_view text = as_text(stored_bytes(i));
    warnings.push_back({section_name(i).substr(std::min(kPrefix.size() + 1, section_name(i).size())),
                        text.substr(0, text.find('\0'))});
  }
  return warnings;
}

StringTable ElfFile::string_table(u32 index) const {
  const Bytes bytes = index < sections_.size() && sections_[index].type == SHT_STRTAB ? stored_bytes(index) : Bytes{};
  if (bytes.empty() || bytes.back() != 0) reject("section ", index, " is not a valid string table");
  return StringTable(bytes);
}

std::span<const ElfSymbol> ElfFile::read_symbols(u32 index) {
  const Bytes bytes = stored_bytes(index);
  const u64 count = bytes.size() / class_.symbol_size();
  std::span<const ElfSymbol> symbols{reinterpret_cast<const ElfSymbol*>(bytes.data()), count};
  if (!class_.is_wide()) {
    for (u64 i = 0; i < count; i++) own_symbols_.push_back(class_.read_symbol(&bytes[i * class_.symbol_size()]));
    symbols = own_symbols_;
  }
  const StringTable names = string_table(sections_[index].link);
  for (const ElfSymbol& symbol : symbols) {
    if (!names.contains(symbol.name)) reject("a symbol's name lies outside the table of names");
  }
  return symbols;
}

SectionHeader& ElfFile::edit_section(u32 index) {
  if (own_sections_.empty()) own_sections_.assign(sections_.begin(), sections_.end());
  sections_ = own_sections_;
  return own_sections_[index];
}

}  // namespace reweld
