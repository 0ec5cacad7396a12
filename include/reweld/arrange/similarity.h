#pragma once

#include <span>
#include <vector>

#include "reweld/base/parallel.h"

namespace reweld {

// An order for the contents that puts similar ones close together, where a compressor finds what they share.
std::vector<u32> order_by_similarity(std::span<const Bytes> contents, const Workers& workers);

}  // namespace reweld
