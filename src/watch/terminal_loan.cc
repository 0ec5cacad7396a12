#include "reweld/watch/terminal_loan.h"

#include <unistd.h>

#include <csignal>
#include <utility>

#include "reweld/watch/processes.h"

// A process of the watcher's sits in the borrower's group and listens for Ctrl-C. If the program ends upon it, the user
// meant to stop everything; if it goes on, as a debugger does, the key was for the program. It also passes on
// a hang-up, which the kernel sends to the foreground group alone.

namespace reweld {
namespace {

constexpr std::chrono::seconds kTimeToObey{3};
// Above the others, so it is taken last when several are pending; and no program sends it to its own group.
int question_signal() { return SIGRTMAX; }

int listen_for_interrupts(pid_t watcher) {
  sigset_t signals;
  sigfillset(&signals);
  std::optional<std::chrono::steady_clock::time_point> interrupted;
  for (siginfo_t signal{}; signal.si_signo != question_signal() && getppid() == watcher;) {
    if (sigwaitinfo(&signals, &signal) < 0 || signal.si_code != SI_KERNEL) continue;
    if (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT) interrupted = std::chrono::steady_clock::now();
    if (signal.si_signo == SIGHUP) kill(watcher, SIGHUP);
  }
  return interrupted && std::chrono::steady_clock::now() < *interrupted + kTimeToObey ? 1 : 0;
}

// It is born with every signal blocked, so that none comes too early.
pid_t start_listener(pid_t group) {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  const pid_t listener =
      start_child(ProcessGroup::shared, [watcher = getpid()] { return listen_for_interrupts(watcher); });
  // A process in the background that takes the terminal back, or writes to it, would be suspended.
  sigaddset(&usual, SIGTTOU);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  setpgid(listener, group);
  return listener;
}

}  // namespace

bool has_terminal() { return tcgetpgrp(STDIN_FILENO) == getpgrp(); }

TerminalLoan::TerminalLoan(pid_t group) : group_(group), listener_(start_listener(group)) { lend(); }

TerminalLoan::~TerminalLoan() {
  take_back();
  was_just_interrupted();
}

bool TerminalLoan::lend() {
  if (!has_terminal()) return false;
  tcgetattr(STDIN_FILENO, &own_modes_);
  is_lent_ = tcsetpgrp(STDIN_FILENO, group_) == 0;
  if (is_lent_ && borrowers_modes_) tcsetattr(STDIN_FILENO, TCSANOW, &*borrowers_modes_);
  return is_lent_;
}

void TerminalLoan::take_back() {
  if (!std::exchange(is_lent_, false)) return;
  // If the borrower had lent it on, the listener has heard nothing of its closing.
  if (tcsetpgrp(STDIN_FILENO, getpgrp()) != 0) kill(getpid(), SIGHUP);
  tcgetattr(STDIN_FILENO, &borrowers_modes_.emplace());
  tcsetattr(STDIN_FILENO, TCSANOW, &own_modes_);
}

bool TerminalLoan::was_just_interrupted() {
  const pid_t listener = std::exchange(listener_, 0);
  if (listener == 0 || !is_child(listener)) return false;
  kill(listener, question_signal());
  kill(listener, SIGCONT);
  return await_child(listener).status == 1;
}

}  // namespace reweld
