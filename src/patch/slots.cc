#include <algorithm>

#include "reweld/layout/free_space.h"
#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

class FreeSpaces {
 public:
  explicit FreeSpaces(Layout& layout) : layout_(layout) {}
  FreeSpace& operator[](SectionId id) { return spaces_.try_emplace(id, layout_[id]).first->second; }

 private:
  Layout& layout_;
  std::map<SectionId, FreeSpace> spaces_;
};

bool has_slot(const Layout& layout, SectionId output, u64 size) {
  return layout[output].packing == Packing::slots && size != 0;
}

// Alignment beyond what the loader gives the section cannot be met by choosing an address.
void require_alignment(const Program& program, const Layout& layout, const Contribution& contribution) {
  const OutputSection& section = layout[contribution.output];
  if (contribution.alignment() > std::max(section.alignment, program.options.page_size))
    give_up(section.name, " needs a stricter alignment than it has");
}

// Only holes count as unused, so a part that shrinks gives its slot back where that matters.
bool has_shrunk_too_far(const OutputSection& section, u64 old_size, u64 capacity, u64 size) {
  return section.is_thread_local() ? size < old_size : capacity > size + kMiB && size < old_size;
}

// Returns the slots that the input no longer fits or has, and leaves the capacity 0 where one is still needed.
std::vector<Slot> keep_fitting_slots(const Program& program, Placement& placement, InputId id) {
  const Layout& layout = placement.layout;
  std::vector<Slot> slots;
  std::ranges::copy_if(stored_record<Slot>(program, Table::slots, id), std::back_inserter(slots),
                       [&](const Slot& slot) { return has_slot(layout, slot.output, slot.capacity); });
  std::ranges::stable_sort(slots, {}, &Slot::key);

  for (Contribution& contribution : placement[id].contributions) {
    if (!has_slot(layout, contribution.output, contribution.size)) continue;
    // Slots with one key are handed out in order; a taken one is marked by its size.
    const auto slot = std::ranges::partition_point(slots, [&](const Slot& other) {
      return other.key < contribution.key || (other.key == contribution.key && other.size == 0);
    });
    if (slot == slots.end() || slot->key != contribution.key) continue;
    const u64 old_size = std::exchange(slot->size, 0);
    const OutputSection& section = layout[contribution.output];
    const bool fits = slot->output == contribution.output && contribution.size <= slot->capacity &&
                      gap_rule(section.filler, program.arch.elf_class).allows(slot->capacity - contribution.size) &&
                      is_aligned(section.address + slot->offset, contribution.alignment());
    if (!fits || has_shrunk_too_far(section, old_size, slot->capacity, contribution.size)) continue;
    contribution.offset = slot->offset;
    contribution.capacity = std::exchange(slot->capacity, 0);
  }
  std::erase_if(slots, [](const Slot& slot) { return slot.capacity == 0; });
  return slots;
}

// Slack is not worth the full link that a used-up reserve costs. Sections that are not loaded can move instead.
u64 affordable_size(const OutputSection& section, const Contribution& contribution, GapRule rule, Breadth breadth) {
  const u64 wanted = contribution.size + slack_for(contribution, rule, breadth == Breadth::narrow);
  const u64 end = align_up(section.size, contribution.alignment()) + wanted + section.terminator_size();
  return section.is_allocated() && end > section.capacity ? contribution.size : wanted;
}

}  // namespace

void place_in_slots(const Program& program, Placement& placement, Breadth breadth) {
  Layout& layout = placement.layout;
  FreeSpaces spaces(layout);
  const std::vector<InputId> replaced = replaced_inputs(program);
  std::vector<std::vector<Slot>> freed(replaced.size());
  program.workers.for_each(replaced.size(),
                           [&](size_t i) { freed[i] = keep_fitting_slots(program, placement, replaced[i]); });
  for (const std::vector<Slot>& slots : freed) {
    for (const Slot& slot : slots) spaces[slot.output].release({slot.offset, slot.capacity});
  }
  for (const OpenInput* input : program.rendered()) {
    for (Contribution& contribution : placement[input->id].contributions) {
      if (!has_slot(layout, contribution.output, contribution.size)) continue;
      require_alignment(program, layout, contribution);
      if (contribution.capacity != 0) continue;
      const OutputSection& section = layout[contribution.output];
      const GapRule rule = gap_rule(section.filler, program.arch.elf_class);
      const SectionExtent slot = spaces[contribution.output].allocate(
          affordable_size(section, contribution, rule, breadth), contribution.alignment(), rule);
      contribution.offset = slot.offset;
      contribution.capacity = slot.size;
      if (contribution.content == Content::filler_abbreviation) layout.filler_abbreviation = slot.offset;
    }
  }
}

}  // namespace reweld
