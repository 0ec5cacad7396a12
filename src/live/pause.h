#pragma once

#include <deque>
#include <functional>
#include <variant>

#include "detour.h"
#include "process.h"

// A process has only one tracer, so it is traced only while it is stopped, and a debugger can attach at any other time.
namespace reweld {

// Runs `work` on a thread of its own. The kernel lets go of what a thread traces when it ends, which it does not do on
// request for a thread that has not stopped. SIGCHLD must be blocked.
void run_as_tracer(const std::function<void()>& work);

struct StoppedThread {
  pid_t id = 0;
  Registers registers{};
  std::optional<u64> blocked_signals;  // Its own, while it is diverted.

  // Whether it was waiting in a system call, which it will make again.
  [[nodiscard]] bool is_waiting() const;
  // As it will go on.
  [[nodiscard]] Registers resumed() const;
};

struct RemoteCall {
  u64 detour = 0;  // Where the process has that code.
  u64 function = 0;
  std::vector<std::variant<u64, std::string>> arguments;
  u64 find_errno = 0;
};

// Keeps threads of a process stopped for as long as it lives.
class Pause {
 public:
  explicit Pause(Process& process) : process_(process) {}
  Pause(const Pause&) = delete;
  ~Pause();

  // Null if it has ended.
  StoppedThread* stop(pid_t thread);
  void stop_all();
  [[nodiscard]] std::deque<StoppedThread>& threads() { return threads_; }

  // The thread makes the call if it ever runs before the pause ends.
  void divert(StoppedThread& thread, const RemoteCall& call);
  // Makes it now.
  u64 run(StoppedThread& thread, const RemoteCall& call);

 private:
  bool interrupt(pid_t thread);
  StoppedThread* await_interruption(pid_t thread);

  Process& process_;
  std::optional<std::chrono::steady_clock::time_point> start_;
  std::deque<StoppedThread> threads_;
};

}  // namespace reweld
