#pragma once

#include <string>
#include <vector>

namespace reweld {

struct WatchSettings {
  std::string build_directory;
  std::vector<std::string> source_directories;
  std::string build;                           // A shell line, or empty.
  std::vector<std::string> build_environment;  // NAME=VALUE pairs that make the build link with reweld.
  std::string exec;                            // A shell line, or empty.
  bool start_now = false;                      // Build and run once without waiting for a change.
  bool json = false;
};

// Keeps the outputs under the build directory current. Returns when a signal asks it to, after its children have ended.
void watch(const WatchSettings& settings);

}  // namespace reweld
