#pragma once

#include "reweld/base/time_trace.h"
#include "reweld/resolve/program.h"

namespace reweld {

// The whole of a link with -r: resolves the names of a program that has not been resolved, and returns one object.
std::vector<u8> make_relocatable(Program& program, Diagnostics& diagnostics, TimeTrace& trace);

}  // namespace reweld
