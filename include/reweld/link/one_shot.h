#pragma once

#include <string>

#include "reweld/options/options.h"

namespace reweld {

// Why the link must keep no state, in the words of its report. Empty if it can be incremental.
std::string reason_for_one_shot(const Options& options);

}  // namespace reweld
