#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "reweld/base/directories.h"
#include "reweld/base/terminal.h"
#include "reweld/cli/arguments.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/watch/processes.h"

namespace reweld {
namespace {

// The search only improves a hint, so it must not hold up a build that was started from a huge directory.
constexpr i64 kSearchNanoseconds = 100'000'000;

bool is_program_or_library(const std::string& path) {
  const std::optional<File> file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  Elf32_Ehdr header{};  // The type is at the same place in both classes.
  return file && read(file->descriptor(), &header, sizeof header) == sizeof header &&
         std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

// Linkers replace their output, which shows in the time of its directory.
std::optional<std::string> find_output_made_since(i64 start) {
  const i64 deadline = now_in_nanoseconds() + kSearchNanoseconds;
  auto is_new = [&](const std::string& path) {
    const std::optional<FileStatus> status = status_of(path);
    return status && status->stamp.modified >= start;
  };
  std::optional<std::string> found;
  walk_directories(".", [&](const std::string& directory) {
    if (found || now_in_nanoseconds() > deadline || file_name_of(directory) == ".git") return false;
    if (!is_new(directory)) return true;
    for (const DirectoryEntry& entry : list_directory(directory)) {
      const std::string path = join_path(directory, entry.name);
      if (!entry.directory && is_new(path) && is_program_or_library(path)) found = path;
    }
    return true;
  });
  return found;
}

std::string likely_cause(int status, i64 start) {
  if (const std::optional<std::string> output = find_output_made_since(start)) {
    return concat(
        *output,
        " came from another linker or a cache\n"
        ">>> the build may clear the environment, call a linker by its full path, or pass -B to the compiler");
  }
  if (status != 0) return "the command failed before it linked anything";
  return "most likely everything was up to date\n>>> edit a source or delete an output, and run the build again";
}

int wait_for(pid_t child, const Signals& signals) {
  while (true) {
    const std::optional<Signals::Received> signal = signals.wait();
    if (signal && signal->number != SIGCHLD && !signal->from_terminal) kill(child, signal->number);
    while (const std::optional<Exit> exit = reap_child()) {
      if (exit->process == child) return exit->status;
    }
  }
}

}  // namespace

int run_command(std::span<char*> words) {
  const Arguments arguments(words, {.operands_are_a_command = true});
  if (arguments.operands().empty()) throw UsageError("missing COMMAND");

  const Signals signals;
  const LinkTally tally;
  std::vector<std::string> settings = build_environment();
  settings.push_back(tally.setting());
  const int status =
      wait_for(start_child(ProcessGroup::shared, [&] { return become(arguments.operands(), settings); }), signals);

  // Higher statuses mean that the command could not be run or was interrupted, which needs no explaining.
  if (tally.is_empty() && status < kCannotExecute) {
    print_note("nothing was linked by reweld: " + likely_cause(status, tally.creation_time()));
  }
  return status;
}

}  // namespace reweld
