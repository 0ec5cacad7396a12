#pragma once

#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// The functions that the traces in one of LLVM's indexed profiles call, in the order of their first calls on average.
std::vector<std::string> functions_by_first_call(const std::string& path, Bytes profile);

}  // namespace reweld
