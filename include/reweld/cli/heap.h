#pragma once

namespace reweld {

// For a process that makes one link: from now on `new` takes memory in huge pages, and gives little of it back.
void start_with_huge_pages();

}  // namespace reweld
