#pragma once

#include "reweld/layout/steps.h"
#include "reweld/patch/patch.h"

namespace reweld {

void plan_chains(const Program& program, const Layout& before, const NewRuns& wanted, Breadth breadth, RunPlan& plan);

// Whether so much of a chain is filler that patches should compact it.
bool is_wasteful(u64 gap_bytes, u64 size);
bool is_wasteful(const RunList& runs);
// The inputs that one patch moves to that end.
std::vector<InputId> inputs_to_compact(const RunList& runs);

}  // namespace reweld
