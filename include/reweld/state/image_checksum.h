#pragma once

#include <span>

#include "reweld/base/parallel.h"
#include "reweld/layout/output_section.h"

// A sum over an image's blocks, so that a patch brings it up to date from the blocks that it writes.

namespace reweld {

// Small, because a patch may store thousands of scattered fields.
inline constexpr u64 kChecksumBlockSize = 512;

// `blocks` are disjoint and begin on block boundaries. What lies past the image's end counts for nothing.
u64 checksum_of(Bytes image, std::span<const Extent> blocks);
u64 checksum_of(Bytes image, const Workers& workers);

}  // namespace reweld
