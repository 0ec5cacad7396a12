#pragma once

#include "reweld/base/diagnostics.h"
#include "reweld/base/time_trace.h"
#include "reweld/resolve/program.h"

namespace reweld {

// Decides what is loaded, what each name means, which sections stay and what their relocations need. A full link
// reports errors and throws ErrorsReported; a patch gives up instead. Called again, it does the same for the inputs
// that were opened since.
void resolve(Program& program, Diagnostics& diagnostics, TimeTrace& trace);

}  // namespace reweld
