#pragma once

#include <algorithm>

#include "reweld/synthetic/synthetic.h"

// What the files of this folder share.
namespace reweld {

extern const SyntheticSection kFileHeader, kSectionHeaders, kSectionNames, kInterpreter, kPropertyNote, kPackageNote,
    kBuildIdNote, kDynamicStrings, kDynamicSymbols, kGnuHash, kSysvHash, kVersionDefinitions, kVersionNeeds,
    kSymbolVersions, kGot, kPlt, kPltCalls, kPltGot, kPltRelocations, kRelativeRelocations, kDynamicRelocations,
    kResolvingRelocations, kPackedRelocations, kDynamicSection, kFrames, kFrameIndex, kStackFrames, kLocalSymbols,
    kGlobalSymbols, kSymbolStrings, kDebugNames, kGdbIndex;

// In the order in which they are built and written.
std::span<const SyntheticSection* const> synthetic_sections();

inline u64 word_size_of(const Program& program) { return program.arch.elf_class.word_size(); }

inline bool never_when_empty(const Program& /*program*/, const Layout& /*layout*/) { return false; }
inline bool if_padded_and_dynamic(const Program& program, const Layout& layout) {
  return layout.kind.padded && program.is_dynamic;
}

inline u32 header_index_if_present(const Layout& layout, SectionId id) {
  const bool is_discarded = !layout[id].has_header && layout[id].part_of == SectionId::none;
  return layout[id].present && !is_discarded ? layout[id].header_index : 0;
}

// Writes, in parallel, the entries of all symbols, or in a patch those of the stale ones.
template <void (*kWrite)(const Output&, SymbolId)>
void write_stale_symbols(const Output& output) {
  constexpr size_t kBatch = 4096;
  const bool is_whole = output.image.is_whole();
  const std::vector<SymbolId>& stale = output.placement.stale_symbols;
  const size_t count = is_whole ? output.program.symbols.size() : stale.size();
  render_in_parallel(output, (count + kBatch - 1) / kBatch, [&](const Output& part, size_t batch) {
    for (size_t i = batch * kBatch; i < std::min(count, (batch + 1) * kBatch); i++)
      kWrite(part, is_whole ? static_cast<SymbolId>(i) : stale[i]);
  });
}

std::vector<u8> make_note(u32 type, std::string_view owner, Bytes description);
bool dynamic_symbols_changed(const Program& program, const Layout& layout);
u32 add_dynamic_string(Placement& placement, std::string_view text);
// The shared libraries, in the order of their DT_NEEDED entries, with which `Layout::library_names` begins.
std::vector<InputId> needed_libraries(const Program& program);
u32 gnu_hash_bucket_count(std::span<const DynamicSymbol> symbols);
// .rela.dyn with all its parts.
AddressRange dynamic_relocation_table(const Layout& layout);
u64 leading_relative_relocations(const Output& output);
// No patch changes these, since loaded sections stay where they are.
std::vector<FrameEntry> plt_frame_entries(const Layout& layout);

}  // namespace reweld
