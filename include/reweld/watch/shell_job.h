#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "reweld/watch/processes.h"
#include "reweld/watch/terminal_loan.h"

namespace reweld {

// The pieces of a shell line that may be paths. Quotes only separate them.
std::vector<std::string> words_of(const std::string& line);

// How a job is asked to end, and how long it has until it is killed.
struct StopRule {
  int signal = SIGTERM;
  std::chrono::milliseconds grace = kStopGrace;
};

// A shell line that the watcher runs again and again, together with all the processes that it starts.
class ShellJob {
 public:
  struct Command {
    std::string line;
    std::string directory;
    std::vector<std::string> settings;  // Added to the environment.

    bool output_to_stderr = false;
    bool may_have_terminal = false;
    StopRule stop;
    std::vector<std::string> launcher;  // The words before the shell's.
  };

  enum class News : u8 {
    none,
    ended,
    interrupted,     // It ended upon Ctrl-C.
    wants_terminal,  // It is suspended for want of one.
  };

  explicit ShellJob(Command command) : command_(std::move(command)) {}
  ShellJob(const ShellJob&) = delete;
  ShellJob& operator=(const ShellJob&) = delete;
  ~ShellJob() { stop(); }

  [[nodiscard]] bool is_running() const { return running_; }
  // Stops what is left of the previous run first. `settings` are added to the environment of this run.
  void start(std::initializer_list<std::string> settings);
  // Returns once every process of the job is gone.
  void stop();
  News notice(const Exit& exit);
  // For when this process has been continued, perhaps in the foreground.
  void resume();

 private:
  News notice_suspension(int signal);

  Command command_;
  pid_t group_ = 0;
  bool running_ = false;
  std::optional<TerminalLoan> terminal_;
};

}  // namespace reweld
