#pragma once

#include "reweld/layout/default_layout.h"
#include "reweld/layout/placement.h"

// The steps that give things their places, and the parts from which each mode puts together its own.
namespace reweld {

LayoutKind layout_kind_of(const Program& program, bool padded);

// Lists what each open input puts into the output, and finds or creates the output section of each part. `admit` sees
// a section first if it is new, or has to change to hold the input section.
using AdmitSection = std::function<void(OutputSection& section, const SectionHeader& input)>;
void list_contributions(const Program& program, Placement& placement, const AdmitSection& admit);

// Cuts the pooled sections into pieces and finds each a place, adding pools as needed. `existing` has the content
// of the pools that the layout has already. A patch gives `place`, which finds a new pool room behind all others.
using PlacePool = std::function<SectionOffset(const Pool& pool)>;
void fill_pools(const Program& program, Placement& placement, std::span<const Bytes> existing,
                const PlacePool& place = {});

// The open inputs' runs in dense sections and chains, in link order and without offsets yet. Sets each contribution's
// offset to that within its run.
using NewRuns = std::map<SectionId, RunList>;
NewRuns form_runs(const Program& program, Placement& placement);
// Sorts the runs into link order and sets their offsets. Returns the section's size.
u64 pack_densely(const Program& program, RunList& runs);
// Adds their runs' offsets to the contributions of the open inputs.
void settle_in_runs(const Program& program, Placement& placement, std::span<const SectionId> sections);

// Gives all pools and contributions their offsets in empty sections.
void pack_in_link_order(const Program& program, Placement& placement);
// The same for .tdata and .tbss alone, which it empties first. All inputs with thread-locals have to be open.
void pack_thread_locals(const Program& program, Placement& placement);

// Gives and takes back GOT, PLT and symbol table entries, for the touched symbols.
void update_symbol_entries(const Program& program, Placement& placement);

// The layout engine: gives every section its address, segment and file offset, by the script or the default layout.
// `resize` is called after each pass, for the sections whose size depends on the outcome.
void assign_addresses(const Program& program, Placement& placement, const std::function<void()>& resize);

// For a script that only assigns symbols, which needs no plan.
std::vector<std::pair<SymbolId, Location>> evaluate_assignments(const Program& program, const Placement& placement);

// Once sections have addresses: the values of the open inputs' symbols and of the linker's.
void locate_symbols(const Program& program, Placement& placement);

// The room that a padded output leaves behind a contribution, and behind a section.
u64 slack_for(const Contribution& contribution, GapRule rule, bool edited);
// The least reserves grow with the program, by this factor.
u64 reserve_scale_of(const Layout& layout);
u64 capacity_for(const OutputSection& section, SectionId id, u64 reserve_scale);
u64 first_capacity_for(const Program& program, const Layout& layout, SectionId id);
u64 thread_reserve_of(const Program& program);

}  // namespace reweld
