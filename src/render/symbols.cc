// Symbols as the symbol tables have them.
#include "reweld/layout/contents.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

u16 header_index_of(const Layout& layout, SectionId id) {
  return id == SectionId::none ? SHN_ABS : layout[id].header_index;
}

}  // namespace

ElfSymbol symbol_table_entry(const Output& output, SymbolId id) {
  const Layout& layout = output.layout;
  const Symbol& symbol = output.program.symbols[id];
  const Definition& definition = symbol.definition;
  const SymbolPlace& place = layout[id];
  const u8 marks = marks_of(output.program.arch, symbol);
  if (!symbol.is(Trait::defined) && !symbol.copied) {
    // An import's value is 0 unless its PLT entry stands for its address.
    const u8 type = symbol.needs.has_any(kThreadLocalNeeds) ? STT_TLS : definition.type;
    return {.info = symbol_info(symbol.is(Trait::strongly_referenced) ? STB_GLOBAL : STB_WEAK, type),
            .other = marks,
            .value = raw(place.address)};
  }
  return {.info = symbol_info(symbol.is(Trait::local) ? STB_LOCAL : definition.binding, definition.type),
          .other = static_cast<u8>(visibility_of(symbol) | marks),
          .section = header_index_of(layout, place.section),
          .value = output.evaluator.symbol_value(place.value, symbol.is(Trait::thread_local_storage)),
          .size = definition.size};
}

void render_local_symbols(const Output& output, const OpenInput& input) {
  const Program& program = output.program;
  const Placement& placement = output.placement;
  const Contribution* symbols = placement[input.id].find(Content::local_symbols);
  if (symbols == nullptr) return;
  const Layout& layout = placement.layout;

  const Contribution& names = *placement[input.id].find(Content::symbol_names);
  u8* next_entry = claim_slot(output, *symbols);
  u8* const name_bytes = claim_slot(output, names);
  u64 name_offset = 0;
  for_each_local_symbol(program, input, [&](const LocalSymbol& local) {
    ElfSymbol entry = local.use != kNoUse ? symbol_table_entry(output, input.uses[local.use].symbol)
                                          : input.object->symbols()[local.index];
    if (local.use == kNoUse && !entry.is_absolute()) {
      const Location location = placement.locate(input, input.object->section_of(local.index), entry.value);
      entry.section = header_index_of(layout, location.section);
      entry.value = output.evaluator.symbol_value(
          location.address, entry.type() == STT_TLS && layout[location.section].is_thread_local());
    }
    entry.name = raw(names.offset + name_offset);
    program.arch.elf_class.write(next_entry, entry);
    next_entry += program.arch.elf_class.symbol_size();
    copy_bytes(name_bytes + name_offset, as_bytes(local.name));
    name_offset += local.name.size() + 1;
  });
}

}  // namespace reweld
