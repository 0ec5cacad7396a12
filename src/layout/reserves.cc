// The room behind each section of a padded output. A loaded section that outgrows it costs a full link.
#include <algorithm>

#include "reweld/layout/steps.h"

namespace reweld {
namespace {

using Id = SectionId;

// What an everyday edit may add to the smallest program: a few containers of the C++ library, say. Projects have
// hundreds of small tests, so together these stay at about 300 KiB.
u64 least_reserve_of(const OutputSection& section, Id id) {
  switch (id) {
    case Id::text: return 112 * kKiB;
    case Id::frames: return 32 * kKiB;
    case Id::stack_frames:
    case Id::rodata:
    case Id::data: return 24 * kKiB;
    case Id::dynamic_relocations:
    case Id::dynamic_strings: return 12 * kKiB;
    case Id::frame_index:
    case Id::relro_data: return 8 * kKiB;
    case Id::dynamic_symbols:
    case Id::plt_relocations: return 6 * kKiB;
    case Id::plt:
    case Id::plt_calls:
    case Id::except_table:
    case Id::spare_code:
    case Id::spare_constants:
    case Id::spare_data:
    case Id::spare_thread_data: return 4 * kKiB;
    case Id::sysv_hash:
    case Id::gnu_hash:
    case Id::got:
    case Id::plt_got: return 2 * kKiB;
    default: return section.is_in_file() ? kKiB : 64 * kKiB;
  }
}

u64 reserve_for(const OutputSection& section, Id id, u64 scale) {
  const u64 size = section.size;
  if (id == Id::file_header || id == Id::interpreter || id == Id::build_id_note || id == Id::package_note ||
      id == Id::relative_relocations)
    return 0;
  if (section.type == SHT_NOTE) return 256 + size / 4;
  if (id == Id::init || id == Id::fini || id == Id::dynamic || id == Id::section_names || id == Id::section_headers ||
      id == Id::comment) {
    return std::min(512 * scale, 4 * kKiB) + size / 4;
  }
  const u64 least = least_reserve_of(section, id);
  const u64 reserve = std::max({least, std::min(least * scale, 64 * kKiB), size / (section.is_allocated() ? 4 : 12)});
  // A new template or generic adds as much code to a small program as to a large one.
  if (id == Id::text && size < 2 * kMiB) return std::max(reserve, std::min(size, 512 * kKiB));
  // References reach only 2 GiB.
  return section.is_allocated() ? std::min(reserve, 64 * kMiB) : reserve;
}

}  // namespace

u64 slack_for(const Contribution& contribution, GapRule rule, bool edited) {
  if (!contribution.wants_slack || contribution.size == 0 || contribution.content == Content::filler_abbreviation)
    return 0;
  if (contribution.content == Content::relative_relocations) return 0;
  // Every thread would pay for slack here.
  if (contribution.output == SectionId::tdata || contribution.output == SectionId::tbss) return 0;
  const u64 wanted = std::min(contribution.size / (edited ? 4 : 16), 256 * kKiB);
  return rule.round_up(align_up(wanted + (edited ? 64 : 16), 8));
}

u64 reserve_scale_of(const Layout& layout) {
  u64 loaded = 0;
  for (const OutputSection& section : layout.sections)
    loaded += section.is_allocated() && section.is_in_file() ? section.size : 0;
  return 1 + loaded / (16 * kKiB);
}

u64 capacity_for(const OutputSection& section, SectionId id, u64 reserve_scale) {
  const bool holds_entries = (section.padded && section.entry_size != 0) || section.filler == Filler::relocation;
  const u64 step = holds_entries ? section.entry_size : 8;
  return section.size + section.terminator_size() + (reserve_for(section, id, reserve_scale) + step - 1) / step * step;
}

u64 first_capacity_for(const Program& program, const Layout& layout, SectionId id) {
  if (layout[id].is_thread_local()) return layout[id].size + thread_reserve_of(program);
  // Patches move relocations from the first part of .rela.dyn to the second, which needs room for them.
  const u64 incoming = id == Id::dynamic_relocations ? layout[Id::relative_relocations].size : 0;
  const u64 each = program.arch.elf_class.relocation_size();
  return capacity_for(layout[id], id, layout.reserve_scale) +
         (incoming / 4 + std::min(incoming, 2 * kMiB)) / each * each;
}

// A process may load hundreds of libraries, and each thread would pay for all their reserves.
u64 thread_reserve_of(const Program& program) { return program.options.is_shared_library() ? 0 : 256; }

}  // namespace reweld
