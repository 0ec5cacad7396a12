#pragma once

#include <string>
#include <string_view>

namespace reweld {

// The source-level spelling of a C++ or Rust symbol; any other name comes back as it is.
std::string demangle(std::string_view name);

}  // namespace reweld
