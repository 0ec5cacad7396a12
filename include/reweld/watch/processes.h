#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reweld/base/files.h"

namespace reweld {

// Turns SIGCHLD, SIGCONT and the signals that ask a program to stop into something to wait for.
class Signals {
 public:
  struct Received {
    int number = 0;
    bool from_terminal = false;  // Then the rest of the process group got it too.
  };

  Signals();

  // Waits for a signal, for `descriptor` (if not negative) to be readable, or for the time (if not negative) to pass.
  [[nodiscard]] std::optional<Received> wait(int descriptor = -1, int milliseconds = -1) const;

 private:
  File file_;
};

// Exit statuses, as a shell has them.
inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;
inline constexpr int kKilledBySignal = 128;  // Plus its number.

// How a child ended, or that it was suspended.
struct Exit {
  pid_t process = 0;
  int status = 0;
  int suspended_by = 0;  // A signal.
};

// A child that leads its own group can be stopped with all that it starts, but Ctrl-C does not reach it.
enum class ProcessGroup : u8 { shared, own };

// Runs `body` in a child, which exits with what it returns, and gets SIGTERM if this process is killed.
pid_t start_child(ProcessGroup group, const std::function<int()>& body);

// Collects one child that has ended or was suspended, without waiting.
std::optional<Exit> reap_child();
// False once it has been collected, when its number may be a stranger's.
bool is_child(pid_t process);
// Waits for the child to end.
Exit await_child(pid_t child);

// The groups of this session that the process and its descendants are in. Daemons have left the session.
std::set<pid_t> groups_below(pid_t process);
bool has_child_in(pid_t group);

inline constexpr std::chrono::milliseconds kStopGrace{2000};

// Waits for this process's children in the group to end, and kills those that take too long.
void await_group(pid_t group, std::chrono::milliseconds grace = kStopGrace);

// For the body of a child: becomes the command, with ordinary signal handling. `settings` are NAME=VALUE pairs to add
// to the environment. If the command cannot be run, says so and returns the status that a shell would.
int become(const std::vector<std::string>& command, const std::vector<std::string>& settings);

}  // namespace reweld
