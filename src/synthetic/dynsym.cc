// .dynsym lists what the loader binds. Its order is that of .gnu.hash's buckets, and it has no filler. So whenever the
// set of dynamic symbols changes, it and the tables that describe it are made anew, from nothing but that set.

#include "reweld/resolve/steps.h"
#include "sections.h"

namespace reweld {
namespace {

DynamicFacts facts_of(const Program& program, SymbolId id) {
  const Symbol& symbol = program.symbols[id];
  DynamicFacts facts{.name_hash = symbol.name_hash, .symbol = id, .is_defined = symbol.is(Trait::defined)};
  // The loader looks up only symbols that have an address here.
  facts.is_hashed = facts.is_defined || symbol.copied || symbol.needs.has(Role::canonical_plt);
  if (facts.is_defined) facts.version = symbol.version | (symbol.is(Trait::hidden_version) ? kHiddenVersion : 0);
  if (symbol.is(Trait::implicit_version)) facts.implicit_version = hash_text(implicit_version_of(program, id)).low | 1;
  if (symbol.is(Trait::imported))
    std::tie(facts.library, facts.version) = std::pair(symbol.winner, symbol.definition.version);
  return facts;
}

DynamicSymbol describe_dynamic_symbol(const Program& program, const Layout& layout, u32 place,
                                      std::string_view old_names) {
  const SymbolId id = layout.dynamic_symbols[place];
  if (!program.symbols.is_touched(id) && place < layout.dynamic_places.size() &&
      layout.dynamic_places[place].facts.symbol == id) {
    const std::string_view name = old_names.substr(layout.dynamic_places[place].name);
    return {layout.dynamic_places[place].facts, place, name.substr(0, name.find('\0'))};
  }
  const std::string_view name = program.symbols.name(id);
  return {facts_of(program, id), place, name.substr(0, name.find('@'))};
}

void order_dynamic_symbols(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  const Bytes old_names = program.previous != nullptr ? program.previous->get({Table::dynamic_names}) : Bytes();
  std::vector<DynamicSymbol>& symbols = placement.new_dynamic_symbols;
  symbols.resize(layout.dynamic_symbols.size());
  program.workers.for_each_in_batches(symbols.size(), [&](size_t i) {
    symbols[i] = describe_dynamic_symbol(program, layout, i, as_text(old_names));
    if (!symbols[i].facts.is_hashed) return;
    symbols[i].gnu_hash = gnu_hash(symbols[i].name);
    symbols[i].bucket = 1;
  });
  const u32 bucket_count = gnu_hash_bucket_count(symbols);
  for (DynamicSymbol& symbol : symbols) symbol.bucket += symbol.gnu_hash % bucket_count;
  std::ranges::sort(symbols, [](const DynamicSymbol& a, const DynamicSymbol& b) {
    return std::tie(a.bucket, a.facts.name_hash) < std::tie(b.bucket, b.facts.name_hash);
  });
  layout.dynamic_places.clear();
  layout.dynamic_places.grow_to(symbols.size());
  for (u32 i = 0; i < symbols.size(); i++)
    layout.dynamic_places.edit(symbols[i].place) = {symbols[i].facts, i + 1,
                                                    add_dynamic_string(placement, symbols[i].name)};
}

void write_dynamic_symbol(const Output& output, SymbolId id) {
  const Layout& layout = output.layout;
  const SymbolPlace& place = layout[id];
  if (place.dynamic == 0) return;
  ElfSymbol entry = symbol_table_entry(output, id);
  // Others must see the address that this output uses for its own IFUNC.
  if (entry.type() == STT_GNU_IFUNC && place.address != place.value) {
    const SectionId plt = layout.called_plt();
    entry = {0, symbol_info(entry.binding(), STT_FUNC), entry.other, layout[plt].header_index, raw(place.address), 0};
  }
  entry.name = layout.dynamic_places[place.dynamic - 1].name;
  output.program.arch.elf_class.write(output.entry(SectionId::dynamic_symbols, layout.dynamic_index(id)), entry);
}

void write_dynamic_symbols(const Output& output) { write_stale_symbols<write_dynamic_symbol>(output); }

// The others keep their entries, under new numbers. One that has changed its place in `dynamic_places` is stale.
void update_dynamic_symbols(const Output& output) {
  const ElfClass elf_class = output.program.arch.elf_class;
  const OutputSection& old = output.old_layout[SectionId::dynamic_symbols];
  for (const DynamicSymbol& symbol : output.placement.new_dynamic_symbols) {
    if (std::ranges::binary_search(output.placement.stale_symbols, symbol.facts.symbol)) continue;
    const u32 old_index = output.old_layout.dynamic_places[symbol.place].index;
    ElfSymbol entry = elf_class.read_symbol(&output.old_image[raw(old.offset + old_index * old.entry_size)]);
    const DynamicPlace& place = output.layout.dynamic_places[symbol.place];
    entry.name = place.name;
    elf_class.write(output.entry(SectionId::dynamic_symbols, place.index), entry);
  }
  write_dynamic_symbols(output);
}

}  // namespace

bool dynamic_symbols_changed(const Program& program, const Layout& layout) {
  if (program.previous == nullptr || program.exports_changed ||
      layout.dynamic_symbols.size() != layout.dynamic_places.size())
    return true;
  for (size_t i = 0; i < program.inputs.size(); i++) {
    const Input& now = program.inputs[static_cast<InputId>(i)];
    const Input& before = program.inputs.before(static_cast<InputId>(i));
    const bool is_library = now.kind == InputKind::shared_library || before.kind == InputKind::shared_library;
    if (is_library && (now.loaded != before.loaded || (now.loaded && now.content != before.content))) return true;
    if ((now.loaded && now.demands.thread_descriptors) != (before.loaded && before.demands.thread_descriptors))
      return true;
  }
  bool changed = false;
  program.symbols.for_each_touched(Workers(1), [&](SymbolId id) {
    if (layout[id].dynamic != 0)
      changed = changed || layout.dynamic_places[layout[id].dynamic - 1].facts != facts_of(program, id);
  });
  return changed;
}

const SyntheticSection kDynamicSymbols{
    .id = SectionId::dynamic_symbols,
    .header = {".dynsym", SHT_DYNSYM, SHF_ALLOC, kWordSize, kSymbolSize, SectionId::dynamic_strings},
    .is_needed = never_when_empty,
    .build = order_dynamic_symbols,
    .follows_dynamic_symbols = true,
    .size =
        [](const Program& program, const Layout& layout) {
          return program.is_dynamic ? (layout.dynamic_symbols.size() + 1) * program.arch.elf_class.symbol_size() : 0;
        },
    .finish_header = [](const Layout&, SectionHeader& header) { header.info = 1; },
    .write = write_dynamic_symbols,
    .update = update_dynamic_symbols,
};

}  // namespace reweld
