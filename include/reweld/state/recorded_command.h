#pragma once

#include <optional>
#include <string>
#include <vector>

namespace reweld {

inline constexpr std::string_view kCommandFileName = "command";

// The last successful link of an output. Unlike the rest of the state this is no cache: every release reads it.
//
// The file is text. Its first line is "reweld-command 1" and its last is "end". Each line between them is a key, a
// space and a value in which control characters and the backslash are written \xHH. Unknown keys are skipped, so a
// later release may add some without changing the version.
struct RecordedCommand {
  std::string directory;               // Absolute.
  std::vector<std::string> arguments;  // Response files expanded.
  std::vector<std::string> inputs;     // Every file that the link read, absolute or relative to `directory`.
  bool operator==(const RecordedCommand&) const = default;
};

// Empty if there is none, or it is damaged.
std::optional<RecordedCommand> read_recorded_command(const std::string& state_directory);
// Atomic, and writes nothing if the record is already the same. The caller holds the lock.
void record_command(const std::string& state_directory, const RecordedCommand& command);

}  // namespace reweld
