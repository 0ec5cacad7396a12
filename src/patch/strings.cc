// The database has no table of strings, so to merge with a pool a patch must read and hash all of it. A narrow patch
// gives its inputs private copies instead. But most of an object can be debug strings that the output has already.

#include <algorithm>

#include "chains.h"
#include "reweld/layout/free_space.h"
#include "reweld/layout/steps.h"

namespace reweld {

Merging choose_merging(const Program& program, const Layout& before, Breadth breadth) {
  // Inputs that are rendered only to save space must not take more of it.
  if (std::ranges::any_of(before.sections, [](const auto& chain) { return is_wasteful(chain.gap_bytes, chain.size); }))
    return Merging::unloaded;
  if (breadth == Breadth::narrow) return Merging::none;
  u64 pooled = 0;
  for (const Pool& pool : before.pools) pooled += before[pool.section].is_allocated() ? 0 : pool.extent.size;
  u64 wanted = 0;
  for (const OpenInput* input : program.rendered()) {
    for (u32 i = 1; i < input->states.size(); i++) {
      const SectionHeader& header = input->object->sections()[i];
      wanted += input->is_live(i) && (header.flags & (SHF_MERGE | SHF_ALLOC)) == SHF_MERGE ? header.size : 0;
    }
  }
  return wanted > pooled / 2 ? Merging::unloaded : Merging::none;
}

void merge_with_old_pools(const Program& program, Placement& placement, Bytes old_image) {
  Layout& layout = placement.layout;
  std::vector<Bytes> contents(layout.pools.size());
  for (size_t i = 0; i < contents.size(); i++) {
    const Pool& pool = layout.pools[i];
    if (layout[pool.section].is_allocated()) continue;
    contents[i] = old_image.subspan(raw(layout[pool.section].offset + pool.extent.offset), pool.extent.size);
    if (hash_bytes(contents[i]) != pool.content) give_up("the output was modified");
  }
  fill_pools(program, placement, contents, [&](const Pool& pool) {
    return FreeSpace(layout[pool.section]).append(pool.extent.size, pool.alignment).offset;
  });
}

}  // namespace reweld
