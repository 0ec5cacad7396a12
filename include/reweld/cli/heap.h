#pragma once

#include <cstddef>

namespace reweld {

// For a process that makes one link: from now on `new` takes memory in large pieces, and gives little of it back.
void start_link_heap();
// Even a small patch needs memory for each. Call it before there are other threads.
void expect_inputs(size_t count);

}  // namespace reweld
