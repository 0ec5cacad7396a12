#include "reweld/cli/crash_retry.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <tuple>
#include <vector>

#include "reweld/base/text.h"

namespace reweld {
namespace {

constexpr std::string_view kRetryPrefix = "REWELD_RETRY=";
constexpr int kPauseMilliseconds = 100;  // For the writer to finish.

constexpr std::string_view kBusError =
    "reweld: error: a mapped file could not be read or written, in three attempts\n"
    ">>> an input is being truncated or rewritten during the link, or the disk is full\n";
constexpr std::string_view kSegmentationFault =
    "reweld: internal error: the link crashed with a segmentation fault, in three attempts\n"
    ">>> unless an input is being rewritten during the link, this is a bug in reweld\n";

// Everything is prepared beforehand, because the handler may not allocate.
char** retry_arguments = nullptr;
const char* const* retry_environment = nullptr;  // Null on the last attempt.
std::array<char, 64 * kKiB> handler_stack;       // The crash may be a stack overflow.
std::atomic_flag handling;

void handle_crash(int signal) {
  while (handling.test_and_set()) pause();  // Other threads are reading the same file.
  if (retry_environment != nullptr) {
    poll(nullptr, 0, kPauseMilliseconds);
    execve("/proc/self/exe", retry_arguments, const_cast<char* const*>(retry_environment));
  }
  const std::string_view message = signal == SIGBUS ? kBusError : kSegmentationFault;
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(EXIT_FAILURE);
}

}  // namespace

void retry_after_crashes(char** arguments) {
  retry_arguments = arguments;
  if (const std::string_view retries = environment_variable("REWELD_RETRY"); retries != "2") {
    static std::vector<const char*> environment{retries.empty() ? "REWELD_RETRY=1" : "REWELD_RETRY=2"};
    for (char** setting = environ; *setting != nullptr; setting++) {
      if (!std::string_view(*setting).starts_with(kRetryPrefix)) environment.push_back(*setting);
    }
    environment.push_back(nullptr);
    retry_environment = environment.data();
  }

  const stack_t stack{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = handle_crash;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;  // A signal that is blocked here would stay blocked after exec.
  sigaction(SIGBUS, &action, nullptr);
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace reweld
