// The file's headers, and the small tables that are written whole by every link.
#include "reweld/layout/contents.h"
#include "reweld/render/render.h"
#include "reweld/resolve/linker_symbols.h"

namespace reweld {
namespace {

using Id = SectionId;

u64 entry_point(const Program& program, const Layout& layout) {
  const std::optional<SymbolId> id = program.symbols.find(entry_name(program.options));
  if (id && program.symbols[*id].is(Trait::defined)) return layout[*id].address;
  const bool wants_none = !program.options.needs_entry();
  return entry_address(program.options).value_or(wants_none ? 0 : layout[Id::text].address);
}

// Returns the size of the headers.
u64 render_file_header(const Program& program, const Layout& layout, Image& image) {
  const ElfClass elf_class = program.arch.elf_class;
  const std::vector<ProgramHeader> segments = program_headers(program, layout);
  const u64 room = layout[Id::file_header].size;
  if (elf_class.file_header_size() + segments.size() * elf_class.program_header_size() > room)
    give_up("there is no room for more program headers");
  u8* next = image.region(0, room).data();
  elf_class.write(
      next,
      FileHeader{.abi = static_cast<u8>(program.demands().gnu_abi ? ELFOSABI_GNU : ELFOSABI_NONE),
                 .type = static_cast<u16>(program.options.is_position_independent() ? ET_DYN : ET_EXEC),
                 .machine = program.arch.elf_machine,
                 .entry = entry_point(program, layout),
                 .program_headers = elf_class.file_header_size(),
                 .section_headers = layout[Id::section_headers].offset,
                 .program_header_count = static_cast<u16>(segments.size()),
                 .section_count = static_cast<u16>(layout[Id::section_headers].size / elf_class.section_header_size()),
                 .section_names = layout[Id::section_names].header_index});
  next += elf_class.file_header_size();
  for (const ProgramHeader& segment : segments) {
    elf_class.write(next, segment);
    next += elf_class.program_header_size();
  }
  return elf_class.file_header_size() + segments.size() * elf_class.program_header_size();
}

void link_section_header(const Layout& layout, Id id, SectionHeader& header) {
  auto index = [&](Id other) { return layout[other].present ? layout[other].header_index : 0; };
  switch (id) {
    case Id::plt_relocations: header.info = index(Id::plt_got); [[fallthrough]];
    case Id::sysv_hash:
    case Id::gnu_hash:
    case Id::symbol_versions:
    case Id::dynamic_relocations: header.link = index(Id::dynamic_symbols); break;
    case Id::dynamic_symbols:
    case Id::version_definitions:
    case Id::version_needs:
    case Id::dynamic: header.link = index(Id::dynamic_strings); break;
    case Id::local_symbols:
      header.link = index(Id::symbol_strings);
      header.info = header.size / header.entry_size;
      header.size += layout[Id::global_symbols].size;
      break;
    default: break;
  }
  if (id == Id::plt_relocations && header.link == 0) header.link = index(Id::local_symbols);
  if (id == Id::dynamic_relocations) {
    const Extent table = dynamic_relocation_table(layout);
    header.offset -= header.address - table.offset;
    header.address = table.offset;
    header.size = table.size;
  }
  if (id == Id::dynamic_symbols) header.info = 1;
  if (id == Id::version_needs) header.info = layout.version_need_count;
  if (id == Id::version_definitions) header.info = layout.version_definition_count;
}

// Tools reject these sections when they are empty, so while they are mere reserves they go by a neutral name and
// type. A header of zeros would not do: tools that rewrite a program take its offset at its word.
bool must_not_be_empty(Id id, u32 type) {
  return type == SHT_NOTE || id == Id::symbol_versions || id == Id::version_definitions || id == Id::version_needs ||
         id == Id::except_table;
}

void render_section_headers(const Program& program, const Layout& layout, u64 headers_size, Image& image) {
  const ElfClass elf_class = program.arch.elf_class;
  u8* const headers = image.region(layout[Id::section_headers].offset, layout[Id::section_headers].size).data();
  u8* const names = image.region(layout[Id::section_names].offset, layout[Id::section_names].size).data();
  u32 name_offset = 1;
  for (const Id id : layout.ids()) {
    const OutputSection& section = layout[id];
    if (!section.present || !section.has_header) continue;
    SectionHeader header{
        name_offset, section.type,      section.flags,     section.address, section.offset, section.visible_size(), 0,
        0,           section.alignment, section.entry_size};
    link_section_header(layout, id, header);
    if (id == Id::file_header)
      header = {header.name,
                header.type,
                header.flags,
                header.address + headers_size,
                headers_size,
                header.size - headers_size,
                0,
                0,
                1};
    const bool is_placeholder = header.size == 0 && must_not_be_empty(id, section.type);
    if (is_placeholder) header = {name_offset, SHT_PROGBITS, header.flags, header.address, header.offset, 0, 0, 0, 1};
    elf_class.write(headers + section.header_index * elf_class.section_header_size(), header);
    copy_bytes(names + name_offset,
               as_bytes(is_placeholder ? kPlaceholderName.substr(0, section.name.size()) : section.name));
    name_offset += section.name.size() + 1;
  }
}

}  // namespace

void render_frame_index_header(const Layout& layout, Image& image) {
  const OutputSection& index = layout[Id::frame_index];
  if (!index.present) return;
  // The version, and the encodings of the pointer to .eh_frame, of the count and of the entries.
  constexpr u32 kFormat = 0x3b031b01;
  const u32 count = (index.size - kFrameIndexHeaderSize) / kFrameIndexEntrySize;
  image.put(index.offset, bytes_of(std::array<u32, 3>{
                              kFormat, static_cast<u32>(layout[Id::frames].address - index.address - 4), count}));
}

void render_headers(const Program& program, const Layout& layout, Image& image, u64 relative_count) {
  const ElfClass elf_class = program.arch.elf_class;
  auto put = [&](Id id, Bytes bytes) {
    if (layout[id].present) image.put(layout[id].offset, bytes);
  };
  render_section_headers(program, layout, render_file_header(program, layout, image), image);
  render_frame_index_header(layout, image);
  put(Id::interpreter, as_bytes(program.interpreter()));
  put(Id::property_note, property_note(program));
  put(Id::build_id_note, build_id_note(program.options.build_id, layout.digest));
  put(Id::package_note, package_note(program.options.package_metadata));

  u8* next = image.region(layout[Id::dynamic].offset, layout[Id::dynamic].size).data();
  for (const DynamicEntry& entry : dynamic_entries(program, layout, relative_count)) {
    elf_class.write(next, entry);
    next += elf_class.dynamic_entry_size();
  }
  if (layout[Id::plt].size != 0)
    program.arch.write_plt_header(image.region(layout[Id::plt].offset, kPltEntrySize).data(),
                                  plt_header_of(program, layout));
  if (program.is_dynamic)
    elf_class.write_word(image.region(layout[Id::plt_got].offset, elf_class.word_size()).data(),
                         layout[Id::dynamic].address);
}

}  // namespace reweld
