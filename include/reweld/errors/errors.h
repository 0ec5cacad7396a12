#pragma once

#include "reweld/base/diagnostics.h"
#include "reweld/resolve/problems.h"

namespace reweld {

// Returns if there are none. Otherwise a full link words them and throws ErrorsReported, and a patch gives up.
void stop_if_any(Problems& problems, const Program& program, Diagnostics& diagnostics);

}  // namespace reweld
