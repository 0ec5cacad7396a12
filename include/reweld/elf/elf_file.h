#pragma once

#include <string>
#include <vector>

#include "reweld/base/error.h"
#include "reweld/elf/format.h"

namespace reweld {

// Limits far above what compilers emit. They keep sums of sizes from overflowing.
inline constexpr u64 kMaxAlignment = u64{1} << 30;
inline constexpr u64 kMaxSectionSize = u64{1} << 44;

enum class FileFormat : u8 { object, shared_library, other_elf, archive, thin_archive, bitcode, unknown };

FileFormat format_of(Bytes content);

// NUL-terminated strings by offset.
class StringTable {
 public:
  StringTable() = default;
  explicit StringTable(Bytes terminated) : bytes_(terminated) {}
  [[nodiscard]] bool contains(u64 offset) const { return offset < bytes_.size(); }
  std::string_view operator[](u64 offset) const { return reinterpret_cast<const char*>(bytes_.data() + offset); }
  [[nodiscard]] char initial(u64 offset) const { return static_cast<char>(bytes_[offset]); }

 private:
  Bytes bytes_;
};

// The sections of an ELF file. Once constructed, every section's name and extent are known to be sound.
class ElfFile {
 public:
  ElfFile(std::string name, Bytes content);
  ElfFile(const ElfFile&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] ElfClass elf_class() const { return class_; }
  [[nodiscard]] const FileHeader& header() const { return header_; }
  [[nodiscard]] std::span<const SectionHeader> sections() const { return sections_; }
  // The first of that type, or 0.
  [[nodiscard]] u32 find_section(u32 type) const;
  // For a step that visits the headers in no order.
  void prefetch_sections() const {
    for (const SectionHeader& section : sections_) __builtin_prefetch(&section);
  }
  [[nodiscard]] u32 section_name_table() const {
    return header_.section_names == SHN_XINDEX ? sections_[0].link : header_.section_names;
  }
  [[nodiscard]] std::string_view section_name(u32 index) const { return section_names_[sections_[index].name]; }
  // Cheaper than the whole name, which may be as long as a template's.
  [[nodiscard]] char section_name_initial(u32 index) const { return section_names_.initial(sections_[index].name); }

  // As they are in the file.
  [[nodiscard]] Bytes stored_bytes(u32 index) const {
    const SectionHeader& section = sections_[index];
    return section.type == SHT_NOBITS || index == 0 ? Bytes{} : content_.subspan(section.offset, section.size);
  }

  // A section named .gnu.warning.NAME holds a warning for whoever uses the symbol NAME. One without a NAME is for
  // whoever links the file.
  struct SymbolWarning {
    std::string_view symbol;
    std::string_view text;
  };
  [[nodiscard]] std::vector<SymbolWarning> symbol_warnings() const;

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    fail(name_, ": ", parts...);
  }

 protected:
  [[nodiscard]] StringTable string_table(u32 index) const;
  // The names are checked against the table that the section links to. A file has one such section.
  std::span<const ElfSymbol> read_symbols(u32 index);
  SectionHeader& edit_section(u32 index);

 private:
  void read_section_headers();

  std::string name_;
  Bytes content_;
  ElfClass class_;
  FileHeader header_;
  std::span<const SectionHeader> sections_;
  StringTable section_names_;
  std::vector<SectionHeader> own_sections_;
  std::vector<ElfSymbol> own_symbols_;
};

}  // namespace reweld
