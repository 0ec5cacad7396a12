#pragma once

#include "reweld/state/records.h"

namespace reweld {

// Thrown when the stored placement or the image is not what the inputs call for.
struct Mismatch {
  std::string explanation;
};

// The stored placement, applied to a program that was resolved from nothing, and checked against it: everything that
// is needed has a place and nothing else does, places are aligned, large enough and disjoint, and dense sections are in
// link order.
Placement adopt_placement(const Program& program, const Store& store, const ProgramRecord& record, Bytes image);

}  // namespace reweld
