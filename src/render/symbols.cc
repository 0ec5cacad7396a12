// The entries of the symbol tables, the GOT and the PLT.
#include "reweld/layout/contents.h"
#include "reweld/render/render.h"

namespace reweld {
namespace {

u16 header_index_of(const Layout& layout, SectionId id) {
  return id == SectionId::none ? SHN_ABS : layout[id].header_index;
}

ElfSymbol entry_for(const Program& program, const Layout& layout, const Evaluator& evaluator, SymbolId id) {
  const Symbol& symbol = program.symbols[id];
  const Definition& definition = symbol.definition;
  const SymbolPlace& place = layout[id];
  if (!symbol.is(Trait::defined) && !symbol.copied) {
    // An import's value is 0 unless its PLT entry stands for its address.
    const u8 type = symbol.needs.has_any(kThreadLocalNeeds) ? STT_TLS : definition.type;
    return {.info = symbol_info(symbol.is(Trait::strongly_referenced) ? STB_GLOBAL : STB_WEAK, type),
            .value = place.address};
  }
  const u8 visibility =
      symbol.is(Trait::hidden) ? STV_HIDDEN : (symbol.is(Trait::is_protected) ? STV_PROTECTED : STV_DEFAULT);
  return {.info = symbol_info(symbol.is(Trait::local) ? STB_LOCAL : definition.binding, definition.type),
          .other = visibility,
          .section = header_index_of(layout, place.section),
          .value = evaluator.symbol_value(place.value, symbol.is(Trait::thread_local_storage)),
          .size = definition.size};
}

u8* entry_at(const OutputSection& table, u64 index, Image& image) {
  return image.region(table.offset + index * table.entry_size, table.entry_size).data();
}

void render_dynamic_symbol(const Program& program, const Layout& layout, const Evaluator& evaluator, SymbolId id,
                           Image& image) {
  const SymbolPlace& place = layout[id];
  ElfSymbol entry = entry_for(program, layout, evaluator, id);
  entry.name = place.dynamic_name;
  // Others must see the address that this output uses for its own IFUNC.
  if (entry.type() == STT_GNU_IFUNC && place.address != place.value) {
    entry = {entry.name,    symbol_info(entry.binding(), STT_FUNC),
             entry.other,   layout[layout.kind.ibt_plt ? SectionId::plt_calls : SectionId::plt].header_index,
             place.address, 0};
  }
  program.arch.elf_class.write(entry_at(layout[SectionId::dynamic_symbols], place.dynamic, image), entry);
}

void render_got_entries(const Program& program, const Layout& layout, const Evaluator& evaluator, SymbolId id,
                        Image& image) {
  const ElfClass elf_class = program.arch.elf_class;
  const SymbolPlace& place = layout[id];
  const OutputSection& got = layout[SectionId::got];
  u8* relocations = image
                        .region(layout[SectionId::dynamic_relocations].offset + place.relocations,
                                place.relocation_count * elf_class.relocation_size())
                        .data();
  u64 offset = place.got;
  for_each_got_entry(place.got_entries, [&](Term term) {
    const u64 size = got_word_count(term) * elf_class.word_size();
    evaluator.write_got_entry(term, program.symbols[id].traits, place.address, place.dynamic, got.address + offset,
                              image.region(got.offset + offset, size).data(), relocations);
    offset += size;
  });
}

void render_plt_entry(const Program& program, const Layout& layout, SymbolId id, Image& image) {
  const Arch& arch = program.arch;
  const SymbolPlace& place = layout[id];
  const u32 index = place.plt - 1;
  PltEntry plt = plt_header_of(program, layout);
  plt.entry = plt.header + place.plt * kPltEntrySize;
  plt.call_entry = layout.plt_address(place.plt);
  plt.got_slot = plt.got_base + (kReservedPltSlots + index) * arch.elf_class.word_size();
  plt.index = index;
  const bool by_name = program.symbols[id].is(Trait::preemptible);
  plt.indirect = !by_name;
  u8* const call_entry = plt.ibt ? entry_at(layout[SectionId::plt_calls], index, image) : nullptr;
  const u64 unbound = arch.write_plt_entry(entry_at(layout[SectionId::plt], place.plt, image), call_entry, plt);

  arch.elf_class.write_word(entry_at(layout[SectionId::plt_got], kReservedPltSlots + index, image),
                            by_name ? unbound : place.value);
  const Relocation relocation = by_name
                                    ? Relocation{plt.got_slot, arch.dynamic.plt_entry, place.dynamic}
                                    : Relocation{plt.got_slot, arch.dynamic.indirect, 0, static_cast<i64>(place.value)};
  arch.elf_class.write(entry_at(layout[SectionId::plt_relocations], index, image), relocation);
}

}  // namespace

PltEntry plt_header_of(const Program& program, const Layout& layout) {
  return {.header = layout[SectionId::plt].address,
          .got_base = layout[SectionId::plt_got].address,
          .position_independent = program.options.is_position_independent(),
          .ibt = layout.kind.ibt_plt};
}

void render_symbol_entries(const Program& program, const Layout& layout, const Evaluator& evaluator, SymbolId id,
                           Image& image) {
  const SymbolPlace& place = layout[id];
  if (!place.got_entries.empty()) render_got_entries(program, layout, evaluator, id, image);
  if (place.plt != 0) render_plt_entry(program, layout, id, image);
  if (place.dynamic != 0) render_dynamic_symbol(program, layout, evaluator, id, image);
  if (place.symtab == 0) return;
  ElfSymbol entry = entry_for(program, layout, evaluator, id);
  entry.name = place.symtab_name;
  program.arch.elf_class.write(entry_at(layout[SectionId::global_symbols], place.symtab - 1, image), entry);
  const std::string_view name = program.symbols.name(id);
  copy_bytes(image.region(layout[SectionId::symbol_strings].offset + place.symtab_name, name.size() + 1).data(),
             as_bytes(name));
}

void render_dynamic_tables(const Program& program, const Placement& placement, Image& image) {
  const Layout& layout = placement.layout;
  for (const auto& [id, bytes] : placement.dynamic_tables) image.put(layout[id].offset, bytes);
  if (placement.dynamic_tables.empty() || image.is_whole()) return;
  const Evaluator evaluator(program, layout);
  for (size_t i = 0; i < layout.dynamic_symbols.size(); i++)
    render_dynamic_symbol(program, layout, evaluator, layout.dynamic_symbols[i], image);
}

void render_local_symbols(const Program& program, const Placement& placement, const OpenInput& input, Image& image) {
  const Contribution* symbols = placement[input.id].find(Content::local_symbols);
  if (symbols == nullptr) return;
  const Layout& layout = placement.layout;
  const Evaluator evaluator(program, layout);
  const Contribution& names = *placement[input.id].find(Content::symbol_names);
  u8* next_entry = claim_slot(program, layout, *symbols, image);
  u8* const name_bytes = claim_slot(program, layout, names, image);
  u64 name_offset = 0;
  for_each_local_symbol(program, input, [&](const LocalSymbol& local) {
    ElfSymbol entry = local.use != kNoUse ? entry_for(program, layout, evaluator, input.uses[local.use].symbol)
                                          : input.object->symbols()[local.index];
    if (local.use == kNoUse && !entry.is_absolute()) {
      const Location location = placement.locate(input, input.object->section_of(local.index), entry.value);
      entry.section = header_index_of(layout, location.section);
      entry.value = evaluator.symbol_value(location.address, layout[location.section].is_thread_local());
    }
    entry.name = names.offset + name_offset;
    program.arch.elf_class.write(next_entry, entry);
    next_entry += program.arch.elf_class.symbol_size();
    copy_bytes(name_bytes + name_offset, as_bytes(local.name));
    name_offset += local.name.size() + 1;
  });
}

}  // namespace reweld
