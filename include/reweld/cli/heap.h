#pragma once

namespace reweld {

// For a process that makes one link: from now on `new` first uses up a few huge pages, and frees little in them.
// Otherwise a quarter of a small patch's time goes to faults for the heap's small pages.
void start_with_huge_pages();

}  // namespace reweld
