#pragma once

#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// Whether an object has a .deplibs section, which clang writes for `#pragma comment(lib, "m")`. Every input is asked,
// so this looks only at the types of its sections, and leaves any damage to be found later.
bool names_dependent_libraries(Bytes object);
std::vector<std::string> read_dependent_libraries(const std::string& name, Bytes object);

}  // namespace reweld
