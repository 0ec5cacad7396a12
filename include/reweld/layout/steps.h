#pragma once

#include <functional>

#include "reweld/layout/placement.h"

// The steps of placement. Full links, patches and `verify` differ in how they find room for contributions, and share
// the rest.
namespace reweld {

LayoutKind layout_kind_of(const Program& program, bool padded);
// The sections with fixed ids, all empty.
std::vector<OutputSection> known_sections(const Program& program, const LayoutKind& kind);

// The known section that an input section goes to, or none if it goes to one of its own name.
SectionId known_output_of(const ObjectFile& object, u32 section);
// Lower runs first. It orders constructors and destructors; all else has the default.
u32 priority_of(const ObjectFile& object, u32 section, SectionId output);
inline constexpr u32 kDefaultPriority = 65536;
// An empty output section for an input section that no known one takes.
OutputSection section_named_after(const ObjectFile& object, u32 section);
// The access flags that a section has whatever its inputs ask for.
u64 inherent_access_of(SectionId id);
// False if the output section has to change its type or permissions to hold the input section.
bool can_hold(const OutputSection& output, const SectionHeader& input);
void widen_to_hold(OutputSection& output, const SectionHeader& input);

// Lists an input's contributions, with those that go to no known section still unassigned.
InputPlacement list_contributions(const Program& program, const OpenInput& input, const Layout& layout, bool use_pools);
// Finds or creates the output section of each. `adjust` sees it first, if it is new or has to change.
using AdjustSection = std::function<void(OutputSection& section, const SectionHeader& input)>;
void assign_outputs(const OpenInput& input, InputPlacement& placed, Layout& layout, const AdjustSection& adjust);

// Cuts the pooled sections into pieces and finds each a place, adding pools as needed. `existing` has the content
// of the pools that the layout has already.
void fill_pools(const Program& program, Placement& placement, std::span<const Bytes> existing);

// An input's runs in dense sections and chains. Sets each contribution's offset to that within its run.
using Runs = std::vector<std::pair<SectionId, Run>>;
Runs form_runs(const Program& program, const OpenInput& input, InputPlacement& placed, const Layout& layout);
// Sorts the runs into link order and sets their offsets. Returns the section's size.
u64 pack_densely(const Program& program, RunList& run_list);
// Adds their runs' offsets to the contributions of the open inputs.
void settle_in_runs(const Program& program, Placement& placement, std::span<const SectionId> sections);
u64 slack_for(const Contribution& contribution, GapRule rule, bool edited);

// Gives and takes back GOT, PLT and symbol table entries, for the touched symbols.
void update_symbol_entries(const Program& program, Placement& placement);
// Orders .dynsym and builds the tables that go with it.
void build_dynamic_tables(const Program& program, Placement& placement);
bool dynamic_symbols_changed(const Program& program, const Layout& layout);
void size_tables(const Program& program, Placement& placement, u64 frame_count);
u64 count_frames(const OpenInput& input);

// The order in which sections lie in a fresh layout: all of them, and those that are present.
std::vector<SectionId> all_sections_in_order(const Layout& layout);
std::vector<SectionId> sections_in_order(const Layout& layout);
void choose_present_sections(const Program& program, Layout& layout);
void number_section_headers(Layout& layout, std::span<const SectionId> order);
void size_section_tables(const Program& program, Layout& layout);
// The least reserves grow with the program, by this factor.
u64 reserve_scale_of(const Layout& layout);
u64 capacity_for(const OutputSection& section, SectionId id, u64 reserve_scale);
u64 first_capacity_for(const Program& program, const Layout& layout, SectionId id);
u64 thread_reserve_of(const Program& program);
u64 thread_capacity_for(const Program& program, u64 size);
void assign_addresses(const Program& program, Layout& layout);

// Once sections have addresses: the values of the open inputs' symbols and of the linker's.
void locate_symbols(const Program& program, Placement& placement);
// Instead of those two, where a script or an option chooses addresses. It fills the pools as well.
void lay_out_by_script(const Program& program, Placement& placement);
void advance_digest(const Program& program, Layout& layout);

}  // namespace reweld
