#pragma once

#include "reweld/state/records.h"
#include "reweld/steps/steps.h"

namespace reweld {

// The last link of an output, done again with every input open, up to where it would write.
struct Replay {
  const Program& program;
  const Placement& placement;
  const Render& render;
  const Store& store;
  const ProgramRecord& record;
  Bytes image;  // As the file has it.
};
using UseReplay = std::function<void(const Replay&)>;

// Takes the stored placement for a program that was resolved from nothing, and checks it on the way: everything that is
// needed has a place and nothing else does, places are aligned, large enough and disjoint, and dense sections are in
// link order. Then it calls `use`.
void run_steps_as_recorded(Program& program, const Store& store, const ProgramRecord& record, Bytes image,
                           Diagnostics& diagnostics, const UseReplay& use);

}  // namespace reweld
