// Which sections exist, how large they may grow, and where they lie.
#include <algorithm>

#include "reweld/layout/contents.h"
#include "reweld/layout/steps.h"

namespace reweld {
namespace {

using Id = SectionId;

// A named section lies just before the known section that this gives.
Id neighbour_of(const OutputSection& section, Id id) {
  const bool is_known = id < Id::first_named;
  if (!section.is_allocated()) return is_known ? id : Id::local_symbols;
  if (section.is_thread_local() || (is_known && (section.flags & kSectionLarge) != 0)) return id;
  const bool writable = (section.flags & SHF_WRITE) != 0;
  const bool executable = (section.flags & SHF_EXECINSTR) != 0;
  if (is_known) {
    // Unless inputs gave it permissions that its neighbours lack.
    const bool as_usual = writable == (id >= Id::tdata) && executable == (id >= Id::init && id <= Id::spare_code);
    if (as_usual) return id;
  }
  if ((section.flags & kSectionLarge) != 0) return section.is_in_file() ? Id::large_data : Id::large_bss;
  if (!section.is_in_file()) return Id::bss;
  if (section.type == SHT_NOTE && !writable) return Id::interpreter;
  if (writable) return Id::spare_data;
  return executable ? Id::fini : Id::frame_index;
}

bool is_reserved(const Program& program, const Layout& layout, Id id) {
  const Options& options = program.options;
  switch (id) {
    case Id::interpreter:
    case Id::build_id_note:
    case Id::package_note: return false;
    case Id::sysv_hash: return program.is_dynamic && options.sysv_hash;
    case Id::gnu_hash: return program.is_dynamic && options.gnu_hash;
    case Id::resolving_relocations: return options.is_shared_library();
    case Id::packed_relocations: return program.is_dynamic && options.pack_relative_relocations;
    case Id::plt_calls: return layout.kind.ibt_plt;
    case Id::frame_index: return options.eh_frame_header;
    case Id::dynamic: return program.is_dynamic;
    case Id::global_symbols: return options.strip != Strip::all;
    default: return id >= Id::sysv_hash && id <= Id::dynamic_relocations ? program.is_dynamic : id <= Id::bss;
  }
}

class AddressCursor {
 public:
  AddressCursor(const Program& program, const Layout& layout)
      : options_(program.options),
        layout_(layout),
        address_(options_.image_base.value_or(options_.is_position_independent() ? 0 : program.arch.image_base)) {}

  void place_in_memory(OutputSection& section) {
    const bool may_grow = layout_.kind.padded && section.is_thread_local();
    if (section.present && (section.capacity != 0 || may_grow)) start_segment_if_needed(section);
    u64 alignment = section.is_thread_local() ? layout_.thread_alignment() : section.alignment;
    // A patch can then raise the section's alignment without moving it.
    if (layout_.kind.padded && section.packing != Packing::table && section.type != SHT_NOTE &&
        section.filler != Filler::relocation && !section.is_thread_local())
      alignment = std::max<u64>(alignment, 64);
    if (section.present) skip(align_up(address_, alignment) - address_);
    section.address = section.load_address = address_;
    section.offset = offset_;
    // .tbss is only a pattern for each thread's block, and takes no room here.
    if (!section.present || (section.is_thread_local() && !section.is_in_file())) return;
    in_zeros_ = in_zeros_ || (!section.is_in_file() && section.capacity != 0);
    skip(section.capacity);
  }

  void place_in_file(OutputSection& section) {
    if (section.present) offset_ = align_up(offset_, section.alignment);
    section.offset = offset_;
    if (section.present && section.is_in_file()) offset_ += section.capacity;
  }

  [[nodiscard]] u64 address() const { return address_; }
  [[nodiscard]] u64 offset() const { return offset_; }

 private:
  void skip(u64 size) {
    address_ += size;
    if (!in_zeros_) offset_ += size;
  }

  void start_segment_if_needed(const OutputSection& section) {
    const u64 kind = (section.flags & (SHF_WRITE | SHF_EXECINSTR)) << 1 | (section.relro && options_.relro ? 1 : 0);
    if (kind == std::exchange(kind_, kind) && !(in_zeros_ && section.is_in_file())) return;
    address_ = align_up(address_, options_.page_size);
    offset_ = align_up(offset_, options_.page_size);
    in_zeros_ = false;
  }

