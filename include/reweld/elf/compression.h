#pragma once

#include <vector>

#include "reweld/base/parallel.h"

namespace reweld {

// A copy of a finished ELF file in which the debug sections are compressed, where that makes them smaller.
// `method` is ELFCOMPRESS_ZLIB or kCompressZstd.
std::vector<u8> compress_debug_sections(Bytes image, u32 method, const Workers& workers);

}  // namespace reweld
