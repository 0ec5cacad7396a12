// Forms segments, for the default layout and for scripts. A fresh layout notes in each section which PT_LOAD it is in.
// After that the program headers follow from the sections alone, so a patch derives them again.

#include "reweld/layout/segments.h"

#include <algorithm>

#include "reweld/resolve/linker_symbols.h"

namespace reweld {
namespace {

// As the start-up code of a static glibc does.
bool reads_own_headers(const Program& program) {
  const std::optional<SymbolId> id = program.symbols.find(kFileHeaderSymbol);
  return id && program.symbols[*id].winner == InputId::linker && !program.symbols[*id].is(Trait::assigned) &&
         program.symbols.any_xref(*id, [&](const Xref& xref) {
           return xref.roles.has(Role::used) && is_strong_reference(xref.roles) && program.is_loaded(xref);
         });
}

ProgramHeader segment_at(u32 type, const OutputSection& section, u64 size) {
  return {type, section.permissions(), raw(section.offset), raw(section.address), raw(section.load_address), size,
          size, section.alignment};
}

// As in GNU ld, sections that share a page share a segment, which then has the permissions of them all.
bool continues_load(const Options& options, const OutputSection& last, u32 permissions, const OutputSection& section) {
  const bool is_paged = options.paging == Paging::paged;
  const u64 page = raw(section.load_address) / options.page_size;
  const Address end = last.load_address + last.capacity;
  if (section.load_address - section.address != last.load_address - last.address || section.load_address < end)
    return false;
  if (is_paged && raw(end - 1) / options.page_size == page) return true;
  // The default layout has gaps only for alignment, and RELRO needs one segment across them.
  if (options.chooses_addresses() && page > raw(align_up(end, options.page_size)) / options.page_size) return false;
  if (!last.is_in_file() && section.is_in_file()) return false;
  // A script may leave constants in a writable segment.
  const u32 differing = (section.permissions() ^ permissions) & ~(options.has_own_layout() ? permissions & PF_W : 0);
  return !is_paged || differing == 0;
}

void add_loads(std::vector<ProgramHeader>& headers, const std::vector<const OutputSection*>& sections,
               const Options& options) {
  std::map<u32, std::vector<const OutputSection*>> loads;
  for (const OutputSection* section : sections) {
    if (section->segment != 0 && section->mapped_size() != 0) loads[section->segment].push_back(section);
  }
  const size_t first = headers.size();
  for (const auto& [number, members] : loads) headers.push_back(segment_spanning(PT_LOAD, members, options));
  std::ranges::stable_sort(std::span(headers).subspan(first), {}, &ProgramHeader::address);
}

void add_thread_block(std::vector<ProgramHeader>& headers, const std::vector<const OutputSection*>& sections,
                      const Layout& layout) {
  const auto first = std::ranges::find_if(sections, &OutputSection::is_thread_local);
  if (first == sections.end()) return;
  ProgramHeader segment = segment_at(PT_TLS, **first, 0);
  for (const OutputSection* section : sections) {
    if (section->is_thread_local() && section->is_in_file())
      segment.file_size = section->address + section->visible_size() - (*first)->address;
  }
  segment.flags = PF_R;
  segment.memory_size = layout.thread_block().size;
  segment.alignment = layout.thread_alignment();
  headers.push_back(segment);
}

// The loader protects whole pages only: from the one that holds the range's start, up to the one that holds its end. So
// the range runs to the end of its last page, and leaves out a page that it shares with what has to stay as it is.
void add_relro(std::vector<ProgramHeader>& headers, std::vector<const OutputSection*> sections, const Program& program,
               const Layout& layout) {
  const u64 page_size = program.options.page_size;
  std::erase_if(sections, [](const OutputSection* section) {
    return section->mapped_size() == 0 || !section->takes_addresses();
  });
  const auto first = std::ranges::find_if(sections, &OutputSection::relro);
  if (first == sections.end()) return;
  const OutputSection& head = **first;
  const auto after = std::find_if(first, sections.end(), [&](const OutputSection* section) {
    return !section->relro ||
           (section->is_in_file() && section->address - head.address != section->offset - head.offset);
  });
  auto end_of = [](const OutputSection* section) { return section->address + section->mapped_size(); };
  Address start = head.address;
  Address end = align_up(end_of(after[-1]), page_size);
  if (first != sections.begin() && first[-1]->permissions() != PF_R)
    start =
        std::max(start, align_up(end_of(first[-1]), std::clamp(page_size, kSmallestPageSize, program.arch.page_size)));
  if (after != sections.end()) {
    // Only the loader writes the first words of .got.plt, and scripts protect them.
    const OutputSection& plt_got = layout[SectionId::plt_got];
    const bool is_plt_got = (*after)->address == plt_got.address && plt_got.present;
    const Address limit = (*after)->address + (is_plt_got ? layout.kind.plt.reserved_slots * plt_got.entry_size : 0);
    end = std::min(end, limit - raw(limit) % kSmallestPageSize);
  }
  if (start >= end) return;
  const u64 skipped = start - head.address;
  ProgramHeader segment{
      PT_GNU_RELRO, PF_R, raw(head.offset + skipped), raw(start), raw(head.load_address + skipped), end - start,
      end - start,  1};
  for (ProgramHeader& load : headers) {
    if (load.type != PT_LOAD || segment.address - load.address >= load.memory_size) continue;
    load.memory_size = std::max(load.memory_size, segment.address + segment.memory_size - load.address);
    segment.file_size = std::min(segment.memory_size, load.address + load.file_size - segment.address);
  }
  headers.push_back(segment);
}

}  // namespace

void mark_unreadable_code(const Program& program, Placement& placement) {
  const u64 pure = program.arch.pure_code_flag;
  if (!program.options.honour_pure_code || pure == 0) return;
  std::map<SectionId, bool> is_pure{{SectionId::plt, true}};
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) {
      if (part.size == 0) continue;
      is_pure.try_emplace(part.output, true).first->second &=
          part.content == Content::section && (input->object->sections()[part.index].flags & pure) != 0;
    }
  }
  for (const auto& [id, answer] : is_pure) placement.layout[id].is_unreadable = answer;
}

