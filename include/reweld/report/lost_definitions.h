#pragma once

#include "reweld/resolve/program.h"
#include "reweld/state/state_directory.h"

namespace reweld {

// A sentence on the input that defined the symbol at the last link, and what has become of it. Empty if there is no
// usable state, or no input that changed defined it.
std::string explain_lost_definition(const StateDirectory& directory, const Program& program, SymbolId id);

}  // namespace reweld
