#pragma once

namespace reweld {

// From now on a crash that an input or the database has caused starts the program again with the same arguments; the
// third time it explains and exits with status 1. Any other crash is announced as a bug, and the signal kills.
void retry_after_crashes(char** arguments);

}  // namespace reweld
