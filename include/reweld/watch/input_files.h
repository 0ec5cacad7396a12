#pragma once

#include <string>
#include <vector>

#include "reweld/base/hash.h"
#include "reweld/state/recorded_command.h"

namespace reweld {

// No event says that a file is complete: compilers write in place or rename, ccache makes hard links, and ar writes
// an empty archive first. So the file itself is examined.
enum class Readiness : u8 {
  ready,
  doubtful,  // Open for writing, or an empty script or archive: it is probably not finished, but may stay so.
  incomplete,
  missing,
};

Readiness readiness_of(const std::string& path);
bool is_being_written(const std::string& path);

// Zero if it cannot be read.
Hash hash_of_file(const std::string& path);

// Whether gcc, clang or rustc made this file for one link only, going by its absolute path.
bool is_temporary(const std::string& path);
std::optional<std::string> temporary_input_of(const RecordedCommand& command);
// Whether an argument names this input, by its path or with -l. The others are named by scripts, thin archives and
// shared libraries.
bool is_named_by(const RecordedCommand& command, const std::string& path);

// The places whose change can change what an absolute path leads to: each symbolic link on the way, then the file.
// The directories in these paths are real ones.
std::vector<std::string> route_to(const std::string& path);

}  // namespace reweld
