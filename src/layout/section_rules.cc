// Which output section each input section goes to, and what each known output section is like.
#include <charconv>

#include "reweld/layout/steps.h"

namespace reweld {
namespace {

using Id = SectionId;
constexpr u64 kRead = SHF_ALLOC;
constexpr u64 kWrite = SHF_ALLOC | SHF_WRITE;
constexpr u64 kRun = SHF_ALLOC | SHF_EXECINSTR;
constexpr u64 kStrings = SHF_MERGE | SHF_STRINGS;

u64 permissions_of(const SectionHeader& input) { return access_of(input) | (input.flags & SHF_TLS); }

enum class Takes : u8 { nothing, its_name, its_prefix };

struct KnownSection {
  Id id;
  std::string_view name;
  u32 type;
  u64 flags;
  Takes takes = Takes::nothing;
  Packing packing = Packing::table;
  Filler filler = Filler::zeros;
};

constexpr KnownSection chain(Id id, std::string_view name, Filler filler) {
  return {id, name, SHT_PROGBITS, 0, Takes::its_name, Packing::chain, filler};
}

// .data.rel.ro comes before .data, so the first match is the best.
constexpr std::array<KnownSection, index_of(Id::first_named)> kKnown{{
    {Id::none, "", SHT_NULL, 0},
    {Id::file_header, "", SHT_PROGBITS, kRead},
    {Id::property_note, ".note.gnu.property", SHT_NOTE, kRead},
    {Id::build_id_note, ".note.gnu.build-id", SHT_NOTE, kRead},
    {Id::package_note, ".note.package", SHT_NOTE, kRead},
    {Id::interpreter, ".interp", SHT_PROGBITS, kRead},
    {Id::sysv_hash, ".hash", SHT_HASH, kRead},
    {Id::gnu_hash, ".gnu.hash", SHT_GNU_HASH, kRead},
    {Id::dynamic_symbols, ".dynsym", SHT_DYNSYM, kRead},
    {Id::dynamic_strings, ".dynstr", SHT_STRTAB, kRead},
    {Id::symbol_versions, ".gnu.version", SHT_GNU_versym, kRead},
    {Id::version_definitions, ".gnu.version_d", SHT_GNU_verdef, kRead},
    {Id::version_needs, ".gnu.version_r", SHT_GNU_verneed, kRead},
    {Id::relative_relocations, "", SHT_PROGBITS, kRead, Takes::nothing, Packing::slots, Filler::relocation},
    {Id::dynamic_relocations, ".rela.dyn", SHT_RELA, kRead, Takes::nothing, Packing::slots, Filler::relocation},
    {Id::resolving_relocations, "", SHT_PROGBITS, kRead, Takes::nothing, Packing::dense, Filler::relocation},
    {Id::packed_relocations, ".relr.dyn", kSectionRelr, kRead, Takes::nothing, Packing::slots,
     Filler::packed_relocation},
    {Id::plt_relocations, ".rela.plt", SHT_RELA, kRead | SHF_INFO_LINK},
    {Id::init, ".init", SHT_PROGBITS, kRun, Takes::its_name, Packing::dense, Filler::nops},
    {Id::plt, ".plt", SHT_PROGBITS, kRun},
    {Id::plt_calls, ".plt.sec", SHT_PROGBITS, kRun},
    {Id::text, ".text", SHT_PROGBITS, kRun, Takes::its_prefix, Packing::slots, Filler::traps},
    {Id::fini, ".fini", SHT_PROGBITS, kRun, Takes::its_name, Packing::dense, Filler::nops},
    {Id::spare_code, "", SHT_PROGBITS, kRun},
    {Id::rodata, ".rodata", SHT_PROGBITS, kRead, Takes::its_prefix, Packing::slots},
    {Id::frame_index, ".eh_frame_hdr", SHT_PROGBITS, kRead},
    {Id::frames, ".eh_frame", SHT_PROGBITS, kRead, Takes::nothing, Packing::slots, Filler::frame},
    {Id::except_table, ".gcc_except_table", SHT_PROGBITS, kRead, Takes::its_prefix, Packing::slots},
    {Id::spare_constants, "", SHT_PROGBITS, kRead},
    {Id::tdata, ".tdata", SHT_PROGBITS, kWrite | SHF_TLS, Takes::its_prefix, Packing::slots},
    {Id::tbss, ".tbss", SHT_NOBITS, kWrite | SHF_TLS, Takes::its_prefix, Packing::slots},
    {Id::spare_thread_data, "", SHT_PROGBITS, kWrite},
    {Id::preinit_array, ".preinit_array", SHT_PREINIT_ARRAY, kWrite, Takes::its_prefix, Packing::dense},
    {Id::init_array, ".init_array", SHT_INIT_ARRAY, kWrite, Takes::its_prefix, Packing::dense},
    {Id::fini_array, ".fini_array", SHT_FINI_ARRAY, kWrite, Takes::its_prefix, Packing::dense},
    {Id::relro_data, ".data.rel.ro", SHT_PROGBITS, kWrite, Takes::its_prefix, Packing::slots},
    {Id::dynamic, ".dynamic", SHT_DYNAMIC, kWrite},
    {Id::got, ".got", SHT_PROGBITS, kWrite, Takes::nothing, Packing::slots},
    {Id::plt_got, ".got.plt", SHT_PROGBITS, kWrite},
    {Id::data, ".data", SHT_PROGBITS, kWrite, Takes::its_prefix, Packing::slots},
    {Id::spare_data, "", SHT_PROGBITS, kWrite},
    {Id::bss, ".bss", SHT_NOBITS, kWrite, Takes::its_prefix, Packing::slots},
    {Id::large_bss, ".lbss", SHT_NOBITS, kWrite | kSectionLarge, Takes::its_prefix, Packing::slots},
    {Id::large_rodata, ".lrodata", SHT_PROGBITS, kRead | kSectionLarge, Takes::its_prefix, Packing::slots},
    {Id::large_data, ".ldata", SHT_PROGBITS, kWrite | kSectionLarge, Takes::its_prefix, Packing::slots},
    {Id::comment, ".comment", SHT_PROGBITS, kStrings, Takes::its_name, Packing::slots},
    chain(Id::debug_aranges, ".debug_aranges", Filler::address_ranges),
    chain(Id::debug_info, ".debug_info", Filler::debug_unit),
    {Id::debug_abbrev, ".debug_abbrev", SHT_PROGBITS, 0, Takes::its_name, Packing::slots},
    chain(Id::debug_line, ".debug_line", Filler::line_program),
    chain(Id::debug_frame, ".debug_frame", Filler::unit_padding),
    chain(Id::debug_loc, ".debug_loc", Filler::location_pairs),
    chain(Id::debug_loclists, ".debug_loclists", Filler::location_list),
    chain(Id::debug_ranges, ".debug_ranges", Filler::address_pairs),
    chain(Id::debug_rnglists, ".debug_rnglists", Filler::unit_padding),
    chain(Id::debug_addr, ".debug_addr", Filler::unit_padding),
    chain(Id::debug_str_offsets, ".debug_str_offsets", Filler::unit_padding),
    chain(Id::debug_macro, ".debug_macro", Filler::macro_unit),
    {Id::debug_line_str, ".debug_line_str", SHT_PROGBITS, kStrings, Takes::its_name, Packing::slots},
    {Id::local_symbols, ".symtab", SHT_SYMTAB, 0, Takes::nothing, Packing::slots, Filler::symbol},
    {Id::global_symbols, "", SHT_PROGBITS, 0},
    {Id::symbol_strings, ".strtab", SHT_STRTAB, 0, Takes::nothing, Packing::slots},
    {Id::section_names, ".shstrtab", SHT_STRTAB, 0},
    {Id::section_headers, "", SHT_PROGBITS, 0},
    {Id::debug_str, ".debug_str", SHT_PROGBITS, kStrings, Takes::its_name, Packing::slots},
}};

static_assert([] {
  for (size_t i = 0; i < kKnown.size(); i++) {
    if (index_of(kKnown[i].id) != i) return false;
  }
  return true;
}());

constexpr std::array<std::pair<std::string_view, Id>, 12> kOtherPrefixes{{
    {".debug_line", Id::debug_line},  // An assembler may split the table by function.
    {".debug_line_end", Id::debug_line},
    {".gnu.linkonce.wi", Id::debug_info},
    {".gnu.linkonce.d.rel.ro", Id::relro_data},
    {".bss.rel.ro", Id::relro_data},
    {".gnu.linkonce.t", Id::text},
    {".gnu.linkonce.r", Id::rodata},
    {".gnu.linkonce.d", Id::data},
    {".gnu.linkonce.b", Id::bss},
    {".gnu.linkonce.td", Id::tdata},
    {".gnu.linkonce.tb", Id::tbss},
    {".tcommon", Id::tbss},
}};

Id known_output_named(std::string_view name) {
  if (has_section_prefix(name, ".text")) return Id::text;  // By far the most common.
  for (const auto& [prefix, id] : kOtherPrefixes) {
    if (has_section_prefix(name, prefix)) return id;
  }
  for (const KnownSection& known : kKnown) {
    if (known.takes == Takes::its_prefix ? has_section_prefix(name, known.name)
                                         : known.takes == Takes::its_name && name == known.name)
      return known.id;
  }
  return Id::none;
}

void shape_tables(std::vector<OutputSection>& sections, ElfClass elf_class) {
  const u64 word = elf_class.word_size();
  auto shape = [&](std::initializer_list<Id> ids, u64 alignment, u64 entry_size) {
    for (const Id id : ids) {
      sections[index_of(id)].alignment = alignment;
      sections[index_of(id)].entry_size = entry_size;
    }
  };
  shape({Id::property_note, Id::gnu_hash, Id::version_definitions, Id::version_needs, Id::frames, Id::section_headers},
        word, 0);
  shape({Id::build_id_note, Id::package_note, Id::frame_index}, 4, 0);
  shape({Id::sysv_hash}, word, 4);
  shape({Id::symbol_versions}, 2, 2);
  shape({Id::dynamic_symbols, Id::local_symbols, Id::global_symbols}, word, elf_class.symbol_size());
  shape({Id::relative_relocations, Id::dynamic_relocations, Id::resolving_relocations, Id::plt_relocations}, word,
        elf_class.relocation_size());
  shape({Id::packed_relocations, Id::got, Id::plt_got, Id::preinit_array, Id::init_array, Id::fini_array}, word, word);
  shape({Id::plt, Id::plt_calls}, kPltEntrySize, kPltEntrySize);
  shape({Id::dynamic}, word, elf_class.dynamic_entry_size());
  shape({Id::comment, Id::debug_str, Id::debug_line_str}, 1, 1);
  if (!elf_class.is_wide()) shape({Id::gnu_hash}, word, word);
  if (elf_class.has_addends()) return;
  for (const Id id : {Id::dynamic_relocations, Id::plt_relocations}) {
    sections[index_of(id)].type = SHT_REL;
    sections[index_of(id)].name.erase(std::string_view(".rel").size(), 1);
  }
}

}  // namespace

LayoutKind layout_kind_of(const Program& program, bool padded) {
  const bool has_ibt =
      (program.demands().properties[GNU_PROPERTY_X86_FEATURE_1_AND] & GNU_PROPERTY_X86_FEATURE_1_IBT) != 0;
  return {padded, program.is_dynamic, has_ibt || program.options.ibt_plt};
}

std::vector<OutputSection> known_sections(const Program& program, const LayoutKind& kind) {
  std::vector<OutputSection> sections;
  for (const KnownSection& known : kKnown) {
    const SectionFacts facts{.type = known.type,
                             .flags = known.flags,
                             .packing = known.packing,
                             .filler = known.filler,
                             .has_header = !known.name.empty()};
    sections.push_back({facts, std::string(known.name)});
  }
  const ElfClass elf_class = program.arch.elf_class;
  shape_tables(sections, elf_class);
  auto section = [&](Id id) -> OutputSection& { return sections[index_of(id)]; };
  for (size_t id = index_of(Id::tdata); id <= index_of(Id::got); id++) sections[id].relro = true;
  section(Id::plt_got).relro = program.options.bind_now;

  // The null symbol, the empty name, and the word that filler relocations aim at.
  section(Id::local_symbols).size = elf_class.symbol_size();
  section(Id::symbol_strings).size = 1;
  section(Id::got).size = kind.padded ? elf_class.word_size() : 0;
  if (kind.padded) {
    // Offsets from the thread pointer count from the block's end, so that seldom moves. The global symbols likewise.
    section(Id::tdata).padded = section(Id::tbss).padded = section(Id::local_symbols).padded = true;
    section(Id::relative_relocations).padded = true;
    // Its header covers the room for more program headers. patchelf would move .dynamic there, into read-only memory.
    section(Id::file_header).name = kPlaceholderName;
    section(Id::file_header).has_header = true;
  }
  return sections;
}

SectionId known_output_of(const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  if (is_old_style_constructor_list(object, section))
    return object.section_name(section)[1] == 'c' ? Id::init_array : Id::fini_array;
  const Id id = known_output_named(object.section_name(section));
  if ((header.flags & SHF_TLS) != 0) return header.type == SHT_NOBITS ? Id::tbss : Id::tdata;
  const u64 expected = kKnown[index_of(id)].flags;
  return (expected & (SHF_ALLOC | SHF_TLS)) == (header.flags & SHF_ALLOC) ? id : Id::none;
}

u32 priority_of(const ObjectFile& object, u32 section, SectionId output) {
  if (output != Id::init_array && output != Id::fini_array) return kDefaultPriority;
  const std::string_view name = object.section_name(section);
  const std::string_view digits = name.substr(name.rfind('.') + 1);
  u16 number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc{}) return kDefaultPriority;
  return is_old_style_constructor_list(object, section) ? UINT16_MAX - number : number;
}

OutputSection section_named_after(const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  const SectionFacts facts{.type = header.type,
                           .flags = permissions_of(header) | (header.flags & kSectionLarge),
                           .entry_size = header.entry_size,
                           .packing = Packing::dense,
                           .filler = (header.flags & SHF_EXECINSTR) != 0 ? Filler::nops : Filler::zeros};
  return {facts, std::string(object.section_name(section))};
}

u64 inherent_access_of(SectionId id) { return id < Id::first_named ? kKnown[index_of(id)].flags & kAccessFlags : 0; }

bool can_hold(const OutputSection& output, const SectionHeader& input) {
  return (permissions_of(input) & ~output.flags) == 0 && (output.is_in_file() || input.type == SHT_NOBITS);
}

void widen_to_hold(OutputSection& output, const SectionHeader& input) {
  output.flags |= permissions_of(input);
  if (!output.is_in_file() && input.type != SHT_NOBITS) output.type = SHT_PROGBITS;
}

}  // namespace reweld
