#pragma once

#include <string>

#include "reweld/options/options.h"

namespace reweld {

// Runs the program of --error-handling-script, if there is one, which may say more about the missing `name`. Returns a
// line to add to the error if it cannot be run.
std::string run_error_script(const Options& options, std::string kind, std::string name);

}  // namespace reweld
