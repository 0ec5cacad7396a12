#pragma once

#include "reweld/state/records.h"

// A patch runs the steps of a full link over the open inputs and touched symbols. What is here is only what a full
// link has no need of: finding room in a layout that exists, and mending what the closed inputs left in the image.
// Any of it may give up.
namespace reweld {

// Takes over the stored layout, and places the open inputs in it. It may open more.
Placement place_changes(Program& program, const Layout& before, TimeTrace& trace);

// Stages the writes that turn `old_image` into the new one.
Rendering render_changes(const Program& program, const Placement& placement, const Layout& before, Bytes old_image,
                         Image& image, TimeTrace& trace);

// The parts of those.

// It had contributions in the old layout, and they no longer count.
bool is_replaced(const Program& program, InputId id);

// Keeps each slot that still fits, and finds room for the rest.
void place_in_slots(const Program& program, Placement& placement);

struct RunPlan {
  std::map<SectionId, RunList> run_lists;
  std::vector<InputId> displaced;  // Closed inputs that would have to move, and can only if they are opened.
};
RunPlan plan_runs(const Program& program, Placement& placement, const Layout& before);

// False if the thread-locals, once they have slots, need a block of another size or alignment.
bool thread_block_suits(const Program& program, const Placement& placement, const Layout& before);
std::vector<InputId> closed_owners_of_thread_locals(const Program& program, const Layout& before);
// Lays the block out anew. All its owners have to be open.
void repack_thread_block(const Program& program, Placement& placement);

// Makes room for a section that the previous link did not have.
void admit_section(Layout& layout, OutputSection& section);
// Moves or extends the sections that outgrew their reserves.
void fit_sections(const Program& program, Layout& layout);

void patch_frame_index(const Program& program, const Layout& layout, const Layout& before, const Rendering& rendering,
                       Bytes old_image, Image& image);
void rewrite_sites(const Program& program, const Placement& placement, Image& image);
// Adds the closed inputs to `size_users`.
void rewrite_size_sites(const Program& program, const Layout& layout, std::vector<InputId>& size_users, Image& image);

}  // namespace reweld
