#pragma once

#include "reweld/base/time_trace.h"
#include "reweld/resolve/program.h"

namespace reweld {

// Decides what is loaded, what each name means, which sections stay and what their relocations need. A full link
// reports errors and throws ErrorsReported; a patch gives up instead.
void resolve(Program& program, Diagnostics& diagnostics, TimeTrace& trace);

// The first part of `resolve`: which inputs are loaded, and which of them own each group and win each name.
void resolve_names(Program& program, struct Problems& problems, TimeTrace& trace);

// Opens more unchanged inputs, so that a patch renders them again.
void resolve_also(Program& program, std::span<const InputId> inputs, TimeTrace& trace);

// For a patch after version scripts or dynamic lists have changed. Call it before `resolve`.
void reconsider_exports(Program& program);

}  // namespace reweld
