// What a linker script would say of the default layout: the output sections in order, the patterns that each takes, and
// where orphans go. Beyond that a row says how the section's space is handed out, which only patches care about.

#include "reweld/layout/default_layout.h"

#include <charconv>

#include "reweld/base/text.h"
#include "reweld/script/layout_script.h"
#include "reweld/script/matcher.h"

namespace reweld {
namespace {

using Id = SectionId;

constexpr u64 kRead = SHF_ALLOC;
constexpr u64 kWrite = SHF_ALLOC | SHF_WRITE;
constexpr u64 kRun = SHF_ALLOC | SHF_EXECINSTR;
constexpr u64 kStrings = SHF_MERGE | SHF_STRINGS;

struct Row {
  Id id = Id::none;
  std::string_view patterns;  // The first is the section's name.
  u32 type = SHT_PROGBITS;
  u64 flags = 0;
  Packing packing = Packing::slots;
  Filler filler = Filler::zeros;
  SectionKind orphans = SectionKind::none;
  bool is_large = false;
};

// Its own file in synthetic/ describes it.
constexpr Row made(Id id) { return {id}; }
constexpr Row orphans(SectionKind kind) { return {.orphans = kind}; }
// Room in a padded output from which a patch cuts new sections.
constexpr Row spare(Id id, u64 flags) { return {id, "", SHT_PROGBITS, flags, Packing::table}; }
constexpr Row large(Id id, std::string_view patterns, u32 type, u64 flags) {
  return {.id = id, .patterns = patterns, .type = type, .flags = flags, .is_large = true};
}
constexpr Row chain(Id id, std::string_view patterns, Filler filler) {
  return {id, patterns, SHT_PROGBITS, 0, Packing::chain, filler};
}

constexpr auto kRows = std::to_array<Row>({
    made(Id::file_header),
    made(Id::property_note),
    made(Id::build_id_note),
    made(Id::package_note),
    orphans(SectionKind::note),
    made(Id::interpreter),  // Behind the notes, or `objcopy --only-keep-debug` trips over the room for more headers.
    made(Id::sysv_hash),
    made(Id::gnu_hash),
    made(Id::dynamic_symbols),
    made(Id::dynamic_strings),
    made(Id::symbol_versions),
    made(Id::version_definitions),
    made(Id::version_needs),
    made(Id::relative_relocations),
    made(Id::dynamic_relocations),
    made(Id::resolving_relocations),
    made(Id::packed_relocations),
    made(Id::plt_relocations),

    {Id::init, ".init", SHT_PROGBITS, kRun, Packing::dense, Filler::nops},
    made(Id::plt),
    made(Id::plt_calls),
    {Id::text, ".text .text.* .gnu.linkonce.t.*", SHT_PROGBITS, kRun, Packing::slots, Filler::traps},
    orphans(SectionKind::code),
    {Id::fini, ".fini", SHT_PROGBITS, kRun, Packing::dense, Filler::nops},
    spare(Id::spare_code, kRun),

    {Id::rodata, ".rodata .rodata.* .gnu.linkonce.r.*", SHT_PROGBITS, kRead},
    orphans(SectionKind::constants),
    made(Id::frame_index),
    made(Id::frames),
    made(Id::stack_frames),
    {Id::except_table, ".gcc_except_table .gcc_except_table.*", SHT_PROGBITS, kRead},
    spare(Id::spare_constants, kRead),

    // RELRO begins here.
    {Id::tdata, ".tdata", SHT_PROGBITS, kWrite | SHF_TLS},
    {Id::tbss, ".tbss", SHT_NOBITS, kWrite | SHF_TLS},
    spare(Id::spare_thread_data, kWrite),  // For .tdata to grow into. No thread pays for it.
    {Id::preinit_array, ".preinit_array .preinit_array.*", SHT_PREINIT_ARRAY, kWrite, Packing::dense},
    {Id::init_array, ".init_array .init_array.*", SHT_INIT_ARRAY, kWrite, Packing::dense},
    {Id::fini_array, ".fini_array .fini_array.*", SHT_FINI_ARRAY, kWrite, Packing::dense},
    {Id::relro_data, ".data.rel.ro .data.rel.ro.* .bss.rel.ro .bss.rel.ro.* .gnu.linkonce.d.rel.ro.*", SHT_PROGBITS,
     kWrite},
    made(Id::dynamic),
    made(Id::got),

    made(Id::plt_got),
    {Id::data, ".data .data.* .gnu.linkonce.d.*", SHT_PROGBITS, kWrite},
    orphans(SectionKind::data),
    spare(Id::spare_data, kWrite),
    orphans(SectionKind::zeros),
    {Id::bss, ".bss .bss.* .gnu.linkonce.b.*", SHT_NOBITS, kWrite},
    orphans(SectionKind::large_zeros),
    large(Id::large_bss, ".lbss .lbss.* .gnu.linkonce.lb.*", SHT_NOBITS, kWrite),
    large(Id::large_rodata, ".lrodata .lrodata.* .gnu.linkonce.lr.*", SHT_PROGBITS, kRead),
    orphans(SectionKind::large_data),
    large(Id::large_data, ".ldata .ldata.* .gnu.linkonce.l.*", SHT_PROGBITS, kWrite),

    {Id::comment, ".comment", SHT_PROGBITS, kStrings},
    // In link order, because a note without addresses has those of the one before it.
    {Id::build_notes, ".gnu.build.attributes .gnu.build.attributes.*", SHT_NOTE, 0, Packing::dense},
    chain(Id::debug_aranges, ".debug_aranges", Filler::address_ranges),
    chain(Id::debug_info, ".debug_info .gnu.linkonce.wi.*", Filler::debug_unit),
    {Id::debug_abbrev, ".debug_abbrev"},
    chain(Id::debug_line, ".debug_line .debug_line.* .debug_line_end", Filler::line_program),
    chain(Id::debug_frame, ".debug_frame", Filler::unit_padding),
    chain(Id::debug_loc, ".debug_loc", Filler::location_pairs),
    chain(Id::debug_loclists, ".debug_loclists", Filler::location_list),
    chain(Id::debug_ranges, ".debug_ranges", Filler::address_pairs),
    chain(Id::debug_rnglists, ".debug_rnglists", Filler::unit_padding),
    chain(Id::debug_addr, ".debug_addr", Filler::unit_padding),
    chain(Id::debug_str_offsets, ".debug_str_offsets", Filler::unit_padding),
    chain(Id::debug_macro, ".debug_macro", Filler::macro_unit),
    {Id::debug_line_str, ".debug_line_str", SHT_PROGBITS, kStrings},
    orphans(SectionKind::unloaded),
    made(Id::debug_names),
    made(Id::gdb_index),
    made(Id::local_symbols),
    made(Id::global_symbols),
    made(Id::symbol_strings),
    made(Id::section_names),
    made(Id::section_headers),
    {Id::debug_str, ".debug_str", SHT_PROGBITS, kStrings},  // Last, because patches make it grow the most.
});

constexpr auto kRowNumbers = [] {
  std::array<size_t, index_of(Id::first_named)> numbers{};
  for (size_t i = 0; i < kRows.size(); i++) numbers[index_of(kRows[i].id)] = i;
  return numbers;
}();
static_assert(std::ranges::count(kRowNumbers, 0) == 1, "every section with a fixed id needs a row");

// The rows as a script's rules.
class DefaultPatterns {
 public:
  DefaultPatterns() : matcher_(make_rules()) {}

