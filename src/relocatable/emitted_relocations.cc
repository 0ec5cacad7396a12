// --emit-relocs. Tools that move code after the link, such as BOLT or Linux's loader of a randomised kernel, must know
// where the addresses are. So the finished image gets the inputs' relocations back, in unloaded sections, with the
// output's addresses and symbols.

#include <algorithm>

#include "placed_relocations.h"
#include "reweld/elf/object_builder.h"
#include "reweld/layout/contents.h"
#include "reweld/relocatable/relocatable.h"
#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

class RelocationEmitter {
 public:
  RelocationEmitter(const Program& program, const Placement& placement, Bytes image)
      : program_(program),
        placement_(placement),
        layout_(placement.layout),
        image_(image),
        file_(program.options.output, image),
        sections_(file_.sections().begin(), file_.sections().end()),
        contents_(sections_.size()),
        section_symbols_(sections_.size()),
        relocations_(sections_.size()),
        locals_(program.inputs.size()),
        globals_(program.symbols.size()) {}

  std::vector<u8> emit() {
    add_section_symbols();
    number_symbols();
    for (const OpenInput* input : program_.rendered()) {
      for (const PlacedRelocations& placed : placed_relocations(placement_, *input)) collect(*input, placed);
    }
    const Bytes names = file_.stored_bytes(file_.section_name_table());
    contents_[file_.section_name_table()].assign(names.begin(), names.end());
    for (u32 i = 1; i < relocations_.size(); i++) {
      if (!relocations_[i].empty() && sections_[i].type != SHT_NOBITS) add_relocation_section(i);
    }
    return rebuild_unloaded_part(file_, image_, std::move(sections_), contents_);
  }

 private:
  // They go right behind the null symbol.
  void add_section_symbols() {
    const u64 each = class_.symbol_size();
    std::vector<u8>& table = contents_[symbol_table_];
    table.resize(each);
    for (u32 i = 1; i < sections_.size(); i++) {
      if (sections_[i].type == SHT_SYMTAB || (sections_[i].type == SHT_STRTAB && !sections_[i].is_allocated()))
        continue;
      section_symbols_[i] = ++added_symbols_;
      table.resize(table.size() + each);
      class_.write(&table[table.size() - each],
                   ElfSymbol{.info = STT_SECTION, .section = static_cast<u16>(i), .value = sections_[i].address});
    }
    const Bytes others = file_.stored_bytes(symbol_table_).subspan(each);
    table.insert(table.end(), others.begin(), others.end());
    sections_[symbol_table_].info += added_symbols_;
  }

  void number_symbols() {
    for (u32 i = 0; i < layout_.symtab_symbols.size(); i++)
      globals_[index_of(layout_.symtab_symbols[i])] = sections_[symbol_table_].info + i;
    for (const OpenInput* input : program_.rendered()) {
      std::vector<u32>& locals = locals_[index_of(input->id)];
      locals.resize(input->object ? input->object->first_global() : 0);
      const Contribution* listed = placement_[input->id].find(Content::local_symbols);
      u32 number = listed == nullptr ? 0 : added_symbols_ + raw(listed->offset) / class_.symbol_size();
      for_each_local_symbol(program_, *input, [&](const LocalSymbol& symbol) {
        (symbol.use == kNoUse ? locals[symbol.index] : globals_[index_of(input->uses[symbol.use].symbol)]) = number++;
      });
    }
  }

  void collect(const OpenInput& input, const PlacedRelocations& placed) {
    std::vector<Relocation>& list = relocations_[layout_[placed.origin.section].header_index];
    const auto add = [&](Relocation relocation) {
      relocation.offset += raw(placed.origin.address);
      if (relocation.symbol < input.symbols.size()) list.push_back(with_output_symbol(input, relocation));
    };
    if (!input.object->sections()[placed.section].is_allocated()) {
      std::ranges::for_each(input.object->relocations(placed.section), add);
      return;
    }
    RelocationRule(program_, input, placed.section)
        .for_each(placed.first, placed.end, [&](const Relocation& relocation, const Action& action) {
          add(as_applied(relocation, action.reference));
        });
  }

