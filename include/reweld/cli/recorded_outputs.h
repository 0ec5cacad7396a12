#pragma once

#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct RecordedOutputs {
  std::vector<std::string> outputs;  // They have a state directory; the files themselves may be gone.
  std::vector<std::string> roots;    // The `.reweld` directories that were met.
};

// `path` is one output under any of its names, or a directory to search. Symbolic links below it are not followed.
RecordedOutputs find_recorded_outputs(const std::string& path);

void remove_state(const std::string& output);
// The bytes that removing the output's state would free.
u64 state_size(const std::string& output);

}  // namespace reweld
