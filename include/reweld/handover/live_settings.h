#pragma once

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

namespace reweld {

// What reweld passes to its second executable, reweld-live, on the command line.
struct LiveSettings {
  std::string linker;
  bool restarts = false;
  int stop_signal = SIGTERM;
  std::chrono::milliseconds stop_grace{};
  std::vector<std::string> command;

  // Both have the executable first.
  [[nodiscard]] std::vector<std::string> to_words(const std::string& executable) const;
  static LiveSettings from_words(const std::vector<std::string>& words);
};

}  // namespace reweld
