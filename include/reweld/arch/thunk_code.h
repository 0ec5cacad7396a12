#pragma once

#include "reweld/arch/formula.h"

namespace reweld {

// For a target whose calls do not reach across a large program. layout/thunks.h says how thunks are used.
struct ThunkCode {
  Field branch;  // That of the branches which may go through a thunk.
  u64 size;      // Of a thunk, and its alignment.
  // A thunk that works at any load address reaches this far. Others reach everything.
  u64 position_independent_reach;
  void (*write_thunk)(u8* to, Address thunk, Address target);
  // One that stands in for the landing pad that its target may lack. The target is within a branch's reach.
  void (*write_landing)(u8* to, Address thunk, Address target);
  // Leads code that runs into `bytes` to their end.
  void (*write_jump_over)(MutableBytes bytes, Address start);
};

}  // namespace reweld
