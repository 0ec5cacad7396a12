#pragma once

#include <map>

#include "reweld/base/paged_vector.h"
#include "reweld/layout/output_section.h"
#include "reweld/layout/thunk_table.h"
#include "reweld/resolve/program.h"

namespace reweld {

// A section offset in 32 bits, for the records that every symbol has.
class ShortOffset {
 public:
  ShortOffset() = default;
  explicit ShortOffset(SectionOffset offset);
  SectionOffset operator*() const { return SectionOffset{value_}; }
  bool operator==(const ShortOffset&) const = default;

 private:
  u32 value_ = 0;
};

// Likewise an id in 16 bits. Only -r makes more sections, and it keeps no records.
class ShortSectionId {
 public:
  ShortSectionId(SectionId id = SectionId::none) : value_(index_of(id)) {}
  operator SectionId() const { return SectionId{value_}; }

 private:
  u16 value_;
};

// Where a symbol and its table entries are. Indices that may be absent count from 1.
struct SymbolPlace {
  Address value{};    // Of its definition or copy.
  Address address{};  // What references get, which may be its PLT entry instead.
  Roles got_entries;
  ShortOffset got;
  ShortOffset relocations;  // Those entries' dynamic relocations.
  ShortOffset symtab_name;
  u32 plt = 0;
  u32 symtab = 0;
  u32 dynamic = 0;  // In `dynamic_symbols` and `dynamic_places`.
  SectionId section : 24;
  u32 relocation_count : 8;

  bool operator==(const SymbolPlace&) const = default;
};

// All about a dynamic symbol that the order of .dynsym and the version tables depend on.
struct DynamicFacts {
  Hash name_hash;
  SymbolId symbol{};
  InputId library{};         // Of an import.
  u32 implicit_version = 0;  // A hash of its name, if the symbol has one.
  u16 version = 0;           // Of an import, its library's index.
  bool is_defined = false;
  bool is_hashed = false;

  bool operator==(const DynamicFacts&) const = default;
};

// One new import moves all dynamic symbols. So what that takes stands apart from their other records, in a few pages.
struct DynamicPlace {
  DynamicFacts facts;
  u32 index = 0;  // In .dynsym.
  u32 name = 0;   // In .dynstr.

  bool operator==(const DynamicPlace&) const = default;
};

// Which of an input's strings and constants are in pools. The rest are private copies.
enum class Merging : u8 {
  none,      // A patch has rendered it.
  unloaded,  // So has one for which merging the debug strings paid.
  all,
};

// Merged strings or constants of one kind. A patch never changes a pool.
struct Pool {
  SectionId section = SectionId::none;
  bool strings = false;
  u64 entry_size = 0;
  u64 alignment = 0;
  SectionExtent extent;
  Hash content;
};

// One input's stretch of a dense section or a chain.
struct Run {
  InputId input{};
  u32 priority = 0;
  SectionExtent extent;
  u64 last_unit = 0;  // In a chain, from the run's start to its last unit.
  u8 alignment_log2 = 0;
  bool movable = false;           // It can be shifted by moving its bytes, since nothing points into it.
  bool long_length = false;       // The last unit is 64-bit DWARF.
  bool extensible = true;         // The last unit was found.
  bool has_offset_table = false;  // The last unit of location lists has one.
  bool edited = false;
  bool operator==(const Run&) const = default;
};

// The runs of a section, by offset.
using RunList = std::vector<Run>;

// The distance to the next run.
inline u64 gap_behind(const RunList& run_list, size_t index) {
  return index + 1 == run_list.size() ? 0 : run_list[index + 1].extent.offset - run_list[index].extent.end();
}

// Where _GLOBAL_OFFSET_TABLE_ points.
inline SectionId got_base_section(const Arch& arch) {
  return arch.got_base_starts_got ? SectionId::got : SectionId::plt_got;
}

// What a layout was made for.
struct LayoutKind {
  bool padded = false;
  bool dynamic = false;
  bool plt_frames = false;  // .eh_frame begins with records for the PLT.
  PltShape plt;

