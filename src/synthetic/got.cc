// .got holds what code cannot know until the program is loaded. An object writes its local symbols' entries itself.

#include "sections.h"

namespace reweld {
namespace {

void write_got_entries(const Output& output, SymbolId id) {
  const SymbolPlace& place = output.layout[id];
  if (place.got_entries.empty()) return;
  const ElfClass elf_class = output.program.arch.elf_class;
  u8* relocations = output
                        .region(SectionId::dynamic_relocations,
                                {*place.relocations, place.relocation_count * elf_class.relocation_size()})
                        .data();
  SectionExtent entry{*place.got};
  for_each_got_entry(place.got_entries, [&](Term term) {
    entry = {entry.end(), got_word_count(term) * elf_class.word_size()};
    output.evaluator.write_got_entry(
        term, output.program.symbols[id].traits, place.address, output.layout.dynamic_index(id),
        output.layout[SectionId::got].address + entry.offset, output.region(SectionId::got, entry).data(), relocations);
  });
}

// Start-up code before glibc 2.35 reads that word before anything is relocated, to find where it was loaded.
bool begins_with_dynamic(const Program& program) { return program.arch.got_base_starts_got && program.is_dynamic; }

void write_got(const Output& output) {
  if (begins_with_dynamic(output.program))
    output.program.arch.elf_class.write_word(output.entry(SectionId::got, 0),
                                             raw(output.layout[SectionId::dynamic].address));
  write_stale_symbols<write_got_entries>(output);
}

}  // namespace

const SyntheticSection kGot{
    .id = SectionId::got,
    .header = {".got", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, kWordSize, kWordSize},
    .slots = Filler::zeros,
    // A padded one begins with the word that filler relocations aim at.
    .prepare =
        [](const Program& program, const LayoutKind& kind, OutputSection& section) {
          section.size = kind.padded || begins_with_dynamic(program) ? section.entry_size : 0;
        },
    .write = write_got,
};

}  // namespace reweld
