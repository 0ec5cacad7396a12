// -r. Relocations are not carried out but passed on, with their places and symbols renumbered. Whatever is undefined
// or common stays so.
#include "reweld/relocatable/relocatable.h"

#include <algorithm>

#include "placed_relocations.h"
#include "reweld/errors/errors.h"
#include "reweld/layout/contents.h"
#include "reweld/layout/default_layout.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/synthetic/synthetic.h"
#include "sections.h"

namespace reweld {
namespace {

class RelocatableWriter {
 public:
  RelocatableWriter(const Program& program, const Placement& placement, Problems& problems)
      : program_(program),
        placement_(placement),
        problems_(problems),
        output_(program.arch.elf_class, program.arch.elf_machine),
        sections_(program, placement, output_),
        numbers_(program.inputs.size()),
        globals_(program.symbols.size()) {
    std::ranges::copy_if(program.rendered(), std::back_inserter(objects_), [](auto* input) { return !!input->object; });
  }

  std::vector<u8> write() {
    add_section_symbols();
    for (const OpenInput* input : objects_) add_locals(*input);
    for (const OpenInput* input : objects_) add_definitions(*input);
    add_from_options();
    for (const OpenInput* input : objects_) add_relocations(*input);
    add_sframe_relocations();
    for (const RelocatableSections::Group& group : sections_.groups()) {
      output_[group.section].header.info = number_of(*group.input, group.signature);
    }

    const InputDemands& demands = program_.demands;
    if (demands.declares_stack) output_.add_stack_note(demands.executable_stack);
    std::vector<u8> file = std::move(output_).finish(demands.gnu_abi ? ELFOSABI_GNU : ELFOSABI_NONE);
    if (const SectionPlace note = sections_.start_of(SectionId::build_id_note); note.section != 0) {
      const BuildIdStyle& style = program_.options.build_id;
      const SectionHeader host = ElfFile(program_.options.output, file).sections()[note.section];
      if (host.type != SHT_NOBITS)
        copy_bytes(&file[host.offset + note.offset], build_id_note(style, with_chance(style, hash_bytes(file))));
    }
    return file;
  }

 private:
  // So a section's symbol has the section's own number.
  void add_section_symbols() {
    for (u32 i = 1; i < output_.section_count(); i++) output_.add_symbol("", {.info = STT_SECTION}, i);
  }

  // 0 if its section is left out.
  u32 add_symbol(const OpenInput& input, u32 index, ElfSymbol symbol, std::string_view name) {
    const u32 section = input.object->section_of(index);
    if (section == 0) return output_.add_symbol(name, symbol);
    const SectionPlace start = sections_.start_of(input, section);
    symbol.value += start.offset;
    return start.section == 0 ? 0 : output_.add_symbol(name, symbol, start.section);
  }

  [[nodiscard]] SectionPlace place_of(SymbolId id) const {
    return sections_.place_of({placement_.layout[id].section, placement_.layout[id].value});
  }

  u32 add_allocated(SymbolId id, ElfSymbol common) {
    if (common.type() == STT_COMMON) common.info = symbol_info(common.binding(), STT_OBJECT);
    common.value = place_of(id).offset;
    return output_.add_symbol(program_.symbols.name(id), common, place_of(id).section);
  }

  [[nodiscard]] bool is_retained(std::string_view name) const {
    return !program_.options.retained_symbols || program_.options.retained_symbols->matches(name);
  }

  [[nodiscard]] bool is_dispensable(std::string_view name) const {
    const Options& options = program_.options;
    return !is_retained(name) || options.strip == Strip::all || options.discard_locals == DiscardLocals::all ||
           (options.discard_locals == DiscardLocals::temporary && name.starts_with(".L"));
  }

