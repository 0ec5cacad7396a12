#pragma once

#include <sys/types.h>
#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "reweld/base/files.h"

namespace reweld {

// The user's command. It shares this process's standard streams and process group, so a terminal treats both as one.
class Command {
 public:
  explicit Command(std::vector<std::string> words);

  // Readable when `attend` has something to do.
  [[nodiscard]] int descriptor() const { return signals_.descriptor(); }
  // Passes signals on. Once the command has ended, gives its status as `wait` has it.
  std::optional<int> attend();
  // Ends all of its processes first, by `signal` and after `grace` by force.
  void restart(int signal, std::chrono::milliseconds grace);

 private:
  void start();
  void reap();

  std::vector<std::string> words_;
  sigset_t original_mask_{};
  std::optional<termios> terminal_;
  File signals_;
  pid_t process_ = 0;
  std::optional<int> status_;
};

// Ends this process in the same way.
[[noreturn]] void end_like(int status);

}  // namespace reweld
