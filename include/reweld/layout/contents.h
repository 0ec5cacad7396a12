#pragma once

#include <functional>

#include "reweld/layout/layout.h"

// What the linker adds for each input. Layout asks in order to size them, and rendering to fill them.
namespace reweld {

// An entry in the local half of .symtab: one of an object's local symbols, or a global one that was made local.
struct LocalSymbol {
  std::string_view name;
  u32 index;  // Among the object's symbols, if `use` is kNoUse.
  u32 use;
};
// A mark for data in a section that holds no code. It says nothing, and would tie the section to its address.
bool is_needless_marker(const Program& program, const ObjectFile& object, u32 symbol);
void for_each_local_symbol(const Program& program, const OpenInput& input,
                           const std::function<void(const LocalSymbol&)>& visit);

// Calls `emit(section, word)` for each RELR word. An even word is an offset in that section; an odd one is a bitmap.
void encode_packed_relocations(std::span<const SectionPlace> sorted, u64 word_size,
                               const std::function<void(u32, u64)>& emit);

// The IFUNCs that the input defines, and whose GOT entries the loader fills by calling their resolvers.
std::vector<SymbolId> resolved_got_entries(const Program& program, const OpenInput& input);
std::string linker_signature(const Layout& layout);
// Two abbreviations for a childless compile unit with a description. The second has a location list too, as the value
// of DW_AT_segment, which no debugger evaluates.
inline constexpr u8 kPlainFillerCode = 1;
inline constexpr u8 kListOwnerFillerCode = 2;
inline constexpr std::array<u8, 17> kFillerAbbreviation{
    kPlainFillerCode, 0x11, 0, 0x5a, 0x08, 0, 0, kListOwnerFillerCode, 0x11, 0, 0x46, 0x17, 0x5a, 0x08, 0, 0, 0};

// What debug information gets as the address of code that is not in the output: 0, or 1 in the lists that a 0 would
// end.
constexpr u64 tombstone_in(SectionId id) { return id == SectionId::debug_ranges || id == SectionId::debug_loc ? 1 : 0; }

}  // namespace reweld