  void add_locals(const OpenInput& input) {
    const ObjectFile& object = *input.object;
    std::vector<bool> is_needed(object.symbols().size());
    for (u32 section = 1; section < object.sections().size(); section++) {
      for (const Relocation& relocation : object.relocations(section)) {
        if (relocation.symbol < is_needed.size()) is_needed[relocation.symbol] = true;
      }
    }
    std::vector<u32>& numbers = numbers_[index_of(input.id)];
    numbers.resize(object.symbols().size());
    for (const SectionGroup& group : object.groups()) {
      if (group.signature != 0) is_needed[group.signature] = true;
    }
    for (u32 i = object.first_global(); i < is_needed.size(); i++) {
      if (is_needed[i]) is_named_[index_of(input.uses[input.use_of(i)].symbol)] = true;
    }
    for (u32 i = 1; i < object.first_global(); i++) {
      if (object.symbols()[i].type() == STT_SECTION) {
        numbers[i] = sections_.start_of(input, object.section_of(i)).section;
      } else if (is_needed[i] || !is_dispensable(object.symbol_name(i))) {
        numbers[i] = add_symbol(input, i, object.symbols()[i], input.local_name(i));
      }
    }
  }

  [[nodiscard]] u8 other_of(const Symbol& symbol) const {
    return visibility_of(symbol) | marks_of(program_.arch, symbol);
  }

  void add_definitions(const OpenInput& input) {
    const ObjectFile& object = *input.object;
    std::vector<u32>& numbers = numbers_[index_of(input.id)];
    for (u32 use = 0; use < input.uses.size(); use++) {
      const u32 origin = input.origins[use];
      if (origin == kNoUse || !program_.wins(input, use)) continue;
      const SymbolId id = input.uses[use].symbol;
      const std::string_view name = object.symbol_name(origin);
      if (!is_named_[index_of(id)] && !is_retained(name) && name.find('@') == std::string_view::npos) continue;
      // Uses past the global symbols are further names for one that is there already.
      if (origin == object.first_global() + use) {
        ElfSymbol symbol = object.symbols()[origin];
        symbol.other = other_of(program_.symbols[id]);
        if (symbol.is_common()) symbol.value = u64{1} << program_.symbols[id].common_alignment_log2;
        if (symbol.is_common() && symbol.type() != STT_TLS)
          symbol.info = symbol_info(symbol.binding(), program_.options.common_type.value_or(symbol.type()));
        numbers[origin] = symbol.is_common() && program_.options.allocate_commons
                              ? add_allocated(id, symbol)
                              : add_symbol(input, origin, symbol, name);
      }
      globals_[index_of(id)] = numbers[origin];
    }
    // An undefined symbol has a meaning even if no relocation names it: it loads an archive's member.
    for (u32 i = object.first_global(); i < object.symbols().size(); i++) {
      if (input.uses[input.use_of(i)].roles.has(Role::discarded)) continue;
      const SymbolId id = input.uses[input.use_of(i)].symbol;
      const Symbol& symbol = program_.symbols[id];
      if (!symbol.is(Trait::defined) || symbol.is(Trait::provided)) add_undefined(id, object.symbols()[i].type());
    }
  }

  void add_undefined(SymbolId id, u8 type) {
    const Symbol& symbol = program_.symbols[id];
    if (globals_[index_of(id)] != 0 || is_assigned(id)) return;
    const u8 binding = symbol.is(Trait::strongly_referenced) ? STB_GLOBAL : STB_WEAK;
    globals_[index_of(id)] =
        output_.add_symbol(program_.symbols.name(id), {.info = symbol_info(binding, type), .other = other_of(symbol)});
  }

  // For -r the linker defines nothing else.
  [[nodiscard]] bool is_assigned(SymbolId id) const { return program_.symbols[id].winner == InputId::linker; }

  void add_from_options() {
    const OpenInput& linker = *program_.find_open(InputId::linker);
    for (u32 use = 0; use < linker.uses.size(); use++) {
      const SymbolId id = linker.uses[use].symbol;
      if (program_.wins(linker, use)) {
        globals_[index_of(id)] = add_assigned(id);
      } else if (linker.uses[use].roles.has(Role::strong_reference)) {
        add_undefined(id, STT_NOTYPE);
      }
    }
  }

  u32 add_assigned(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    const std::string_view name = program_.symbols.name(id);
    const SectionPlace place = place_of(id);
    if (!symbol.definition.traits.has(Trait::assigned)) return 0;  // A PROVIDE that nothing needs.
    if (placement_.layout[id].section == SectionId::none && !symbol.definition.traits.has(Trait::absolute))
      fail("cannot assign to ", name, " with -r: its value comes from a symbol that is undefined or common");
    return output_.add_symbol(name,
                              {.info = symbol_info(STB_GLOBAL, symbol.definition.type),
                               .other = other_of(symbol),
                               .section = SHN_ABS,
                               .value = place.offset},
                              place.section);
  }

