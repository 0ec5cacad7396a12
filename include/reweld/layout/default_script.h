#pragma once

#include "reweld/options/options.h"

namespace reweld {

// The default layout as a linker script, for --verbose. It gives a working output when it is passed back with -T.
std::string default_script(const Options& options);

}  // namespace reweld
