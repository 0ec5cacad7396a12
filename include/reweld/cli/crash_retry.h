#pragma once

namespace reweld {

// Inputs are mapped, so one that is truncated or rewritten during a link shows as SIGBUS or SIGSEGV. From now on either
// starts the program again with the same arguments; the third time it explains and exits with status 1.
void retry_after_crashes(char** arguments);

}  // namespace reweld