  // Landing pads do no harm where they are not needed.
  [[nodiscard]] bool serves(const LayoutKind& needed) const {
    return padded == needed.padded && dynamic == needed.dynamic && plt_frames == needed.plt_frames &&
           plt.landing_pads >= needed.plt.landing_pads;
  }
};

// Bytes that a script writes itself: `pattern`, repeated.
struct ScriptedBytes {
  SectionId section = SectionId::none;
  SectionExtent extent;
  std::string pattern;
};

// What only a script adds to a layout. Such a link keeps no state.
struct ScriptedParts {
  std::optional<std::vector<ProgramHeader>> segments;  // From PHDRS.
  std::vector<ScriptedBytes> fills;
  std::vector<std::string> warnings;
  std::string memory_usage;  // For --print-memory-usage.
};

// The part of placement that concerns the whole output, and that a patch takes over from the previous link.
class Layout {
 public:
  LayoutKind kind;
  std::vector<OutputSection> sections;
  std::vector<Pool> pools;
  std::vector<Merging> merging;  // By input.
  u64 file_size = 0;

  u64 reserve_scale = 1;

  u64 abandoned_bytes = 0;  // Left behind by sections that moved within the file.
  u64 frame_count = 0;
  SectionOffset filler_abbreviation{};  // In .debug_abbrev.
  Hash inputs_digest;
  Hash digest;  // Of every link since the last full one; the build id is made from it.

  std::vector<DynamicEntry> library_names;  // DT_NEEDED, DT_SONAME and the like.
  u32 version_definition_count = 0;
  u32 version_need_count = 0;
  u32 indirect_plt_count = 0;  // The entries at the PLT's end that are for IFUNCs of the output.
  ScriptedParts scripted;
  ThunkTable thunks;

  PagedVector<SymbolPlace> symbols{Table::symbol_places};
  PagedVector<SymbolId> plt_symbols{Table::plt_symbols};
  PagedVector<SymbolId> symtab_symbols{Table::symtab_symbols};
  PagedVector<SymbolId> dynamic_symbols{Table::dynamic_symbols};  // In no order.
  PagedVector<DynamicPlace> dynamic_places{Table::dynamic_places};

  const OutputSection& operator[](SectionId id) const { return sections[index_of(id)]; }
  OutputSection& operator[](SectionId id) { return sections[index_of(id)]; }
  const SymbolPlace& operator[](SymbolId id) const { return symbols[index_of(id)]; }

  // Among the sections from `first_named` on; `none` if there is no such section.
  [[nodiscard]] SectionId find(std::string_view name) const;
  SectionId add(OutputSection section);
  [[nodiscard]] std::vector<SectionId> ids() const;

  [[nodiscard]] const RunList& runs(SectionId id) const;
  void set_runs(SectionId id, RunList run_list) { new_run_lists_[id] = std::move(run_list); }
  [[nodiscard]] bool has_new_runs(SectionId id) const { return new_run_lists_.contains(id); }

  [[nodiscard]] SectionId whole_of(SectionId id) const {
    return (*this)[id].part_of == SectionId::none ? id : (*this)[id].part_of;
  }
  [[nodiscard]] u32 dynamic_index(SymbolId id) const {
    return (*this)[id].dynamic == 0 ? 0 : dynamic_places[(*this)[id].dynamic - 1].index;
  }
  [[nodiscard]] AddressRange thread_block() const;
  [[nodiscard]] u64 thread_alignment() const;
  // The table that calls go to, and the entry.
  [[nodiscard]] SectionId called_plt() const {
    return kind.plt.call_entry_size != 0 ? SectionId::plt_calls : SectionId::plt;
  }
  [[nodiscard]] Address plt_address(u32 plt) const;
  [[nodiscard]] Address address_for_references(const Symbol& symbol, const SymbolPlace& place) const {
    return symbol.needs.has(Role::canonical_plt) ? plt_address(place.plt) : place.value;
  }

  void load(const Store& store);
  // After this, threads may use a stored layout's tables as they use those of a fresh one.
  void share_among(const Workers& workers);
  void save_sections(Store& store) const;
  void save_tables(Store& store) const;

  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.sections, self.pools, self.merging, self.file_size, self.reserve_scale, self.abandoned_bytes,
          self.frame_count, self.filler_abbreviation, self.inputs_digest, self.digest, self.library_names,
          self.version_definition_count, self.version_need_count, self.indirect_plt_count, self.thunks.islands);
  }

 private:
  const Store* store_ = nullptr;
  mutable std::map<SectionId, RunList> stored_run_lists_;
  std::map<SectionId, RunList> new_run_lists_;
  mutable std::map<std::string, SectionId, std::less<>> ids_by_name_;
  mutable size_t named_count_ = 0;
};

}  // namespace reweld