std::vector<Sections> group_into_loads(const Options& options, const Sections& sections) {
  std::vector<Sections> loads;
  u32 permissions = 0;
  for (OutputSection* section : sections) {
    if (loads.empty() || !continues_load(options, *loads.back().back(), permissions, *section)) {
      loads.emplace_back();
      permissions = 0;
    }
    loads.back().push_back(section);
    permissions |= section->permissions();
  }
  return loads;
}

ProgramHeader segment_spanning(u32 type, std::span<const OutputSection* const> sections, const Options& options) {
  const OutputSection& first = *sections.front();
  ProgramHeader segment = segment_at(type, first, 0);
  for (const OutputSection* section : sections) {
    const u64 end =
        section->address - first.address + (type == PT_TLS || section->takes_addresses() ? section->mapped_size() : 0);
    segment.memory_size = std::max(segment.memory_size, end);
    if (section->is_in_file()) segment.file_size = std::max(segment.file_size, end);
    segment.flags |= section->permissions();
    segment.alignment = std::max(segment.alignment, section->alignment);
  }
  if (type != PT_LOAD) return segment;
  if (options.paging == Paging::paged) segment.alignment = std::max(segment.alignment, options.page_size);
  if (options.paging == Paging::unpaged_and_writable) segment.flags |= PF_W;
  const auto is_code = [](const OutputSection* section) { return (section->permissions() & ~PF_R) == PF_X; };
  if (options.execute_only && std::ranges::all_of(sections, is_code)) segment.flags &= ~u32{PF_R};
  // At a fixed address a section may be aligned more strictly than its place in the file.
  while ((segment.address - segment.offset) % segment.alignment != 0) segment.alignment /= 2;
  return segment;
}

