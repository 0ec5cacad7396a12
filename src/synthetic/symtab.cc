// .symtab and its names. Local symbols have to come first, so it has two halves: each input writes its own symbols into
// the first, and the second has one entry for each global symbol.

#include "sections.h"

namespace reweld {
namespace {

bool has_symbol_table(const Program& program) { return program.options.strip != Strip::all; }

void write_global_symbol(const Output& output, SymbolId id) {
  const SymbolPlace& place = output.layout[id];
  if (place.symtab == 0) return;
  ElfSymbol entry = symbol_table_entry(output, id);
  entry.name = raw(*place.symtab_name);
  output.program.arch.elf_class.write(output.entry(SectionId::global_symbols, place.symtab - 1), entry);
  const std::string_view name = output.program.symbols.name(id);
  copy_bytes(output.region(SectionId::symbol_strings, {*place.symtab_name, name.size() + 1}).data(), as_bytes(name));
}

}  // namespace

const SyntheticSection kLocalSymbols{
    .id = SectionId::local_symbols,
    .header = {".symtab", SHT_SYMTAB, 0, kWordSize, kSymbolSize, SectionId::symbol_strings},
    .slots = Filler::symbol,
    .prepare =
        [](const Program& program, const LayoutKind& kind, OutputSection& section) {
          section.size = has_symbol_table(program) ? section.entry_size : 0;
          section.padded = kind.padded;  // So that the second half seldom moves.
        },
    .is_needed = never_when_empty,
    .finish_header =
        [](const Layout& layout, SectionHeader& header) {
          header.info = header.size / header.entry_size;
          header.size += layout[SectionId::global_symbols].size;
        },
};

const SyntheticSection kGlobalSymbols{
    .id = SectionId::global_symbols,
    .header = {"", SHT_PROGBITS, 0, kWordSize, kSymbolSize},
    .part_of = SectionId::local_symbols,
    .is_needed = [](const Program& program,
                    const Layout& layout) { return layout.kind.padded && has_symbol_table(program); },
    .size = [](const Program& program,
               const Layout& layout) { return layout.symtab_symbols.size() * program.arch.elf_class.symbol_size(); },
    .write = write_stale_symbols<write_global_symbol>,
};

const SyntheticSection kSymbolStrings{
    .id = SectionId::symbol_strings,
    .header = {".strtab", SHT_STRTAB, 0},
    .slots = Filler::zeros,
    .prepare = [](const Program& program, const LayoutKind&,
                  OutputSection& section) { section.size = has_symbol_table(program) ? 1 : 0; },
    .is_needed = never_when_empty,
};

}  // namespace reweld
