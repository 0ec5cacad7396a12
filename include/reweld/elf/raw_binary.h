#pragma once

#include "reweld/elf/object_builder.h"

namespace reweld {

// For -b binary: an object whose .data is `content`, between _binary_PATH_start and _binary_PATH_end, and whose
// absolute symbol _binary_PATH_size is its size.
std::vector<u8> wrap_raw_binary(std::string_view path, Bytes content, ObjectBuilder object);

}  // namespace reweld
