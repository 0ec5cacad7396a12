#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "reweld/base/mapped_file.h"
#include "reweld/base/positions.h"
#include "reweld/elf/elf_file.h"
#include "reweld/handover/process_tree.h"

struct Dwarf_CFI_s;
struct Elf;

namespace reweld {

inline bool holds(Extent extent, u64 address) { return address - extent.offset < extent.size; }

// What a field holds once the file is loaded: a number, added to the address of a symbol if there is one.
struct FieldValue {
  u64 number = 0;
  std::string_view symbol;
};

// A field of a patch that was filled in from the process, where the file of a module would have a dynamic relocation.
struct ImportSite {
  std::string symbol;
  i64 offset = 0;
  Extent instruction;  // If it had to be replaced.
  std::vector<u8> original;
};

// The file of an executable, a library or a patch. Holding it open keeps later links from writing into it.
class Image {
 public:
  explicit Image(const File& opened);
  Image(const Image&) = delete;
  ~Image();

  [[nodiscard]] const ElfFile& file() const { return file_; }
  [[nodiscard]] Bytes bytes() const { return mapping_.bytes(); }
  [[nodiscard]] u64 inode() const { return mapping_.stamp().inode; }
  [[nodiscard]] Elf* elf() const { return elf_; }
  // Null if it has no unwind tables.
  [[nodiscard]] Dwarf_CFI_s* unwind_tables() const;
  // How far a process that has this mapping of it has moved it.
  [[nodiscard]] u64 bias_of(const Mapping& mapping) const;
  // Zeros if there is none.
  [[nodiscard]] ProgramHeader segment(u32 type) const;
  // The C library can be run too, but has no copies and exports all that it shares.
  [[nodiscard]] bool is_executable() const { return segment(PT_INTERP).file_size != 0; }
  [[nodiscard]] Extent addresses() const;
  // Empty if there is none.
  [[nodiscard]] SectionHeader section(std::string_view name) const;
  [[nodiscard]] std::span<const ElfSymbol> symbols(const SectionHeader& table, Extent in_file) const;
  [[nodiscard]] std::span<const ElfSymbol> symbols(const SectionHeader& table) const {
    return symbols(table, {table.offset, table.size});
  }
  [[nodiscard]] std::string_view name_of(const SectionHeader& table, const ElfSymbol& symbol) const;

  // Fewer than `size` where the rest are zeros that the file leaves out.
  [[nodiscard]] Bytes bytes_at(u64 address, u64 size) const;
  [[nodiscard]] bool is_constant(u64 address) const;
  // The dynamic relocations of these addresses, in order.
  [[nodiscard]] std::span<const Relocation> relocations(Extent addresses) const;
  [[nodiscard]] std::string_view dynamic_name(u32 symbol) const;
  // 0 if it exports no such symbol.
  [[nodiscard]] u64 export_address(std::string_view name) const;
  // Whether some field of it holds, or will hold, what the loader finds under the name.
  [[nodiscard]] bool is_bound_to(std::string_view name) const;
  // The entries of its dynamic section that have this tag, such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string_view> dynamic_strings(i64 tag) const;

  std::map<u64, ImportSite> import_sites;  // By the field's address.
  std::string temporary_path;              // Removed along with this.

 private:
  void read_relocations() const;
  [[nodiscard]] std::string_view string_at(u32 table, u64 offset) const;

  MappedFile mapping_;
  ElfFile file_;
  Elf* elf_;
  std::vector<ProgramHeader> segments_;
  SectionHeader dynamic_symbols_;
  mutable Dwarf_CFI_s* unwind_tables_ = nullptr;
  mutable std::optional<std::vector<Relocation>> relocations_;
  mutable std::optional<std::unordered_map<std::string_view, u64>> exports_;
  mutable std::optional<std::unordered_set<std::string_view>> bound_names_;
};

struct UnwindEntry {
  u64 size = 0;  // Of the function; 0 if it has no entry.
  u64 exception_table = 0;
};

// An image as the loader left it in a process, before the program ran. Addresses are those of the process.
struct LoadedImage {
  std::shared_ptr<const Image> image;
  u64 bias = 0;

  [[nodiscard]] Bytes bytes_at(u64 address, u64 size) const { return image->bytes_at(address - bias, size); }
  [[nodiscard]] std::vector<u8> copy_at(u64 address, u64 size) const;
  [[nodiscard]] FieldValue word_at(u64 address) const;
  [[nodiscard]] UnwindEntry unwind_entry(u64 function) const;
};

}  // namespace reweld