  [[nodiscard]] const Row* match(std::string_view name) const {
    const ScriptMatch* found = matcher_.match({.name = name});
    return found == nullptr ? nullptr : rows_[found->output - rules_.data()];
  }

 private:
  std::vector<const OutputSectionRule*> make_rules() {
    std::vector<const OutputSectionRule*> made;
    rules_.reserve(std::ranges::count_if(kRows, [](const Row& row) { return !row.patterns.empty(); }));
    for (const Row& row : kRows) {
      if (row.patterns.empty()) continue;
      made.push_back(&rules_.emplace_back());
      rows_.push_back(&row);
      auto& inputs = std::get<InputSectionRule>(rules_.back().commands.emplace_back(InputSectionRule{}));
      for (const std::string_view pattern : split(row.patterns, ' ')) inputs.sections.push_back({Glob(pattern)});
    }
    return made;
  }

  std::vector<OutputSectionRule> rules_;
  std::vector<const Row*> rows_;
  ScriptMatcher matcher_;
};

u64 permissions_of(const SectionHeader& input) { return access_of(input) | (input.flags & SHF_TLS); }

size_t row_of(const Layout& layout, Id id) {
  const OutputSection& section = layout[id];
  if (id == Id::section_headers && !layout.kind.padded) return kRows.size();
  const bool is_constant_table = id == Id::dynamic && (section.flags & SHF_WRITE) == 0;
  // A known section whose inputs gave it other permissions than its neighbours have counts as an orphan.
  if (id < Id::first_named && !is_constant_table &&
      ((section.flags & kAccessFlags) == inherent_access_of(layout, id) || section.is_thread_local() ||
       section.is_large))
    return kRowNumbers[index_of(id)];
  return std::ranges::find(kRows, kind_of_section(section.type, section.flags, section.is_large), &Row::orphans) -
         kRows.begin();
}

}  // namespace

SectionKind kind_of_section(u32 type, u64 flags, bool is_large) {
  using enum SectionKind;
  if ((flags & SHF_ALLOC) == 0) return unloaded;
  if ((flags & SHF_TLS) != 0) return type == SHT_NOBITS ? thread_zeros : thread_data;
  if (is_large) return type == SHT_NOBITS ? large_zeros : large_data;
  if (type == SHT_NOBITS) return zeros;
  if ((flags & SHF_WRITE) != 0) return data;
  if (type == SHT_NOTE) return note;
  if (type == SHT_RELA || type == SHT_REL) return relocations;
  return (flags & SHF_EXECINSTR) != 0 ? code : constants;
}

std::vector<OutputSection> default_sections(const Program& program, bool padded) {
  std::vector<OutputSection> sections(index_of(Id::first_named));
  sections[0].has_header = false;
  for (size_t number = 0; number < kRows.size(); number++) {
    const Row& row = kRows[number];
    if (row.id == Id::none) continue;
    const bool holds_pointers = row.packing == Packing::dense && row.flags == kWrite;
    const u64 unit = holds_pointers ? program.arch.elf_class.word_size() : 1;
    sections[index_of(row.id)] = {
        {.type = row.type,
         .flags = row.flags | (row.is_large ? program.arch.large_flag : 0),
         .alignment = unit,
         .entry_size = holds_pointers || row.flags == kStrings ? unit : 0,
         .packing = row.packing,
         .filler = row.filler,
         // A patch cannot add these, so they are there from the start.
         .present = padded && (row.flags & SHF_ALLOC) != 0 && !row.is_large,
         .has_header = !row.patterns.empty(),
         .is_large = row.is_large,
         .relro = number >= kRowNumbers[index_of(Id::tdata)] && number <= kRowNumbers[index_of(Id::got)],
         // Offsets from the thread pointer may count from the block's end, which must then seldom move.
         .padded = padded && (row.flags & SHF_TLS) != 0},
        std::string(row.patterns.substr(0, row.patterns.find(' ')))};
  }
  return sections;
}

std::vector<SectionId> default_order(const Layout& layout) {
  std::vector<Id> ids = layout.ids();
  std::ranges::stable_sort(ids, {}, [&](Id id) { return row_of(layout, id); });
  return ids;
}

SectionId default_output_of(const ObjectFile& object, u32 section) {
  static const DefaultPatterns patterns;
  const SectionHeader& header = object.sections()[section];
  if (is_old_style_constructor_list(object, section))
    return object.section_name(section)[1] == 'c' ? Id::init_array : Id::fini_array;
  if ((header.flags & SHF_TLS) != 0) return header.type == SHT_NOBITS ? Id::tbss : Id::tdata;
  const Row* row = patterns.match(object.section_name(section));
  return row != nullptr && (row->flags & (SHF_ALLOC | SHF_TLS)) == (header.flags & SHF_ALLOC) ? row->id : Id::none;
}

u32 priority_of(const ObjectFile& object, u32 section, SectionId output) {
  if (output != Id::init_array && output != Id::fini_array) return kDefaultPriority;
  const std::string_view name = object.section_name(section);
  const std::string_view digits = name.substr(name.rfind('.') + 1);
  u16 number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc{}) return kDefaultPriority;
  // GNU ld breaks a tie by name: .ctors.65335, then gcc's .init_array.00200, then clang's .init_array.200.
  if (is_old_style_constructor_list(object, section)) return kSpellingsOfPriority * (UINT16_MAX - number);
  return kSpellingsOfPriority * number + (digits.starts_with('0') ? 1 : 2);
}

OutputSection section_named_after(const Arch& arch, const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  const SectionFacts facts{.type = header.type,
                           .flags = permissions_of(header) | (header.flags & arch.large_flag),
                           .entry_size = header.entry_size,
                           .packing = Packing::dense,
                           .filler = (header.flags & SHF_EXECINSTR) != 0 ? Filler::nops : Filler::zeros,
                           .is_large = (header.flags & arch.large_flag) != 0};
  return {facts, std::string(object.section_name(section))};
}

u64 inherent_access_of(const Layout& layout, SectionId id) {
  if (id >= Id::first_named) return 0;
  return (layout[id].is_synthetic ? layout[id].flags : kRows[kRowNumbers[index_of(id)]].flags) & kAccessFlags;
}

bool can_hold(const OutputSection& output, const SectionHeader& input) {
  return (permissions_of(input) & ~output.flags) == 0 && (output.is_in_file() || input.type == SHT_NOBITS);
}

void widen_to_hold(OutputSection& output, const SectionHeader& input) {
  output.flags |= permissions_of(input);
  if (!output.is_in_file() && input.type != SHT_NOBITS) output.type = SHT_PROGBITS;
}

}  // namespace reweld
