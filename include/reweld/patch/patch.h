#pragma once

#include "reweld/state/records.h"
#include "reweld/steps/steps.h"

// A patch runs the steps of a full link over the open inputs and touched symbols. What is here is only what a full
// link has no need of: finding room in a layout that exists. Any of it may give up.
namespace reweld {

// A narrow patch is for a file that someone is working on, which will soon change again. A wide one, as after a header
// was edited, gives less slack, and runs on all threads.
enum class Breadth : u8 { narrow, wide };

class PatchMode : public Mode {
 public:
  PatchMode(const Store& store, Breadth breadth) : store_(store), breadth_(breadth) {}

  Layout start(const Program& program) override;
  void admit(Layout& layout, OutputSection& section, const SectionHeader& input) override;
  std::vector<InputId> place_contributions(const Program& program, Placement& placement) override;
  void place_sections(const Program& program, Placement& placement) override;
  bool place_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) override;

 protected:
  [[nodiscard]] const Layout& old_layout() const { return before_; }

 private:
  const Store& store_;
  Breadth breadth_;
  Layout before_;
  Merging merging_ = Merging::none;
  bool repacks_thread_block_ = false;
};

// The parts of PatchMode.

// Keeps each slot that still fits, and finds room for the rest.
void place_in_slots(const Program& program, Placement& placement, Breadth breadth);

// What the open inputs are to do with their strings.
Merging choose_merging(const Program& program, const Layout& before, Breadth breadth);
void merge_with_old_pools(const Program& program, Placement& placement, Bytes old_image);

struct RunPlan {
  std::map<SectionId, RunList> runs;
  std::vector<InputId> displaced;  // Closed inputs that would have to move, and can only if they are opened.
};
RunPlan plan_runs(const Program& program, Placement& placement, const Layout& before, Breadth breadth);

// False if the thread-locals, once they have slots, need a block of another size or alignment.
bool thread_block_suits(const Program& program, const Placement& placement, const Layout& before);
std::vector<InputId> closed_owners_of_thread_locals(const Program& program, const Layout& before);
// Lays the block out anew. All its owners have to be open.
void repack_thread_block(const Program& program, Placement& placement);

// Makes room for a section that the previous link did not have.
void admit_section(Layout& layout, OutputSection& section);
// Moves or extends the sections that outgrew their reserves.
void fit_sections(const Program& program, Layout& layout);

}  // namespace reweld
