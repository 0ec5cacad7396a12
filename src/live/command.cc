#include "command.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "reweld/base/error.h"
#include "reweld/base/terminal.h"
#include "reweld/handover/process_tree.h"

namespace reweld {
namespace {

// As a shell has them.
constexpr int kStatusCannotExecute = 126;
constexpr int kStatusNotFound = 127;

// The terminal sends those of job control to the whole group, and they should stop this process too.
sigset_t signals_to_pass_on() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int own : {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&signals, own);
  return signals;
}

}  // namespace

Command::Command(std::vector<std::string> words) : words_(std::move(words)) {
  // Daemons then stay descendants, which is what finds them and allows tracing them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = signals_to_pass_on();
  sigprocmask(SIG_BLOCK, &signals, &original_mask_);
  signals_ = File::adopt("signals", signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (signals_.descriptor() < 0) fail_with_errno("wait for", "signals");
  if (termios modes{}; tcgetattr(STDIN_FILENO, &modes) == 0) terminal_ = modes;
  start();
}

void Command::start() {
  std::vector<char*> arguments;
  for (std::string& word : words_) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_mask_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int cause = posix_spawnp(&process_, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  status_.reset();
  if (cause == 0) return;
  print_error(concat("cannot run ", words_[0], ": ", std::generic_category().message(cause)));
  status_ = W_EXITCODE(cause == ENOENT ? kStatusNotFound : kStatusCannotExecute, 0);
}

void Command::reap() {
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == process_ && !WIFSTOPPED(status)) status_ = status;
  }
}

std::optional<int> Command::attend() {
  reap();
  for (signalfd_siginfo signal{}; !status_ && read(descriptor(), &signal, sizeof signal) > 0; reap()) {
    // What comes from the terminal has reached the command too. What comes from within is not meant for it.
    const bool is_sent = signal.ssi_code <= SI_USER && static_cast<pid_t>(signal.ssi_pid) != getpid() &&
                         static_cast<pid_t>(signal.ssi_pid) != process_;
    // Only the leader of a session hears that the terminal has gone.
    const bool is_hang_up = signal.ssi_signo == SIGHUP && getsid(0) == getpid();
    if (is_sent || is_hang_up) kill(process_, static_cast<int>(signal.ssi_signo));
  }
  return status_;
}

void Command::restart(int signal, std::chrono::milliseconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  for (const pid_t process : descendants_of(getpid())) {
    kill(process, signal);
    kill(process, SIGCONT);
  }
  for (reap(); !children_of(getpid()).empty(); reap()) {
    if (std::chrono::steady_clock::now() > deadline) {
      for (const pid_t process : children_of(getpid())) kill(process, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  // A program that was ended may have left it raw.
  if (terminal_ && tcgetpgrp(STDIN_FILENO) == getpgrp()) tcsetattr(STDIN_FILENO, TCSANOW, &*terminal_);
  start();
}

void end_like(int status) {
  if (WIFSIGNALED(status)) {
    // The command's core dump is the one to keep.
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    std::signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace reweld
