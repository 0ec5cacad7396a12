// The procedure linkage table is one table in up to four sections, which have an entry each for a function. A call goes
// to its stub in .plt (or .plt.sec), which jumps through its slot in .got.plt, which the loader fills as its relocation
// in .rela.plt says. Until then the slot leads back to the stub's second half, and from there to the header, which
// calls the loader.

#include "sections.h"

namespace reweld {
namespace {

// With only the fields that the header and all entries share.
PltEntry plt_header_of(const Output& output) {
  return {.header = raw(output.layout[SectionId::plt].address),
          .got_base = raw(output.layout[SectionId::plt_got].address),
          .position_independent = output.program.options.is_position_independent(),
          .landing_pads = output.layout.kind.plt.landing_pads != 0,
          .authenticates = output.layout.kind.plt.authenticates != 0,
          .retpolines = output.layout.kind.plt.retpolines != 0};
}

void write_plt_entry(const Output& output, SymbolId id) {
  const SymbolPlace& place = output.layout[id];
  if (place.plt == 0) return;
  const Arch& arch = output.program.arch;
  const PltShape& shape = output.layout.kind.plt;
  const u32 index = place.plt - 1;
  const SectionExtent stub{SectionOffset{shape.header_size + u64{index} * shape.entry_size}, shape.entry_size};
  const bool by_name = output.program.symbols[id].is(Trait::preemptible);
  PltEntry plt = plt_header_of(output);
  plt.entry = plt.header + raw(stub.offset);
  plt.call_entry = raw(output.layout.plt_address(place.plt));
  plt.got_slot = plt.got_base + (shape.reserved_slots + index) * arch.elf_class.word_size();
  plt.index = index;
  plt.indirect = !by_name;
  u8* const call_entry = shape.call_entry_size != 0 ? output.entry(SectionId::plt_calls, index) : nullptr;
  const u64 unbound = arch.write_plt_entry(output.region(SectionId::plt, stub).data(), call_entry, plt);
  arch.elf_class.write_word(output.entry(SectionId::plt_got, shape.reserved_slots + index),
                            by_name ? unbound : raw(place.value));
  const i64 jump = shape.is_marked != 0 ? static_cast<i64>(plt.call_entry + shape.jump_offset) : 0;
  arch.elf_class.write(output.entry(SectionId::plt_relocations, index),
                       by_name ? Relocation{plt.got_slot, arch.dynamic.plt_entry, output.layout.dynamic_index(id), jump}
                               : Relocation{plt.got_slot, arch.dynamic.indirect, 0, static_cast<i64>(place.value)});
}

void write_plt(const Output& output) {
  if (output.layout.plt_symbols.size() == 0) return;
  output.program.arch.write_plt_header(output.region(SectionId::plt, {{}, output.layout.kind.plt.header_size}).data(),
                                       plt_header_of(output));
  write_stale_symbols<write_plt_entry>(output);
}

}  // namespace

const SyntheticSection kPlt{
    .id = SectionId::plt,
    .header = {".plt", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, {16}},
    .prepare = [](const Program&, const LayoutKind& kind,
                  OutputSection& section) { section.entry_size = kind.plt.entry_size; },
    .size =
        [](const Program&, const Layout& layout) {
          const u64 count = layout.plt_symbols.size();
          return count == 0 ? 0 : layout.kind.plt.header_size + count * layout.kind.plt.entry_size;
        },
    .write = write_plt,
};

const SyntheticSection kPltCalls{
    .id = SectionId::plt_calls,
    .header = {".plt.sec", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, {16}},
    .prepare = [](const Program&, const LayoutKind& kind,
                  OutputSection& section) { section.entry_size = kind.plt.call_entry_size; },
    .is_needed = [](const Program&,
                    const Layout& layout) { return layout.kind.padded && layout.kind.plt.call_entry_size != 0; },
    .size = [](const Program&,
               const Layout& layout) { return layout.plt_symbols.size() * layout.kind.plt.call_entry_size; },
};

const SyntheticSection kPltGot{
    .id = SectionId::plt_got,
    .header = {".got.plt", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, kWordSize, kWordSize},
    .prepare = [](const Program& program, const LayoutKind&,
                  OutputSection& section) { section.relro = program.options.bind_now; },
    .size =
        [](const Program& program, const Layout& layout) {
          const u64 count = layout.plt_symbols.size();
          return program.is_dynamic || count != 0 ? (layout.kind.plt.reserved_slots + count) * word_size_of(program)
                                                  : 0;
        },
    .write =
        [](const Output& output) {
          if (!output.program.is_dynamic) return;
          output.program.arch.elf_class.write_word(output.entry(SectionId::plt_got, 0),
                                                   raw(output.layout[SectionId::dynamic].address));
        },
};

const SyntheticSection kPltRelocations{
    .id = SectionId::plt_relocations,
    .header = {".rela.plt", SHT_RELA, SHF_ALLOC | SHF_INFO_LINK, kWordSize, kRelocationSize,
               SectionId::dynamic_symbols},
    .size = [](const Program& program,
               const Layout& layout) { return layout.plt_symbols.size() * program.arch.elf_class.relocation_size(); },
    .finish_header =
        [](const Layout& layout, SectionHeader& header) {
          if (!layout.kind.dynamic) header.link = header_index_if_present(layout, SectionId::local_symbols);
          header.info = header_index_if_present(layout, SectionId::plt_got);
        },
};

}  // namespace reweld
