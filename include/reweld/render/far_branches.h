#pragma once

#include "reweld/layout/thunks.h"
#include "reweld/render/render.h"

// The branches that need thunks, and the bytes of both.
namespace reweld {

// Those of the open inputs, and in a patch those of closed inputs whose targets have moved.
std::vector<FarBranch> find_far_branches(const Program& program, const Placement& placement);

Hash thunk_key(const Program& program, SymbolId symbol, i64 addend);
Hash thunk_key(const Program& program, const OpenInput& input, u32 symbol, i64 addend);

// For a field that cannot hold its value. False unless it is a branch's, and that has a thunk.
[[nodiscard]] bool store_through_thunk(const Output& output, u8* place, Field field, const FarBranch& branch);

void write_thunks(const Output& output);

}  // namespace reweld