ProgramHeader program_header_segment(ElfClass elf_class, const OutputSection& file_header, u64 count) {
  ProgramHeader segment = segment_at(PT_PHDR, file_header, count * elf_class.program_header_size());
  for (u64* place : {&segment.offset, &segment.address, &segment.load_address}) *place += elf_class.file_header_size();
  segment.alignment = elf_class.word_size();
  return segment;
}

std::vector<ProgramHeader> program_headers(const Program& program, const Layout& layout) {
  if (layout.scripted.segments) return *layout.scripted.segments;
  const Options& options = program.options;
  std::vector<const OutputSection*> sections;
  for (const OutputSection& section : layout.sections) {
    if (section.present && section.is_allocated()) sections.push_back(&section);
  }
  std::ranges::stable_sort(sections, {}, &OutputSection::address);

  std::vector<ProgramHeader> headers;
  auto add_section = [&](u32 type, const OutputSection& section) {
    if (section.present && section.is_allocated() && section.size != 0)
      headers.push_back(segment_at(type, section, section.size));
  };
  // A shared library that can also be run brings an .interp of its own.
  const OutputSection& interpreter =
      layout[program.interpreter().empty() ? layout.find(".interp") : SectionId::interpreter];
  const bool locates_headers = interpreter.size != 0 && layout[SectionId::file_header].is_allocated();
  if (locates_headers) headers.emplace_back();
  add_section(PT_INTERP, interpreter);
  add_loads(headers, sections, options);
  add_section(PT_DYNAMIC, layout[SectionId::dynamic]);
  for (const OutputSection* section : sections) {
    if (section->type == SHT_NOTE && layout[section->part_of].type != SHT_NOTE) add_section(PT_NOTE, *section);
  }
  add_thread_block(headers, sections, layout);
  add_section(PT_GNU_PROPERTY, layout[SectionId::property_note]);
  add_section(PT_GNU_EH_FRAME, layout[SectionId::frame_index]);
  add_section(kSegmentSframe, layout[SectionId::stack_frames]);
  if (const InputDemands& demands = program.demands; demands.declares_stack && options.stack_segment) {
    const u32 permissions = PF_R | PF_W | (demands.executable_stack ? PF_X : 0);
    headers.push_back({.type = PT_GNU_STACK, .flags = permissions, .memory_size = options.stack_size, .alignment = 16});
  }
  if (options.relro && (options.paging == Paging::paged || options.has_own_layout()))
    add_relro(headers, sections, program, layout);

  headers.resize(headers.size() + options.spare_program_headers);
  if (locates_headers)
    headers.front() = program_header_segment(program.arch.elf_class, layout[SectionId::file_header], headers.size());
  return headers;
}

void check_segments(const Program& program, const Layout& layout, Warnings& warnings) {
  const Options& options = program.options;
  if (!layout[SectionId::file_header].is_allocated() && reads_own_headers(program))
    fail("undefined symbol: ", kFileHeaderSymbol, "\n>>> -n, -N or a script leaves the ELF header out of memory");
  for (const std::string& text : layout.scripted.warnings) warnings.push_back({InputId::linker, text});
  const auto has_load_with = [&](u32 flags) {
    return !options.is_relocatable() && std::ranges::any_of(program_headers(program, layout), [&](const auto& segment) {
      return segment.type == PT_LOAD && segment.memory_size != 0 && (segment.flags & flags) == flags;
    });
  };
  if (options.execute_only && has_load_with(PF_R | PF_X))
    fail("--execute-only needs segments that hold only code, but an option or a script puts data beside it");
  if (!options.warn_writable_code.value_or(options.refuse_writable_code) || !has_load_with(PF_W | PF_X)) return;
  const std::string text = concat(options.output, " has a LOAD segment with RWX permissions");
  if (options.refuse_writable_code) fail(text, ", which --error-rwx-segments forbids");
  // A link that falls back to a compact layout comes here twice.
  if (std::ranges::find(warnings, text, &Warning::text) == warnings.end()) warnings.push_back({InputId::linker, text});
}

}  // namespace reweld
