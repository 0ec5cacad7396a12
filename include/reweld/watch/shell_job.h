#pragma once

#include <string>
#include <vector>

#include "reweld/watch/processes.h"

namespace reweld {

// A shell line that the watcher runs again and again, together with all the processes that it starts.
class ShellJob {
 public:
  struct Command {
    std::string line;
    std::string directory;
    std::vector<std::string> settings;  // Added to the environment.
    bool output_to_stderr = false;
  };

  explicit ShellJob(Command command) : command_(std::move(command)) {}
  ShellJob(const ShellJob&) = delete;
  ShellJob& operator=(const ShellJob&) = delete;
  ~ShellJob() { stop(); }

  [[nodiscard]] bool is_running() const { return running_; }
  // Stops what is left of the previous run first.
  void start();
  // Returns once every process of the job is gone.
  void stop();
  // True if it was this job's shell that ended.
  bool notice(const Exit& exit);

 private:
  Command command_;
  pid_t group_ = 0;
  bool running_ = false;
};

}  // namespace reweld
