#pragma once

#include <span>
#include <string>

namespace reweld {

// Whether reweld has the target that a linker, gcc's collect2 or clang was called for. `program` is its path.
bool has_target_of(const std::string& program, std::span<const std::string> arguments);

}  // namespace reweld
