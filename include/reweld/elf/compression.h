#pragma once

#include <vector>

#include "reweld/base/parallel.h"

namespace reweld {

// A copy of a finished ELF file in which unloaded sections are compressed, where that makes them smaller. `method_for`
// takes a section's name, and gives ELFCOMPRESS_ZLIB, kCompressZstd or 0.
std::vector<u8> compress_sections(Bytes image, const std::function<u32(std::string_view)>& method_for,
                                  const Workers& workers);

}  // namespace reweld
