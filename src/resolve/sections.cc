// Which of a loaded object's sections can be in the output at all.
#include <algorithm>

#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

bool is_debug_information(std::string_view name) {
  return name.starts_with(".debug") || name == ".line" || name == ".stabstr" || has_section_prefix(name, ".stab");
}

bool is_left_out(const Options& options, std::string_view name) {
  // Markers for the linker, and tables that are invalid when strung together.
  constexpr std::array<std::string_view, 6> kNames{".note.GNU-stack", ".note.gnu.property", ".note.gnu.build-id",
                                                   ".gnu_debuglink",  ".gnu.attributes",    ".sframe"};
  constexpr std::array<std::string_view, 3> kForFinalLink{".note.GNU-split-stack", ".note.GNU-no-split-stack",
                                                          ".deplibs"};
  return std::ranges::find(kNames, name) != kNames.end() ||
         (!options.is_relocatable() && std::ranges::find(kForFinalLink, name) != kForFinalLink.end());
}

// A warning stays for as long as a later link can meet what it warns of.
bool is_spent_warning(const Options& options, std::string_view name) {
  return options.is_shared_library() || options.is_relocatable() ? name == ".gnu.warning"
                                                                 : has_section_prefix(name, ".gnu.warning");
}

// The linker makes an index of these, or instead of these.
bool is_replaced_by_index(const Options& options, std::string_view name) {
  if (options.is_relocatable()) return false;
  return (options.debug_names && name == ".debug_names") ||
         (options.gdb_index &&
          (name == ".gdb_index" || name == ".debug_gnu_pubnames" || name == ".debug_gnu_pubtypes"));
}

// The tables by which an object describes itself.
bool is_structure(const ObjectFile& object, u32 index) {
  const SectionHeader& header = object.sections()[index];
  if (header.type == SHT_STRTAB) return object.holds_names(index);
  return header.holds_relocations() || header.type == SHT_NULL || header.type == SHT_SYMTAB ||
         header.type == SHT_SYMTAB_SHNDX || header.type == SHT_GROUP;
}

// Other sections of an unknown type are plain bytes. These say that they are not, or look like relocations.
bool needs_unknown_treatment(const ObjectFile& object, const SectionHeader& header) {
  const bool names_symbols =
      header.link < object.sections().size() && object.sections()[header.link].type == SHT_SYMTAB;
  return (header.flags & SHF_OS_NONCONFORMING) != 0 || (names_symbols && header.info != 0);
}

SectionState initial_state(const Program& program, const ObjectFile& object, u32 index) {
  const Options& options = program.options;
  const SectionHeader& header = object.sections()[index];
  if (is_structure(object, index)) return SectionState::ignored;
  if (header.type > SHT_SYMTAB_SHNDX && needs_unknown_treatment(object, header))
    object.reject("section ", object.section_name(index), " has the unknown type ", hex(header.type));
  // -r passes it on to the final link, unless it lists symbols by their old numbers.
  if ((header.flags & SHF_EXCLUDE) != 0)
    return options.is_relocatable() && header.link == 0 ? SectionState::live : SectionState::ignored;
  const SectionState unmarked = options.gc_sections ? SectionState::dead : SectionState::live;
  if (header.is_allocated() && (header.flags & SHF_EXECINSTR) != 0) return unmarked;

  const std::string_view name = object.section_name(index);
  if (name == ".eh_frame") return SectionState::frames;
  if (is_left_out(options, name) || is_spent_warning(options, name)) return SectionState::ignored;
  // A note keeps the code that it describes. Debuggers would set a breakpoint at address 0 for a dropped probe.
  if (header.is_allocated() || header.follows_another() || header.is_lone_note()) return unmarked;
  if (!name.empty() && name == program.arch.attributes_section) return SectionState::ignored;
  if (is_replaced_by_index(options, name)) return SectionState::ignored;
  if (name.starts_with(".zdebug_")) object.reject("has ", name, "; compile with -gz=zlib instead of -gz=zlib-gnu");
  return options.strip != Strip::nothing && is_debug_information(name) ? SectionState::ignored : SectionState::live;
}

// .ctors runs backwards, and joins .init_array, which runs forwards.
void reverse_entries(ObjectFile& object, u32 section) {
  const std::span<const Relocation> relocations = object.relocations(section);
  std::vector<Relocation> reversed(relocations.rbegin(), relocations.rend());
  for (Relocation& relocation : reversed) {
    relocation.offset = object.sections()[section].size - object.elf_class().word_size() - relocation.offset;
  }
  object.replace_relocations(section, std::move(reversed));
}

