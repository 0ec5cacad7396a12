#include "reweld/watch/shell_job.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "reweld/base/error.h"
#include "reweld/base/files.h"

namespace reweld {

void ShellJob::start() {
  stop();
  // A program that outlives its shell then becomes this process's child, and can be waited for.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  group_ = start_child(ProcessGroup::own, [this] {
    // By name, because the directory may have been deleted and made again.
    if (chdir(command_.directory.c_str()) != 0) fail_with_errno("enter", command_.directory);
    // Outside the terminal's process group, reading from it would suspend the job.
    dup2(File("/dev/null", O_RDONLY).descriptor(), STDIN_FILENO);
    if (command_.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    return become({"/bin/sh", "-c", command_.line}, command_.settings);
  });
  running_ = true;
}

void ShellJob::stop() {
  if (group_ == 0) return;
  kill(-group_, SIGTERM);
  kill(-group_, SIGCONT);
  await_group(group_);
  group_ = 0;
  running_ = false;
}

bool ShellJob::notice(const Exit& exit) {
  const bool shell_ended = running_ && exit.process == group_;
  if (shell_ended) running_ = false;
  // Once the group is empty, its number may go to a stranger.
  if (!running_ && group_ != 0 && kill(-group_, 0) != 0) group_ = 0;
  return shell_ended;
}

}  // namespace reweld
