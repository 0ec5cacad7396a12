#pragma once

#include <sys/types.h>
#include <termios.h>

#include <optional>

namespace reweld {

// Whether standard input is a terminal that this process has in the foreground.
bool has_terminal();

// Lends the terminal to a process group, as a shell does to a job. Keys such as Ctrl-C then reach that group alone.
class TerminalLoan {
 public:
  explicit TerminalLoan(pid_t group);
  TerminalLoan(const TerminalLoan&) = delete;
  TerminalLoan& operator=(const TerminalLoan&) = delete;
  ~TerminalLoan();

  // False if this process has no terminal to give just now.
  bool lend();
  // Also puts back the modes that the terminal had.
  void take_back();
  // Whether Ctrl-C or Ctrl-\ was pressed in the last few seconds. It can be asked once.
  bool was_just_interrupted();

 private:
  pid_t group_;
  pid_t listener_;
  bool is_lent_ = false;
  termios own_modes_{};
  std::optional<termios> borrowers_modes_;
};

}  // namespace reweld
