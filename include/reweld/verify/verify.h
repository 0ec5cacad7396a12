#pragma once

#include <span>
#include <string>

#include "reweld/state/state_directory.h"

namespace reweld {

struct Verdict {
  // The values are the exit codes of `reweld verify`.
  enum class Kind { holds = 0, differs = 1, cannot_check = 2 };
  Kind kind = Kind::holds;
  std::string explanation;
};

// Links the recorded inputs afresh in the recorded placement and compares the result with `output`.
// Changes the current directory to that of the recorded link.
// If it holds, the output's link map is written to `map_file`, unless that is empty.
Verdict verify(const std::string& output, const std::string& map_file = "");
// The same, for a caller that holds the lock and is in the link's directory.
Verdict verify_locked(const StateDirectory& directory, const std::string& output,
                      std::span<const std::string> arguments, const std::string& map_file = "");

}  // namespace reweld
