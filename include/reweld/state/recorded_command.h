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
  // NAME=VALUE for each variable that can change a link's result, or NAME alone if it was not set. Empty in the records
  // of releases that did not keep it.
  std::vector<std::string> environment;
  bool operator==(const RecordedCommand&) const = default;
};

// This process's part of the environment, for `RecordedCommand::environment`.
std::vector<std::string> link_environment();
// Makes it this process's. No other thread may be running.
void adopt_environment(const RecordedCommand& command);

// Empty if there is none, or it is damaged.
std::optional<RecordedCommand> read_recorded_command(const std::string& state_directory);
// Atomic, and writes nothing if the record is already the same. The caller holds the lock.
void record_command(const std::string& state_directory, const RecordedCommand& command);

}  // namespace reweld