  const Options& options_;
  const Layout& layout_;
  u64 address_;
  u64 offset_ = 0;
  u64 kind_ = 0;
  bool in_zeros_ = false;  // Past the end of the segment's part in the file.
};

}  // namespace

std::vector<SectionId> all_sections_in_order(const Layout& layout) {
  std::vector<Id> ids = layout.ids();
  std::ranges::stable_sort(ids, {}, [&](Id id) {
    // The file ends with its section headers, or if it is padded with the section that patches make grow the most.
    if (id == Id::section_headers && !layout.kind.padded) return std::pair(Id::first_named, true);
    const Id neighbour = neighbour_of(layout[id], id);
    return std::pair(neighbour, neighbour == id);
  });
  return ids;
}

std::vector<SectionId> sections_in_order(const Layout& layout) {
  std::vector<Id> ids = all_sections_in_order(layout);
  std::erase_if(ids, [&](Id id) { return !layout[id].present; });
  return ids;
}

void size_tables(const Program& program, Placement& placement, u64 frame_count) {
  const Options& options = program.options;
  const ElfClass elf_class = program.arch.elf_class;
  Layout& layout = placement.layout;
  const u64 plt_count = layout.plt_symbols.size();
  for (const auto& [id, bytes] : placement.dynamic_tables) layout[id].size = bytes.size();
  layout[Id::interpreter].size = program.interpreter().empty() ? 0 : program.interpreter().size() + 1;
  layout[Id::property_note].size = property_note(program).size();
  layout[Id::build_id_note].size = build_id_note(options.build_id, {}).size();
  layout[Id::package_note].size = package_note(options.package_metadata).size();
  layout[Id::dynamic_symbols].size =
      program.is_dynamic ? (layout.dynamic_symbols.size() + 1) * elf_class.symbol_size() : 0;
  layout[Id::plt_relocations].size = plt_count * elf_class.relocation_size();
  layout[Id::plt].size = plt_count == 0 ? 0 : (plt_count + 1) * kPltEntrySize;
  layout[Id::plt_calls].size = layout.kind.ibt_plt ? plt_count * kPltEntrySize : 0;
  layout[Id::plt_got].size =
      program.is_dynamic || plt_count != 0 ? (kReservedPltSlots + plt_count) * elf_class.word_size() : 0;
  layout[Id::frame_index].size =
      options.eh_frame_header ? kFrameIndexHeaderSize + frame_count * kFrameIndexEntrySize : 0;
  layout[Id::global_symbols].size = layout.symtab_symbols.size() * elf_class.symbol_size();
  // The loader walks over the reserve to reach the last part.
  layout[Id::dynamic_relocations].padded = layout[Id::resolving_relocations].size != 0;
  layout[Id::dynamic].size = dynamic_entries(program, layout, 0).size() * elf_class.dynamic_entry_size();
}

void choose_present_sections(const Program& program, Layout& layout) {
  for (const Id id : layout.ids()) {
    OutputSection& section = layout[id];
    section.present = section.present || section.size != 0 || (layout.kind.padded && is_reserved(program, layout, id));
  }
  for (const Id id : {Id::file_header, Id::section_names, Id::section_headers}) layout[id].present = true;
  if (layout[Id::frame_index].present) layout[Id::frames].present = true;
  if (program.options.strip == Strip::all)
    layout[Id::local_symbols].present = layout[Id::symbol_strings].present = false;
}

void number_section_headers(Layout& layout, std::span<const SectionId> order) {
  u16 count = 0;
  for (const Id id : order) {
    if (layout[id].present && layout[id].has_header) count++;
    layout[id].header_index = std::max<u16>(count, 1);
  }
}

void size_section_tables(const Program& program, Layout& layout) {
  u64 count = 1;
  u64 name_bytes = 1;
  for (const OutputSection& section : layout.sections) {
    if (!section.present || !section.has_header) continue;
    count++;
    name_bytes += section.name.size() + 1;
  }
  layout[Id::section_headers].size = count * program.arch.elf_class.section_header_size();
  layout[Id::section_names].size = name_bytes;
}

void assign_addresses(const Program& program, Layout& layout) {
  const ElfClass elf_class = program.arch.elf_class;
  const bool padded = layout.kind.padded;
  const std::vector<Id> order = all_sections_in_order(layout);
  number_section_headers(layout, order);
  size_section_tables(program, layout);
  layout.reserve_scale = reserve_scale_of(layout);

  auto lay_out = [&] {
    AddressCursor cursor(program, layout);
    for (const Id id : order) {
      OutputSection& section = layout[id];
      if (section.present) section.capacity = padded ? first_capacity_for(program, layout, id) : section.visible_size();
      section.is_allocated() ? cursor.place_in_memory(section) : cursor.place_in_file(section);
    }
    layout.file_size = cursor.offset();
    if (!elf_class.is_wide() && std::max(cursor.address(), cursor.offset()) > UINT32_MAX)
      fail("the output does not fit in 32 bits");
  };
  // The headers come first, but only a layout tells how many there are. Patches may add some.
  OutputSection& headers = layout[Id::file_header];
  headers.size = elf_class.file_header_size();
  lay_out();
  headers.size += (program_headers(program, layout).size() + (padded ? 8 : 0)) * elf_class.program_header_size();
  lay_out();

  // Nothing follows the last section in memory, so it can grow freely.
  const Id last = *std::find_if(order.rbegin(), order.rend(),
                                [&](Id id) { return layout[id].present && layout[id].is_allocated(); });
  if (padded && !layout[last].is_in_file()) layout[last].capacity += kMaxAlignment;
}

}  // namespace reweld
