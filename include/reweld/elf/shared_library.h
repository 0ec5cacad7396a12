#pragma once

#include "reweld/base/hash.h"
#include "reweld/elf/elf_file.h"

namespace reweld {

struct LibrarySymbol {
  std::string_view name;
  u64 size = 0;         // Only of data.
  u64 alignment = 0;    // Only of data.
  u32 first_alias = 0;  // Among the symbols, the first one that names the same data.
  u16 version = 0;      // An index into the versions; 0 for none.
  u8 type = 0;
  u8 marks = 0;  // What its target keeps beside the visibility.
  bool defined = false;
  bool weak = false;
  bool is_default_version = true;
  bool read_only = false;
  bool initialised = false;  // Only of data.
  bool is_protected = false;
};

// What a shared library offers to a link and asks of it.
class SharedLibrary final : public ElfFile {
 public:
  SharedLibrary(std::string name, Bytes content);

  [[nodiscard]] const std::string& soname() const { return soname_; }
  [[nodiscard]] const std::vector<std::string>& needed() const { return needed_; }
  [[nodiscard]] const std::string& run_path() const { return run_path_; }
  [[nodiscard]] const std::string& auditors() const { return auditors_; }
  // Those that it defines and those that it needs, by index.
  [[nodiscard]] const std::vector<std::string>& versions() const { return versions_; }
  // The first call lists them, and is not for several threads.
  [[nodiscard]] const std::vector<LibrarySymbol>& symbols() const {
    if (!symbol_table_.empty()) list_symbols();
    return symbols_;
  }

  // Covers all of the above but the run path, and so no code and no address.
  [[nodiscard]] Hash interface_hash() const;

 private:
  void read_dynamic_section(u32 index);
  void name_version(u16 index, const StringTable& strings, u32 name);
  void read_version_definitions(u32 index);
  void read_version_needs(u32 index);
  void list_symbols() const;

  std::string soname_;
  std::vector<std::string> needed_;
  std::string run_path_;
  std::string auditors_;
  std::vector<std::string> versions_;
  mutable std::span<const ElfSymbol> symbol_table_;  // Until it is listed.
  mutable std::vector<LibrarySymbol> symbols_;
};

}  // namespace reweld
