#pragma once

#include <span>

#include "reweld/base/types.h"
#include "reweld/layout/output_section.h"

// A sum over an image's pages, so that a patch brings it up to date from the pages that it writes.

namespace reweld {

inline constexpr u64 kImagePageSize = 4096;

// `pages` are disjoint and begin on page boundaries. What lies past the image's end counts for nothing.
u64 checksum_of(Bytes image, std::span<const Extent> pages);
u64 checksum_of(Bytes image);

}  // namespace reweld
