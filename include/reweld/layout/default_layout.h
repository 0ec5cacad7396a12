#pragma once

#include "reweld/layout/layout.h"

// The layout that applies when no script replaces it.
namespace reweld {

// Those that only tools read. A script cannot place them.
inline constexpr std::array kTrailingTables{SectionId::local_symbols, SectionId::global_symbols,
                                            SectionId::symbol_strings, SectionId::section_names,
                                            SectionId::section_headers};
inline bool ends_file(SectionId id) { return std::ranges::find(kTrailingTables, id) != kTrailingTables.end(); }

// An orphan is a section that no pattern takes. It goes among its own kind.
enum class SectionKind : u8 {
  none,
  note,
  relocations,
  code,
  constants,
  thread_data,
  thread_zeros,
  data,
  zeros,
  large_zeros,
  large_data,
  unloaded
};
SectionKind kind_of_section(u32 type, u64 flags, bool is_large);

// The sections with fixed ids, all empty. Those that the linker makes are yet to be described.
std::vector<OutputSection> default_sections(const Program& program, bool padded);
// All sections, orphans too, in the order in which they lie.
std::vector<SectionId> default_order(const Layout& layout);

// The section that an input section goes to, or none for an orphan.
SectionId default_output_of(const ObjectFile& object, u32 section);
// An empty output section for an orphan.
OutputSection section_named_after(const Arch& arch, const ObjectFile& object, u32 section);
// Lower runs first. It orders constructors and destructors; all else has the default.
u32 priority_of(const ObjectFile& object, u32 section, SectionId output);
inline constexpr u32 kSpellingsOfPriority = 3;
inline constexpr u32 kDefaultPriority = kSpellingsOfPriority * 65536;

// The access flags that a section has whatever its inputs ask for.
u64 inherent_access_of(const Layout& layout, SectionId id);
// False if the output section has to change its type or permissions to hold the input section.
bool can_hold(const OutputSection& output, const SectionHeader& input);
void widen_to_hold(OutputSection& output, const SectionHeader& input);

}  // namespace reweld
