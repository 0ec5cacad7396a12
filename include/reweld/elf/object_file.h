#pragma once

#include <map>

#include "reweld/elf/elf_file.h"

namespace reweld {

struct SectionGroup {
  u32 section;    // The SHT_GROUP section; for a .gnu.linkonce section, that section.
  u32 signature;  // A symbol index, or 0 for .gnu.linkonce.
  bool comdat;
};

struct SectionPlace {
  u32 section;
  u64 offset;
  auto operator<=>(const SectionPlace&) const = default;
};

// Whether an object holds a compiler's intermediate code, for link-time optimisation.
enum class Bytecode : u8 { none, beside_machine_code, only };

// Which of an object's functions begin by checking the stack, as -fsplit-stack makes them.
enum class StackChecks : u8 { in_none, in_some, in_all };
inline constexpr std::string_view kMoreStack = "__morestack";
inline constexpr std::string_view kMoreStackForOrdinaryCode = "__morestack_non_split";

// Reads the addend that a relocation of `type` keeps in the bytes that it relocates.
using AddendReader = i64 (*)(u32 type, Bytes from_place);

// A relocatable file. Construction reads only what symbol resolution needs, since most archive members are never
// loaded; `load_contents` prepares the rest.
class ObjectFile final : public ElfFile {
 public:
  ObjectFile(std::string name, Bytes content);

  [[nodiscard]] std::span<const ElfSymbol> symbols() const { return symbols_; }
  [[nodiscard]] u32 first_global() const { return first_global_; }
  [[nodiscard]] std::string_view symbol_name(u32 index) const { return symbol_names_[symbols_[index].name]; }
  // A section symbol goes by its section's name.
  [[nodiscard]] std::string_view display_name(u32 index) const;
  // 0 for undefined, absolute and common symbols.
  [[nodiscard]] u32 section_of(u32 symbol) const {
    const u16 section = symbols_[symbol].section;
    if (section < SHN_LORESERVE) return section;
    return section == SHN_XINDEX ? load<u32>(&extended_indices_[4 * size_t{symbol}]) : 0;
  }

  [[nodiscard]] const std::vector<SectionGroup>& groups() const { return groups_; }
  [[nodiscard]] std::string_view signature_of(const SectionGroup& group) const;
  template <class Visit>
  void for_each_member(const SectionGroup& group, Visit visit) const {
    if (group.signature == 0) return visit(group.section);
    const Bytes members = stored_bytes(group.section);
    for (size_t at = 4; at + 4 <= members.size(); at += 4) visit(load<u32>(&members[at]));
  }

  // For .gnu.linkonce.t.NAME, the .gnu.linkonce.r.NAME that holds its jump tables: pairs of code and constants.
  [[nodiscard]] std::vector<std::pair<u32, u32>> link_once_pairs() const;

  // Whether it is the string table of the sections or of the symbols.
  [[nodiscard]] bool holds_names(u32 section) const {
    return section == section_name_table() || section == symbol_name_table_;
  }

  [[nodiscard]] Bytecode bytecode() const;
  // Code for a graphics card, which GCC's plugin has compiled.
  [[nodiscard]] bool has_offload_code() const;
  [[nodiscard]] StackChecks stack_checks() const { return stack_checks_; }
  // The descriptions of its NT_GNU_PROPERTY_TYPE_0 notes.
  [[nodiscard]] std::vector<Bytes> property_notes() const;

  // Decompresses sections, which changes their headers, and gives relocations explicit addends.
  void load_contents(AddendReader read_addend);
  [[nodiscard]] Bytes contents(u32 section) const {
    const auto found = own_contents_.find(section);
    return found == own_contents_.end() ? stored_bytes(section) : found->second;
  }
  // Their symbols and offsets are not checked yet: whoever applies them looks at each one anyway.
  [[nodiscard]] std::span<const Relocation> relocations(u32 section) const { return relocations_[section]; }
  // Those that do something, by offset.
  [[nodiscard]] std::vector<Relocation> effective_relocations(u32 section) const;
  void replace_relocations(u32 section, std::vector<Relocation> relocations);
  // A copy, which `contents` gives from then on.
  MutableBytes edit_contents(u32 section);
  // For an object that has symbols, and only once. It becomes the last.
  void add_weak_reference(std::string_view name);

 private:
  void read_symbol_table(u32 index);
  [[nodiscard]] bool has_excluded_section(std::string_view prefix) const;
  void check_symbols() const;
  void check_group(const SectionGroup& group) const;
  void decompress(u32 section);
  void read_relocations(u32 index, AddendReader read_addend);

  std::span<const ElfSymbol> symbols_;
  u32 first_global_ = 0;
  u32 symbol_name_table_ = 0;
  StringTable symbol_names_;
  Bytes extended_indices_;
  std::vector<SectionGroup> groups_;
  StackChecks stack_checks_ = StackChecks::in_none;
  std::vector<ElfSymbol> added_to_symbols_;
  std::vector<u8> added_to_names_;
  std::vector<std::span<const Relocation>> relocations_;
  std::vector<std::vector<Relocation>> own_relocations_;
  std::map<u32, std::vector<u8>> own_contents_;
};

}  // namespace reweld
