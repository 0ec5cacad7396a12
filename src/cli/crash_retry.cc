#include "reweld/cli/crash_retry.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "reweld/base/error.h"
#include "reweld/base/faults.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

constexpr unsigned kMaxRestarts = 2;
constexpr int kPauseMilliseconds = 100;  // For the writer to finish.

// Everything is prepared beforehand, because the handler may not allocate.
char** retry_arguments = nullptr;
char** retry_environment = nullptr;  // Null on the last attempt.
int first_directory = -1;            // -C may leave it.
std::array<char, PATH_MAX + 32> restart_note;
std::atomic_flag handling;

void say(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) std::ignore = write(STDERR_FILENO, part.data(), part.size());
}

void start_again(const Fault& fault) {
  char* const end = restart_note.data() + std::strlen(restart_note.data());
  *end = static_cast<char>(fault.culprit);
  std::string_view(fault.path).copy(end + 1, PATH_MAX);
  if (fault.culprit == Culprit::input) poll(nullptr, 0, kPauseMilliseconds);
  if (fchdir(first_directory) == 0) execve("/proc/self/exe", retry_arguments, retry_environment);
}

void handle_crash(const Fault& fault) {
  while (handling.test_and_set()) pause();  // Other threads may meet the same fault.
  // A mapping that fails gives a bus error. A segmentation fault in the output is a write where none belongs.
  if (fault.culprit == Culprit::reweld || (fault.culprit == Culprit::output && fault.signal != SIGBUS)) {
    return say({"reweld: internal error: the link crashed\n>>> this is a bug in reweld; please report it\n"});
  }
  if (fault.culprit == Culprit::output) {
    say({"reweld: error: cannot write ", fault.path, ": the disk is full or failing\n"});
  } else {
    if (retry_environment != nullptr && !has_read_from_pipe()) start_again(fault);
    if (fault.culprit == Culprit::database) unlink(fault.path);  // Or else the next link would end here too.
    say({"reweld: error: cannot read ", fault.path, "\n>>> it keeps being truncated or rewritten during the link, ",
         "or the disk is failing\n"});
  }
  _exit(EXIT_FAILURE);
}

}  // namespace

void retry_after_crashes(char** arguments) {
  retry_arguments = arguments;
  first_directory = open(".", O_PATH | O_CLOEXEC);
  if (const unsigned restarts = last_restart().count; restarts < kMaxRestarts) {
    const std::string prefix = concat(kRestartVariable, '=');
    concat(prefix, restarts + 1).copy(restart_note.data(), restart_note.size());
    static std::vector<char*> environment{restart_note.data()};
    for (char** setting = environ; *setting != nullptr; setting++) {
      if (!std::string_view(*setting).starts_with(prefix)) environment.push_back(*setting);
    }
    environment.push_back(nullptr);
    retry_environment = environment.data();
  }
  set_fault_handler(handle_crash);
}

}  // namespace reweld
