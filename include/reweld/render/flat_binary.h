#pragma once

#include <vector>

#include "reweld/layout/layout.h"

namespace reweld {

// What loading `image` puts into memory, from its lowest load address to its highest, with no headers.
std::vector<u8> flatten(const Layout& layout, Bytes image);

}  // namespace reweld
