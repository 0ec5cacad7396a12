#pragma once

#include "reweld/layout/placement.h"

namespace reweld {

// Some of an input section's relocations, whose places went into the output together.
struct PlacedRelocations {
  u32 section;
  size_t first;
  size_t end;
  Location origin;  // Of the input section's offset 0, even if only a later part of it is there.
};

// All that concern the output, in its order.
inline std::vector<PlacedRelocations> placed_relocations(const Placement& placement, const OpenInput& input) {
  std::vector<PlacedRelocations> found;
  for (const Contribution& part : placement[input.id].contributions) {
    Address address = placement.address_of(part);
    if (part.content == Content::section)
      found.push_back({part.index, 0, input.object->relocations(part.index).size(), {part.output, address}});
    if (part.content != Content::frames) continue;
    for (const u32 index : input.live_frames) {
      const FrameRecord& record = input.frames[index];
      found.push_back({record.section,
                       record.first_relocation,
                       record.first_relocation + record.relocation_count,
                       {part.output, address - record.offset}});
      address = address + record.size;
    }
  }
  return found;
}

}  // namespace reweld
