#pragma once

#include "reweld/base/time_trace.h"
#include "reweld/resolve/program.h"

namespace reweld {

// The first part of `resolve`: which inputs are loaded, and which of them own each group and win each name.
void resolve_names(Program& program, struct Problems& problems, TimeTrace& trace);

// For a patch after version scripts or dynamic lists have changed. Call it before `resolve`.
void reconsider_exports(Program& program);

}  // namespace reweld
