#include "reweld/watch/processes.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/terminal.h"

namespace reweld {
namespace {

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGCONT, SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) sigaddset(&signals, number);
  // A blocked signal is delivered even if it is ignored, which would defeat nohup.
  struct sigaction on_hangup {};
  sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

Exit exit_of(pid_t process, int status) {
  if (WIFSTOPPED(status)) return {.process = process, .suspended_by = WSTOPSIG(status)};
  return {process, WIFSIGNALED(status) ? kKilledBySignal + WTERMSIG(status) : WEXITSTATUS(status)};
}

}  // namespace

Signals::Signals() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the kernel would discard the children's statuses.
  const sigset_t signals = awaited_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  file_ = File::adopt("signals", signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (file_.descriptor() < 0) fail_with_errno("wait for", "signals");
}

std::optional<Signals::Received> Signals::wait(int descriptor, int milliseconds) const {
  std::array<pollfd, 2> sources{{{file_.descriptor(), POLLIN, 0}, {descriptor, POLLIN, 0}}};
  poll(sources.data(), sources.size(), milliseconds);
  signalfd_siginfo signal{};
  if (read(file_.descriptor(), &signal, sizeof signal) < 0) return std::nullopt;
  return Received{static_cast<int>(signal.ssi_signo), signal.ssi_code == SI_KERNEL};
}

pid_t start_child(ProcessGroup group, const std::function<int()>& body) {
  const pid_t child = fork();
  if (child < 0) fail_with_errno("start", "a process");
  // Both sides do this, since either may run first.
  if (group == ProcessGroup::own) setpgid(child, child);
  if (child != 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    _exit(body());
  } catch (const std::exception& error) {
    print_error(error.what());
    _exit(EXIT_FAILURE);
  }
}

std::optional<Exit> reap_child() {
  int status = 0;
  const pid_t process = waitpid(-1, &status, WNOHANG | WUNTRACED);
  if (process <= 0) return std::nullopt;
  return exit_of(process, status);
}

bool is_child(pid_t process) {
  siginfo_t state{};
  return waitid(P_PID, process, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

Exit await_child(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_with_errno("wait for", "a process");
  }
  return exit_of(child, status);
}

std::set<pid_t> groups_below(pid_t process) {
  if (getsid(process) != getsid(0)) return {};
  std::set<pid_t> groups{getpgid(process)};
  const std::string threads = concat("/proc/", process, "/task/");
  for (const DirectoryEntry& thread : list_directory(threads)) {
    std::FILE* const children = std::fopen(concat(threads, thread.name, "/children").c_str(), "re");
    if (children == nullptr) continue;
    for (pid_t child = 0; std::fscanf(children, "%d", &child) == 1;) groups.merge(groups_below(child));
    std::fclose(children);
  }
  return groups;
}

bool has_child_in(pid_t group) {
  siginfo_t state{};
  return group > 0 && waitid(P_PGID, group, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void await_group(pid_t group, std::chrono::milliseconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  for (pid_t ended = 0; (ended = waitpid(-group, nullptr, WNOHANG)) >= 0;) {
    if (ended != 0) continue;
    if (std::chrono::steady_clock::now() > deadline) kill(-group, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int become(const std::vector<std::string>& command, const std::vector<std::string>& settings) {
  for (const int number : {SIGIO, SIGXFSZ}) std::signal(number, SIG_DFL);
  sigset_t signals = awaited_signals();
  sigaddset(&signals, SIGTTOU);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  for (const std::string& setting : settings) putenv(const_cast<char*>(setting.c_str()));
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());

  const int cause = errno;
  print_error(concat("cannot run ", command[0], ": ", std::generic_category().message(cause)));
  return cause == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace reweld
