#pragma once

#include <algorithm>

#include "reweld/base/sorted.h"
#include "reweld/base/time_trace.h"
#include "reweld/layout/layout.h"

namespace reweld {

enum class Content : u8 {
  section,
  pooled_section,  // Takes no space of its own.
  common,
  copy,
  frames,
  local_got,
  relative_relocations,
  dynamic_relocations,
  resolving_relocations,      // Those that name an IFUNC of the output, in the input's sections.
  resolving_got_relocations,  // The same for the GOT entries of the IFUNCs that the input defines.
  packed_relocations,
  local_symbols,
  symbol_names,
  signature,  // The linker's name, in .comment.
  filler_abbreviation,
};

// A piece of an output section that one input fills.
struct Contribution {
  u64 key = 0;  // Tells which of its previous slots it continues.
  u64 size = 0;
  SectionOffset offset{};
  u64 capacity = 0;
  u32 index = 0;  // Of the section, use or copy.
  u32 priority = 0;
  SectionId output = SectionId::none;
  Content content = Content::section;
  u8 alignment_log2 = 0;
  bool wants_slack = true;
  u8 permissions = 0;  // What an input section asks for, of SHF_ALLOC, SHF_WRITE and SHF_EXECINSTR.
  u32 pooled = 0;      // Its place among the input's pooled sections.

  [[nodiscard]] u64 alignment() const { return u64{1} << alignment_log2; }
};

// Where one contribution lies, as the state records it.
struct Slot {
  u64 key = 0;
  SectionOffset offset{};  // Out of date in a dense section or a chain, where the section's runs count.
  u64 size = 0;
  u64 capacity = 0;
  u32 index = 0;
  ShortSectionId output;
  Content content = Content::section;
  u8 permissions = 0;
};

// A section cut into strings or constants, each of which is found in a pool.
struct PooledSection {
  u32 pool = 0;
  Bytes bytes;
  std::vector<u32> starts;   // Of the pieces, and then the end.
  std::vector<u32> targets;  // Their offsets in the pool.
  std::vector<u32> owned;    // The pieces that were first seen here.

  [[nodiscard]] Bytes piece(u32 index) const { return bytes.subspan(starts[index], starts[index + 1] - starts[index]); }
  [[nodiscard]] u64 offset_in_pool(u64 offset) const {
    const size_t piece = std::upper_bound(starts.begin(), starts.end() - 1, offset) - starts.begin() - 1;
    return targets[piece] + (offset - starts[piece]);
  }
};

struct InputPlacement {
  std::vector<Contribution> contributions;
  std::vector<u32> by_section;  // Each section's contribution, from 1.
  std::vector<PooledSection> pooled;
  std::vector<Hazard> hazards;  // The contributions of their sections include room for detours.

  [[nodiscard]] const Contribution* of_section(u32 section) const {
    return by_section[section] == 0 ? nullptr : &contributions[by_section[section] - 1];
  }
  [[nodiscard]] std::span<const Hazard> hazards_in(u32 section) const {
    return with_key(hazards, section, &Hazard::section);
  }
  // For the kinds of content that an input has at most one of.
  [[nodiscard]] const Contribution* find(Content content) const;
};

struct Location {
  SectionId section = SectionId::none;  // None for an absolute value.
  Address address{};
};

// An entry of .dynsym, while the tables that describe it are made.
struct DynamicSymbol {
  DynamicFacts facts;
  u32 place;              // Its index in `dynamic_places`.
  std::string_view name;  // Without its version.
  u32 gnu_hash = 0;
  u32 bucket = 0;  // In .gnu.hash, from 1; 0 if it is not hashed.
  u16 version = VER_NDX_GLOBAL;
};

// Where everything goes: the layout, and the details for the inputs that are open.
struct Placement {
  Placement() = default;
  Placement(const Program& program, Layout start) : layout(std::move(start)), inputs(program.inputs.size()) {
    layout.symbols.grow_to(program.symbols.size());
  }

  Layout layout;
  std::vector<InputPlacement> inputs;  // By id.

  // The bytes of the linker-made sections that hold no address, if this link makes them anew.
  std::map<SectionId, std::vector<u8>> tables;
  bool has_new_dynamic_symbols = false;
  std::vector<DynamicSymbol> new_dynamic_symbols;       // Then all of .dynsym, in order and without the null symbol.
  std::vector<std::pair<SymbolId, Location>> assigned;  // By a script.
  // In a patch: the symbols whose table entries are to be written, and those of them whose users must follow.
  std::vector<SymbolId> stale_symbols;
  std::vector<SymbolId> moved_symbols;
  std::vector<std::pair<u32, Thunk>> changed_thunks;  // With their islands.

  const InputPlacement& operator[](InputId id) const { return inputs[index_of(id)]; }
  InputPlacement& operator[](InputId id) { return inputs[index_of(id)]; }

  [[nodiscard]] Address address_of(const Contribution& contribution) const {
    return layout[contribution.output].address + contribution.offset;
  }
  // Of a byte in an input section. Nowhere if the section is not in the output.
  [[nodiscard]] Location locate(const OpenInput& input, u32 section, u64 offset) const;
};

// The inputs that had contributions in the previous layout which no longer count.
std::vector<InputId> replaced_inputs(const Program& program);

}  // namespace reweld
