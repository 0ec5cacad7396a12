#pragma once

#include "reweld/state/records.h"
#include "reweld/steps/steps.h"

namespace reweld {

// Thrown when the stored placement or the image is not what the inputs call for.
struct Mismatch {
  std::string explanation;
};

// Takes the stored placement for a program that was resolved from nothing, and checks it on the way: everything that is
// needed has a place and nothing else does, places are aligned, large enough and disjoint, and dense sections are in
// link order. Then it calls `write`.
void run_steps_as_recorded(Program& program, const Store& store, const ProgramRecord& record, Bytes image,
                           Diagnostics& diagnostics, const std::function<void(const Placement&, const Render&)>& write);

}  // namespace reweld
