#include "reweld/watch/shell_job.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"

namespace reweld {
namespace {

void stop_group(pid_t group, const StopRule& rule) {
  kill(-group, rule.signal);
  kill(-group, SIGCONT);
  await_group(group, rule.grace);
}

// dash stays around a lone program, remembers a Ctrl-C that the program dealt with, and then reports it as the status.
std::string without_waiting_shell(const std::string& line) {
  const std::string word = line.substr(0, line.find(' '));
  if (word.empty() || line.find_first_of(";&|(\n") != std::string::npos || word.find('=') != std::string::npos)
    return line;
  const auto holds_it = [&](std::string_view directory) {
    return access(join_path(directory, word).c_str(), X_OK) == 0;
  };
  const bool is_program = word.find('/') == std::string::npos
                              ? std::ranges::any_of(split(environment_variable("PATH"), ':'), holds_it)
                              : holds_it(".");
  return is_program ? "exec " + line : line;
}

}  // namespace

std::vector<std::string> words_of(const std::string& line) {
  std::vector<std::string> words;
  preload::for_each_path(line.c_str(), " \t\n;&|()<>='\"", [&](const char* word) { words.emplace_back(word); });
  return words;
}

void ShellJob::start(std::initializer_list<std::string> settings) {
  stop();
  // A program that outlives its shell then becomes this process's child, and can be waited for.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const bool gets_terminal = command_.may_have_terminal && has_terminal();
  const File ready = File::adopt("a job's start", eventfd(0, EFD_CLOEXEC));
  group_ = start_child(ProcessGroup::own, [&] {
    eventfd_t ignored = 0;
    eventfd_read(ready.descriptor(), &ignored);
    // By name, because the directory may have been deleted and made again.
    if (chdir(command_.directory.c_str()) != 0) fail_with_errno("enter", command_.directory);
    // Outside the terminal's process group, reading from it would suspend the job.
    if (!gets_terminal) dup2(File("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
    if (command_.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    // A watcher that a script has put in the background inherits SIGINT as ignored, and a shell cannot trap it then.
    std::signal(command_.stop.signal, SIG_DFL);
    command_.settings.insert(command_.settings.end(), settings);
    std::vector<std::string> words = command_.launcher;
    words.insert(words.end(), {"/bin/sh", "-c", gets_terminal ? without_waiting_shell(command_.line) : command_.line});
    return become(words, command_.settings);
  });
  running_ = true;
  if (gets_terminal) terminal_.emplace(group_);
  eventfd_write(ready.descriptor(), 1);
}

void ShellJob::stop() {
  if (group_ == 0) return;
  if (terminal_) terminal_->was_just_interrupted();  // Its listener would outstay any signal.
  const std::set<pid_t> groups = running_ ? groups_below(group_) : std::set<pid_t>{};
  stop_group(group_, command_.stop);
  // `timeout`, a debugger or a shell makes groups of its own. What is left of those has become this process's children.
  for (const pid_t group : groups) {
    if (group != getpgrp() && has_child_in(group)) stop_group(group, command_.stop);
  }
  terminal_.reset();
  group_ = 0;
  running_ = false;
}

ShellJob::News ShellJob::notice(const Exit& exit) {
  News news = News::none;
  if (running_ && exit.process == group_) {
    if (exit.suspended_by != 0) return notice_suspension(exit.suspended_by);
    running_ = false;
    if (terminal_) terminal_->take_back();  // First, or a Ctrl-C that follows the question would reach nobody.
    news = terminal_ && terminal_->was_just_interrupted() ? News::interrupted : News::ended;
    // What is left of an interrupted job may still need the terminal to shut down.
    if (news == News::ended || !terminal_->lend()) terminal_.reset();
  }
  // Once the group is empty, its number may go to a stranger.
  if (!running_ && group_ != 0 && kill(-group_, 0) != 0) {
    group_ = 0;
    terminal_.reset();
  }
  return news;
}

ShellJob::News ShellJob::notice_suspension(int signal) {
  if (signal == SIGTSTP && terminal_) {
    // Ctrl-Z. The shell that started the watcher gets its prompt back only when the watcher is suspended too.
    terminal_->take_back();
    kill(0, SIGTSTP);
    terminal_->lend();
    kill(-group_, SIGCONT);
  }
  if (signal != SIGTTIN && signal != SIGTTOU) return News::none;
  if (!terminal_ || !terminal_->lend()) return News::wants_terminal;
  kill(-group_, SIGCONT);
  return News::none;
}

void ShellJob::resume() {
  if (running_ && terminal_ && terminal_->lend()) kill(-group_, SIGCONT);
}

}  // namespace reweld
