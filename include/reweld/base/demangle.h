#pragma once

#include <string>
#include <string_view>

namespace reweld {

enum class Detail : bool { name_only, with_parameters };

// The source-level spelling of a C++ or Rust symbol; any other name comes back as it is.
std::string demangle(std::string_view name, Detail detail = Detail::with_parameters);

}  // namespace reweld
