#pragma once

#include <span>

#include "reweld/layout/placement.h"

namespace reweld {

inline constexpr u64 kSmallestPageSize = 4 * kKiB;

// --xosegment: the output sections that hold only pure code.
void mark_unreadable_code(const Program& program, Placement& placement);

// Cuts loaded sections, which are in order, into segments.
using Sections = std::vector<OutputSection*>;
std::vector<Sections> group_into_loads(const Options& options, const Sections& sections);

// The segment that spans some sections, which have their offsets.
ProgramHeader segment_spanning(u32 type, std::span<const OutputSection* const> sections, const Options& options);
// PT_PHDR, for `count` program headers.
ProgramHeader program_header_segment(ElfClass elf_class, const OutputSection& file_header, u64 count);
std::vector<ProgramHeader> program_headers(const Program& program, const Layout& layout);

// Warns of writable code or refuses it, as the options ask, and adds what a script's layout warns of.
void check_segments(const Program& program, const Layout& layout, Warnings& warnings);

}  // namespace reweld
