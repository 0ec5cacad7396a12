// The program headers follow from the sections alone, so a patch simply derives them again.
#include <algorithm>

#include "reweld/layout/contents.h"

namespace reweld {
namespace {

constexpr u64 kSmallestPageSize = 4 * kKiB;

ProgramHeader segment_at(u32 type, const OutputSection& section, u64 size) {
  return {type, section.permissions(), section.offset, section.address, section.load_address, size,
          size, section.alignment};
}

bool continues(const ProgramHeader& segment, const OutputSection& section) {
  return segment.flags == section.permissions() &&
         section.address - segment.address == section.load_address - segment.load_address &&
         section.address - segment.address == section.offset - segment.offset &&
         segment.file_size == segment.memory_size;
}

void add_loads(std::vector<ProgramHeader>& headers, const std::vector<const OutputSection*>& sections, u64 page_size) {
  const size_t first = headers.size();
  for (const OutputSection* section : sections) {
    if (section->mapped_size() == 0 || (section->is_thread_local() && !section->is_in_file())) continue;
    const bool extends_zeros = headers.size() != first && !section->is_in_file() &&
                               headers.back().flags == section->permissions() &&
                               section->address - headers.back().address - headers.back().memory_size < kMaxAlignment &&
                               headers.back().file_size != headers.back().memory_size;
    if (headers.size() == first || !(extends_zeros || continues(headers.back(), *section)))
      headers.push_back(segment_at(PT_LOAD, *section, 0));
    ProgramHeader& segment = headers.back();
    segment.memory_size = section->address + section->mapped_size() - segment.address;
    if (section->is_in_file()) segment.file_size = segment.memory_size;
    segment.alignment = std::max({segment.alignment, section->alignment, page_size});
  }
  // A section may be aligned more strictly than its place in the file, if a script or an option put it there.
  for (ProgramHeader& segment : std::span(headers).subspan(first)) {
    while ((segment.address - segment.offset) % segment.alignment != 0) segment.alignment /= 2;
  }
}

void add_thread_block(std::vector<ProgramHeader>& headers, const std::vector<const OutputSection*>& sections,
                      const Layout& layout) {
  const auto first = std::ranges::find_if(sections, &OutputSection::is_thread_local);
  if (first == sections.end()) return;
  ProgramHeader segment = segment_at(PT_TLS, **first, 0);
  for (const OutputSection* section : sections) {
    if (section->is_thread_local() && section->is_in_file())
      segment.file_size = section->address + section->visible_size() - segment.address;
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
    return section->mapped_size() == 0 || (section->is_thread_local() && !section->is_in_file());
  });
  const auto first = std::ranges::find_if(sections, &OutputSection::relro);
  if (first == sections.end()) return;
  const u64 distance = (*first)->address - (*first)->offset;
  const auto after = std::find_if(first, sections.end(), [&](const OutputSection* section) {
    return !section->relro || (section->is_in_file() && section->address - section->offset != distance);
  });
  auto end_of = [](const OutputSection* section) { return section->address + section->mapped_size(); };
  u64 start = (*first)->address;
  u64 end = align_up(end_of(after[-1]), page_size);
  if (first != sections.begin() && first[-1]->permissions() != PF_R)
    start = std::max(start, align_up(end_of(first[-1]), kSmallestPageSize));
  if (after != sections.end()) {
    // Only the loader writes the first words of .got.plt, and scripts protect them.
    const bool is_plt_got =
        (*after)->address == layout[SectionId::plt_got].address && layout[SectionId::plt_got].present;
    const u64 limit = (*after)->address + (is_plt_got ? kReservedPltSlots * program.arch.elf_class.word_size() : 0);
    end = std::min(end, limit / kSmallestPageSize * kSmallestPageSize);
  }
  if (start >= end) return;
  const u64 skipped = start - (*first)->address;
  ProgramHeader segment{PT_GNU_RELRO, PF_R, start - distance, start, (*first)->load_address + skipped, end - start,
                        end - start,  1};
  for (ProgramHeader& load : headers) {
    if (load.type != PT_LOAD || segment.address - load.address >= load.memory_size) continue;
    load.memory_size = std::max(load.memory_size, segment.address + segment.memory_size - load.address);
    segment.file_size = std::min(segment.memory_size, load.address + load.file_size - segment.address);
  }
  headers.push_back(segment);
}

}  // namespace

ProgramHeader program_header_segment(ElfClass elf_class, const OutputSection& file_header, u64 count) {
  ProgramHeader segment = segment_at(PT_PHDR, file_header, count * elf_class.program_header_size());
  for (u64* place : {&segment.offset, &segment.address, &segment.load_address}) *place += elf_class.file_header_size();
  segment.alignment = elf_class.word_size();
  return segment;
}

std::vector<ProgramHeader> program_headers(const Program& program, const Layout& layout) {
  if (layout.scripted && layout.scripted->lists_all_segments) return layout.scripted->segments;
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
  if (layout.scripted) {
    std::ranges::copy(layout.scripted->segments, std::back_inserter(headers));
  } else {
    add_loads(headers, sections, options.page_size);
  }
  add_section(PT_DYNAMIC, layout[SectionId::dynamic]);
  for (const OutputSection* section : sections) {
    if (section->type == SHT_NOTE) add_section(PT_NOTE, *section);
  }
  add_thread_block(headers, sections, layout);
  add_section(PT_GNU_PROPERTY, layout[SectionId::property_note]);
  add_section(PT_GNU_EH_FRAME, layout[SectionId::frame_index]);
  if (const InputDemands demands = program.demands(); demands.declares_stack) {
    const u32 permissions = PF_R | PF_W | (demands.executable_stack ? PF_X : 0);
    headers.push_back({.type = PT_GNU_STACK, .flags = permissions, .memory_size = options.stack_size, .alignment = 16});
  }
  if (options.relro && (options.paging == Paging::paged || options.has_own_layout()))
    add_relro(headers, sections, program, layout);

  if (locates_headers)
    headers.front() = program_header_segment(program.arch.elf_class, layout[SectionId::file_header], headers.size());
  return headers;
}

}  // namespace reweld
