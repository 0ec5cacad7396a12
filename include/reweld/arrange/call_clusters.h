#pragma once

#include <span>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct WeightedCall {
  u32 caller;
  u32 callee;
  u64 count;
};

// An order for functions of the given sizes that keeps the frequent calls within few pages.
std::vector<u32> order_by_calls(std::span<const u64> sizes, std::span<const WeightedCall> calls);

}  // namespace reweld
