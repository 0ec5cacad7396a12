#pragma once

#include <array>
#include <string>
#include <vector>

#include "reweld/base/positions.h"
#include "reweld/elf/format.h"

namespace reweld {

// The sections that the linker knows have fixed ids, and others follow. Their order is in layout/default_layout.cc.
enum class SectionId : u32 {
  none,
  file_header,
  property_note,
  build_id_note,
  package_note,
  interpreter,
  sysv_hash,
  gnu_hash,
  dynamic_symbols,
  dynamic_strings,
  symbol_versions,
  version_definitions,
  version_needs,
  relative_relocations,  // These three are the parts of .rela.dyn.
  dynamic_relocations,
  resolving_relocations,
  packed_relocations,
  plt_relocations,
  init,
  plt,
  plt_calls,
  text,
  fini,
  spare_code,
  rodata,
  frame_index,
  frames,
  stack_frames,
  except_table,
  spare_constants,
  tdata,
  tbss,
  spare_thread_data,
  preinit_array,
  init_array,
  fini_array,
  relro_data,
  dynamic,
  got,
  plt_got,
  data,
  spare_data,
  bss,
  large_bss,
  large_rodata,
  large_data,
  comment,
  build_notes,
  debug_aranges,
  debug_info,
  debug_abbrev,
  debug_line,
  debug_frame,
  debug_loc,
  debug_loclists,
  debug_ranges,
  debug_rnglists,
  debug_addr,
  debug_str_offsets,
  debug_macro,
  debug_line_str,
  debug_names,
  gdb_index,
  local_symbols,  // These two are the halves of .symtab.
  global_symbols,
  symbol_strings,
  section_names,
  section_headers,
  debug_str,
  first_named,
};

inline constexpr std::array kLocationChains{SectionId::debug_loc, SectionId::debug_loclists};
constexpr bool is_location_chain(SectionId id) { return id == kLocationChains[0] || id == kLocationChains[1]; }

// How a section's space is handed out.
enum class Packing : u8 {
  table,  // The linker writes all of it.
  slots,  // Each contribution lies anywhere, with slack behind it. Freed space is used again.
  dense,  // In link order with no gaps, because the program or a tool walks through it.
  chain,  // Debug units. Each input has one stretch, and the inputs stand in the same order in every chain.
};

// What stands in the space that nothing uses. Readers walk over it, so it has to be valid in its section's format.
enum class Filler : u8 {
  zeros,
  traps,
  nops,
  frame,
  relocation,
  packed_relocation,
  symbol,
  debug_unit,
  macro_unit,
  // The rest lengthen the unit before the gap.
  line_program,
  address_ranges,
  location_list,
  unit_padding,
  // These two have no units, only lists.
  address_pairs,
  location_pairs,
};

constexpr bool has_unit_lengths(Filler filler) {
  return filler >= Filler::line_program && filler <= Filler::unit_padding;
}

// What section headers call room that nothing uses yet.
inline constexpr std::string_view kPlaceholderName = ".reserve";

inline constexpr u64 kAccessFlags = SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR;

// Writing and running mean nothing for a section that is not loaded.
inline u8 access_of(const SectionHeader& input) { return input.is_allocated() ? input.flags & kAccessFlags : 0; }

struct SectionFacts {
  u32 type = SHT_NULL;
  u64 flags = 0;
  u64 alignment = 1;
  u64 entry_size = 0;
  Packing packing = Packing::table;
  Filler filler = Filler::zeros;
  bool present = false;
  bool has_header = true;
  bool is_synthetic = false;  // The linker makes it, and no input section can join it.
  bool is_large = false;
  bool is_unreadable = false;
  bool relro = false;
  bool padded = false;  // Its header covers the reserve too.
  // Without a header of its own, that of a neighbour, which serves for the symbols that mark its place.
  u16 header_index = 0;
  u32 segment = 0;                      // The PT_LOAD that it is in, from 1.
  SectionId part_of = SectionId::none;  // The section whose header covers it.
  Address address{};
  Address load_address{};
  FileOffset offset{};
  u64 size = 0;
  u64 capacity = 0;
  u64 gap_bytes = 0;  // Of a chain.
};

struct OutputSection : SectionFacts {
  std::string name;
  std::vector<SectionExtent> holes;  // Sorted, and never touching each other or the end.

  [[nodiscard]] bool is_allocated() const { return (flags & SHF_ALLOC) != 0; }
  [[nodiscard]] bool is_in_file() const { return type != SHT_NOBITS; }
  // Even an empty section has a segment of its own if it is both writable and executable.
  [[nodiscard]] bool access_matters() const { return size != 0 || (flags & kAccessFlags) == kAccessFlags; }
  [[nodiscard]] bool is_thread_local() const { return (flags & SHF_TLS) != 0; }
  // .tbss is only a pattern for each thread's block, and shares its addresses with what follows.
  [[nodiscard]] bool takes_addresses() const { return is_allocated() && (is_in_file() || !is_thread_local()); }
  [[nodiscard]] SectionOffset end() const { return SectionOffset{size}; }
  // As a segment's flags.
  [[nodiscard]] u32 permissions() const {
    return (is_unreadable ? 0 : PF_R) | ((flags & SHF_WRITE) != 0 ? PF_W : 0) |
           ((flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
  }
  // .eh_frame ends with a zero length.
  [[nodiscard]] u64 terminator_size() const { return filler == Filler::frame ? 4 : 0; }
  [[nodiscard]] u64 visible_size() const { return padded ? capacity : size + terminator_size(); }
  // A reserve in the file is mapped too; one in memory only would cost address space for nothing.
  [[nodiscard]] u64 mapped_size() const { return is_in_file() ? capacity : visible_size(); }
  [[nodiscard]] u64 hole_bytes() const;
  [[nodiscard]] u64 used_size() const { return size - hole_bytes(); }

  static void fields(auto& self, auto& visit) {
    using Facts =
        std::conditional_t<std::is_const_v<std::remove_reference_t<decltype(self)>>, const SectionFacts, SectionFacts>;
    visit(static_cast<Facts&>(self), self.name, self.holes);
  }
};

// A filler covers gaps of at least `smallest` bytes, in steps of `step`.
struct GapRule {
  u64 smallest = 1;
  u64 step = 1;
  [[nodiscard]] bool allows(u64 gap) const { return gap == 0 || (gap >= smallest && gap % step == 0); }
  [[nodiscard]] u64 round_up(u64 gap) const { return (std::max(gap, smallest) + step - 1) / step * step; }
};
GapRule gap_rule(Filler filler, ElfClass elf_class);
// The number of zeros that end the list before a gap, if the filler may lengthen that list.
u64 list_terminator_size(Filler filler, ElfClass elf_class);

}  // namespace reweld