  // A relaxed instruction has another field than the input's type describes, and a tool would change it wrongly.
  [[nodiscard]] Relocation as_applied(const Relocation& relocation, const Reference& reference) const {
    if (reference.rewrite == nullptr) return relocation;
    if (reference.formula.field == Field::none) return {relocation.offset};
    const std::span<const Formula> formulas = program_.arch.plain_formulas;
    const auto plain = std::ranges::find_if(formulas, [&](Formula formula) {
      return formula.term == reference.formula.term && formula.base == reference.formula.base &&
             formula.field == reference.formula.field;
    });
    if (plain == formulas.end()) return relocation;
    return {relocation.offset + reference.shift, static_cast<u32>(plain - formulas.begin()), relocation.symbol,
            reference.addend};
  }

  // What .symtab does not list is named by its output section and an offset.
  [[nodiscard]] Relocation with_output_symbol(const OpenInput& input, Relocation relocation) const {
    const u32 symbol = relocation.symbol;
    const InputSymbol& target = input.symbols[symbol];
    if (target.traits.has(Trait::discarded)) return {relocation.offset};
    const bool is_local = target.use == kNoUse;
    const SymbolId id = is_local ? SymbolId{} : input.uses[target.use].symbol;
    relocation.symbol = is_local ? locals_[index_of(input.id)][symbol] : globals_[index_of(id)];
    if (relocation.symbol != 0) return relocation;
    const Location place =
        is_local ? locate_local(input, symbol, relocation.addend) : Location{layout_[id].section, layout_[id].value};
    const u32 section = place.section == SectionId::none ? 0 : layout_[place.section].header_index;
    relocation.symbol = section_symbols_[section];
    relocation.addend += static_cast<i64>(raw(place.address) - sections_[section].address);
    return relocation;
  }

  // The addend of a section's symbol picks one of the strings that may have been merged.
  [[nodiscard]] Location locate_local(const OpenInput& input, u32 index, i64 addend) const {
    const ElfSymbol& symbol = input.object->symbols()[index];
    const u32 section = input.object->section_of(index);
    if (section == 0) return {SectionId::none, Address{symbol.value}};
    const u64 offset = symbol.type() == STT_SECTION ? addend : 0;
    const Location place = placement_.locate(input, section, symbol.value + offset);
    return {place.section, place.address - offset};
  }

  void add_relocation_section(u32 target) {
    std::ranges::stable_sort(relocations_[target], {}, [](const Relocation& relocation) { return relocation.offset; });
    SectionHeader& header = sections_.emplace_back(relocation_header(class_, target, symbol_table_));
    header.name = append_name(contents_[file_.section_name_table()],
                              concat(class_.relocation_prefix(), file_.section_name(target)));
    contents_.push_back(encode_records(class_, relocations_[target], class_.relocation_size()));
  }

  const Program& program_;
  const Placement& placement_;
  const Layout& layout_;
  const ElfClass class_ = program_.arch.elf_class;
  const u32 symbol_table_ = layout_[SectionId::local_symbols].header_index;
  Bytes image_;
  ElfFile file_;
  // By the output's sections.
  std::vector<SectionHeader> sections_;
  std::vector<std::vector<u8>> contents_;
  std::vector<u32> section_symbols_;
  std::vector<std::vector<Relocation>> relocations_;
  // Numbers in the new symbol table, or 0: by input and its own number, and by id.
  std::vector<std::vector<u32>> locals_;
  std::vector<u32> globals_;
  u32 added_symbols_ = 0;
};

}  // namespace

std::vector<u8> emit_relocations(const Program& program, const Placement& placement, Bytes image) {
  return RelocationEmitter(program, placement, image).emit();
}

}  // namespace reweld
