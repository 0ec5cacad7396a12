#pragma once

#include "places.h"

namespace reweld {

// The likely reason why a symbol is undefined, as lines that each begin with "\n>>> ". Empty if none is found.
// It looks at every symbol of the link.
std::string explain_undefined(const Program& program, Places& places, SymbolId id);

}  // namespace reweld
