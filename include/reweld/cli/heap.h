#pragma once

namespace reweld {

// For a process that makes one link: from now on `new` takes memory in large pieces, and gives little of it back.
void start_link_heap();

}  // namespace reweld
