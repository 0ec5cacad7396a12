#pragma once

#include <string>

namespace reweld {

struct Verdict {
  // The values are the exit codes of `reweld verify`.
  enum class Kind { holds = 0, differs = 1, cannot_check = 2 };
  Kind kind = Kind::holds;
  std::string explanation;
};

// Links the recorded inputs afresh in the recorded placement and compares the result with `output`.
// Changes the current directory to that of the recorded link.
Verdict verify(const std::string& output);

}  // namespace reweld