  [[nodiscard]] u32 number_of(const OpenInput& input, u32 symbol) const {
    const u32 use = input.use_of(symbol);
    return use != kNoUse ? globals_[index_of(input.uses[use].symbol)] : numbers_[index_of(input.id)][symbol];
  }

  void add_relocations(const OpenInput& input) {
    for (const auto& [section, first, end, origin] : placed_relocations(placement_, input)) {
      for (const Relocation& relocation : input.object->relocations(section).subspan(first, end - first)) {
        const SectionPlace place = sections_.place_of({origin.section, origin.address + relocation.offset});
        if (output_[place.section].header.type == SHT_NOBITS || place.section == 0) break;  // By NOLOAD or /DISCARD/.
        const RelocationFault fault = pass_on(input, section, relocation, place);
        if (fault != RelocationFault::none) problems_.relocations.push_back({fault, input.id, section, relocation});
      }
    }
  }

  // The table has the inputs' functions in order.
  void add_sframe_relocations() {
    const SectionPlace table = sections_.start_of(SectionId::stack_frames);
    if (table.section == 0) return;
    auto format_in = [&](const OpenInput* input) { return program_.inputs[input->id].demands.sframe.format; };
    const OpenInput* newest = std::ranges::max(objects_, {}, format_in);
    const SframeTotals shape{.format = format_in(newest)};
    u64 index = 0;
    for (const OpenInput* input : objects_) {
      for (const ObjectSframe::Function& one : input->sframe.functions) {
        const SectionPlace code = sections_.start_of(*input, one.start.section);
        output_[table.section].relocations.push_back({table.offset + shape.entry_offset(index++),
                                                      newest->sframe.relocation_type, code.section,
                                                      static_cast<i64>(code.offset + one.start.offset)});
      }
    }
  }

  RelocationFault pass_on(const OpenInput& input, u32 section, const Relocation& from, SectionPlace place) {
    const ObjectFile& object = *input.object;
    const Field field = program_.arch.plain_formula(from.type).field;
    ObjectBuilder::Section& to = output_[place.section];
    if (from.symbol >= object.symbols().size() || from.offset > object.contents(section).size() ||
        place.offset + size_of(field) > to.content.size()) {
      return RelocationFault::malformed;
    }
    u8* const bytes = to.content.data() + place.offset;
    Relocation relocation{place.offset, from.type, number_of(input, from.symbol), from.addend};
    if (relocation.symbol == 0 && from.symbol != 0) {
      if (to.header.is_allocated() && !may_refer_to_discarded(input, section)) return RelocationFault::discarded;
      std::ignore = store_field(bytes, field, tombstone_in(default_output_of(object, section)));
      return RelocationFault::none;
    }
    if (from.symbol != 0 && object.symbols()[from.symbol].type() == STT_SECTION &&
        input.use_of(from.symbol) == kNoUse) {
      relocation.addend += sections_.start_of(input, object.section_of(from.symbol)).offset;
    }
    // An addend that has not changed is where it belongs already, unless the input kept it elsewhere.
    const i64 stored = object.elf_class().has_addends()
                           ? relocation.addend
                           : program_.arch.read_addend(from.type, object.contents(section).subspan(from.offset));
    if (stored != relocation.addend && from.type != 0 &&
        (field == Field::none || !store_field(bytes, field, relocation.addend)))
      object.reject("an addend in ", to.name, " cannot be stored in its field once the sections are joined");
    to.relocations.push_back(relocation);
    return RelocationFault::none;
  }

  const Program& program_;
  const Placement& placement_;
  Problems& problems_;
  ObjectBuilder output_;
  RelocatableSections sections_;
  std::vector<const OpenInput*> objects_;
  // Numbers in the output's symbol table: by input and its own number, and by id.
  std::vector<std::vector<u32>> numbers_;
  std::vector<u32> globals_;
  std::vector<bool> is_named_ = std::vector<bool>(globals_.size());  // By id: a relocation or a group needs it.
};

}  // namespace

std::vector<u8> write_object(const Program& program, const Placement& placement, Diagnostics& diagnostics) {
  Problems problems;
  std::vector<u8> object = RelocatableWriter(program, placement, problems).write();
  stop_if_any(problems, program, diagnostics);
  return object;
}

}  // namespace reweld
