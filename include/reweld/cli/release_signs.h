#pragma once

#include <span>
#include <string>

#include "reweld/options/options.h"

namespace reweld {

// Whether this process's link is optimised or stripped, or writes into a directory for releases.
bool looks_like_release(const Options& options, std::span<const std::string> arguments);

}  // namespace reweld
