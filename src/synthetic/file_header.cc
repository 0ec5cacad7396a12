// The ELF header and the program headers. The layout engine chooses how much room they get.

#include "reweld/layout/segments.h"
#include "reweld/resolve/linker_symbols.h"
#include "sections.h"

namespace reweld {
namespace {

u64 entry_point(const Program& program, const Layout& layout) {
  const std::optional<SymbolId> id = program.symbols.find(entry_name(program.options));
  if (id && program.symbols[*id].is(Trait::defined)) return raw(layout[*id].address);
  return entry_address(program.options)
      .value_or(program.options.needs_entry() ? raw(layout[SectionId::text].address) : 0);
}

void write_file_header(const Output& output) {
  const Program& program = output.program;
  const Layout& layout = output.layout;
  const ElfClass elf_class = program.arch.elf_class;
  const std::vector<ProgramHeader> segments = program_headers(program, layout);
  const MutableBytes room = output.all_of(SectionId::file_header);
  if (elf_class.file_header_size() + segments.size() * elf_class.program_header_size() > room.size())
    give_up("there is no room for more program headers");
  const OutputSection& sections = layout[SectionId::section_headers];
  elf_class.write(room.data(),
                  FileHeader{.abi = static_cast<u8>(program.demands.gnu_abi ? ELFOSABI_GNU : ELFOSABI_NONE),
                             .type = static_cast<u16>(program.options.is_position_independent() ? ET_DYN : ET_EXEC),
                             .machine = program.arch.elf_machine,
                             .entry = entry_point(program, layout),
                             .program_headers = elf_class.file_header_size(),
                             .section_headers = raw(sections.offset),
                             .program_header_count = static_cast<u16>(segments.size()),
                             .section_count = static_cast<u16>(sections.size / elf_class.section_header_size()),
                             .section_names = layout[SectionId::section_names].header_index});
  for (size_t i = 0; i < segments.size(); i++)
    elf_class.write(&room[elf_class.file_header_size() + i * elf_class.program_header_size()], segments[i]);
}

}  // namespace

const SyntheticSection kFileHeader{
    .id = SectionId::file_header,
    // A header covers the room for more program headers. patchelf would move .dynamic there, into read-only memory.
    .header = {kPlaceholderName, SHT_PROGBITS, SHF_ALLOC},
    .prepare = [](const Program&, const LayoutKind& kind, OutputSection& section) { section.has_header = kind.padded; },
    .is_needed = [](const Program&, const Layout&) { return true; },
    .write = write_file_header,
};

}  // namespace reweld
