#pragma once

#include "gdb_builder.h"

namespace reweld {

// For `verify`. Where each name and range stands depends on earlier links, so the index cannot be made again and
// compared. Instead this finds all that it must hold, as gdb would, and copies just that into `confirmed`, where the
// comparison of the images exposes any other byte. The listings have their units' numbers. Throws Mismatch.
void audit_gdb_index(Bytes index, const GdbTableFacts& facts, std::span<const IndexedUnit> units,
                     std::vector<GdbRange> ranges, std::vector<NamedListing> listings, MutableBytes confirmed);

}  // namespace reweld
