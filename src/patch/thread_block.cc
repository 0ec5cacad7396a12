// Every thread gets a copy of the thread-local block, from its stack, and `dlopen` has room for very little of it. So
// unlike other sections the block has almost no reserve, and is packed anew when its content grows or shrinks.
#include <algorithm>

#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

using Id = SectionId;

bool asks_for_stricter_alignment(const Program& program, const Placement& placement, u64 alignment) {
  return std::ranges::any_of(program.rendered(), [&](const OpenInput* input) {
    return std::ranges::any_of(placement[input->id].contributions, [&](const Contribution& part) {
      return part.size != 0 && placement.layout[part.output].is_thread_local() && part.alignment() > alignment;
    });
  });
}

bool had_thread_locals(const Program& program, const Layout& before, InputId id) {
  return std::ranges::any_of(stored_record<Slot>(program, Table::slots, id),
                             [&](const Slot& slot) { return before[slot.output].is_thread_local(); });
}

// `dlopen` may refuse a stricter alignment than 64, and only the open inputs tell what they ask for.
bool may_be_overaligned(const Program& program, const Layout& before) {
  return before.thread_alignment() > 64 && std::ranges::any_of(replaced_inputs(program), [&](InputId id) {
           return had_thread_locals(program, before, id);
         });
}

}  // namespace

bool thread_block_suits(const Program& program, const Placement& placement, const Layout& before) {
  auto suits = [&](Id id) {
    const OutputSection& section = placement.layout[id];
    if (section.size == before[id].size && section.holes == before[id].holes) return true;
    return section.size <= section.capacity && section.capacity <= section.used_size() + 2 * thread_reserve_of(program);
  };
  return suits(Id::tdata) && suits(Id::tbss) && !may_be_overaligned(program, before) &&
         !asks_for_stricter_alignment(program, placement, before.thread_alignment());
}

std::vector<InputId> closed_owners_of_thread_locals(const Program& program, const Layout& before) {
  std::vector<InputId> owners;
  std::ranges::copy_if(program.inputs.in_order(), std::back_inserter(owners),
                       [&](InputId id) { return program.is_closed(id) && had_thread_locals(program, before, id); });
  return owners;
}

void repack_thread_block(const Program& program, Placement& placement) {
  Layout& layout = placement.layout;
  const OutputSection& data = layout[Id::tdata];
  OutputSection& spare = layout[Id::spare_thread_data];
  pack_thread_locals(program, placement);
  for (const Id id : {Id::tdata, Id::tbss}) layout[id].capacity = first_capacity_for(program, layout, id);

  const u64 room = spare.address + spare.capacity - data.address;
  const u64 taken = align_up(data.capacity, layout.thread_alignment());
  if (taken > room) give_up(data.name, " has used up its reserve");
  for (OutputSection* follower : {&layout[Id::tbss], &spare}) {
    follower->address = follower->load_address = data.address + taken;
    follower->offset = data.offset + taken;
  }
  spare.capacity = room - taken;

  // The thread pointer moves with the block's end, so even a symbol that keeps its address has another offset.
  for (const OpenInput* input : program.rendered()) {
    for (const Use& use : input->uses) {
      if (!layout[layout[use.symbol].section].is_thread_local()) continue;
      placement.stale_symbols.push_back(use.symbol);
      placement.moved_symbols.push_back(use.symbol);
    }
  }
}

}  // namespace reweld