InputDemands demands_of(const Arch& arch, const ObjectFile& object, bool is_raw_binary) {
  InputDemands demands{.properties = GnuProperties::of(object, arch.property_types),
                       .executable_stack = arch.unmarked_code_needs_executable_stack};
  for (u32 i = 1; i < object.sections().size(); i++) {
    const SectionHeader& header = object.sections()[i];
    if (header.type != SHT_GROUP && header.size == 0 && object.section_name(i) == ".note.GNU-stack") {
      demands.executable_stack = (header.flags & SHF_EXECINSTR) != 0;
      demands.declares_stack = !is_raw_binary;
    }
  }
  demands.gnu_abi =
      object.header().abi == ELFOSABI_GNU ||
      std::ranges::any_of(object.symbols(), [](const ElfSymbol& symbol) { return symbol.type() == STT_GNU_IFUNC; });
  return demands;
}

void discard_lost_groups(const Program& program, OpenInput& input) {
  const ObjectFile& object = *input.object;
  for (size_t i = 0; i < object.groups().size(); i++) {
    const u32 use = input.group_uses[i];
    if (use == kNoUse || program.symbols[input.uses[use].symbol].group_owner == input.id) continue;
    object.for_each_member(object.groups()[i], [&](u32 member) { input.states[member] = SectionState::discarded; });
  }
  for (const auto& [code, constants] : object.link_once_pairs()) {
    if (input.states[code] == SectionState::discarded) input.states[constants] = SectionState::discarded;
  }
}

void discard_lost_definitions(OpenInput& input, SymbolTable& symbols) {
  auto constant = input.constants.begin();
  for (u32 use = 0; use < input.uses.size(); use++) {
    const u32 origin = input.origins[use];
    bool discarded = origin != kNoUse && input.states[input.object->section_of(origin)] == SectionState::discarded;
    if (constant != input.constants.end() && constant->definition == use)
      discarded = symbols[input.uses[constant++->signature].symbol].group_owner != input.id;
    set_roles(symbols, input, use, Role::discarded, discarded ? Role::discarded : Roles{});
  }
}

bool is_wanted_sframe(const Program& program, const OpenInput& input, u32 section) {
  return input.states[section] == SectionState::ignored && input.object->sections()[section].is_allocated() &&
         input.object->section_name(section) == ".sframe" && !program.options.discard_sframe &&
         !program.script.discards(program.inputs, input, section);
}

void prepare_object(const Program& program, OpenInput& input, InputDemands& demands) {
  ObjectFile& object = *input.object;
  object.load_contents(program.arch.read_addend);
  if (!program.options.plugin.empty() && object.has_offload_code()) throw NeedsPlugin{object.name()};
  const InputFile& file = program.inputs.file_of(input.id);
  // An object that -r makes of a raw binary does declare its stack, or it would make that of every program executable.
  const bool is_raw_binary = !file.made.empty() && file.mapping && !program.options.is_relocatable();
  demands = demands_of(program.arch, object, is_raw_binary);

  input.states.assign(object.sections().size(), SectionState::ignored);
  discard_lost_groups(program, input);
  const bool converts_lists = !program.options.is_relocatable();
  for (u32 i = 1; i < input.states.size(); i++) {
    const SectionHeader& header = object.sections()[i];
    if (input.states[i] == SectionState::discarded) continue;
    const bool follows_discarded = (header.flags & SHF_LINK_ORDER) != 0 && header.link < input.states.size() &&
                                   input.states[header.link] == SectionState::discarded;
    input.states[i] = follows_discarded ? SectionState::discarded : initial_state(program, object, i);
    if (input.states[i] != SectionState::ignored && program.script.discards(program.inputs, input, i))
      input.states[i] = SectionState::discarded;
    if (input.states[i] == SectionState::frames) read_frame_records(object, i, input.frames);
    if (is_wanted_sframe(program, input, i)) input.sframe.read(object, i, program.arch.sframe_abi);
    if (converts_lists && is_old_style_constructor_list(object, i) &&
        program.script.joins_array(program.inputs, input, i))
      reverse_entries(object, i);
  }
}

}  // namespace

bool is_old_style_constructor_list(const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  // Without relocations it is just the terminator that an old crtbegin.o or crtend.o walks to.
  if (header.type != SHT_PROGBITS || (header.flags & SHF_WRITE) == 0 || object.relocations(section).empty())
    return false;
  const std::string_view name = object.section_name(section);
  return has_section_prefix(name, ".ctors") || has_section_prefix(name, ".dtors");
}

void prepare_sections(const Program& program, Inputs& inputs, OpenInputs& open, SymbolTable& symbols) {
  open.advance(program, OpenInput::Stage::prepared, [&](OpenInput& input) {
    if (!input.object) return;
    prepare_object(program, input, inputs[input.id].demands);
    discard_lost_definitions(input, symbols);
  });
}

}  // namespace reweld
