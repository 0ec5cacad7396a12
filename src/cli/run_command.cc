#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <csignal>

#include "reweld/base/directories.h"
#include "reweld/base/mapped_file.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/elf/elf_file.h"
#include "reweld/preload/protocol.h"
#include "reweld/state/seal.h"
#include "reweld/watch/shell_job.h"

namespace reweld {
namespace {

// The search only improves a hint, so it must not hold up a build that was started from a huge directory.
constexpr i64 kSearchNanoseconds = 100'000'000;

// One that reweld made, and that the build only copied, says so in its .comment.
bool is_other_linkers_output(const std::string& path) {
  try {
    if (!is_regular_file(path)) return false;
    const MappedFile mapping(path);
    const FileFormat format = format_of(mapping.bytes());
    if (format != FileFormat::shared_library && format != FileFormat::other_elf) return false;
    const ElfFile file(path, mapping.bytes());
    for (u32 index = 0; index < file.sections().size(); index++) {
      if (file.section_name(index) == ".comment")
        return as_text(file.stored_bytes(index)).find("reweld") == std::string_view::npos;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Linkers replace their output, which shows in the time of its directory.
std::optional<std::string> find_output_made_since(i64 start) {
  const i64 deadline = now_in_nanoseconds() + kSearchNanoseconds;
  const auto is_new = [&](const std::string& path) { return stamp_of(path).modified >= start; };
  std::optional<std::string> found;
  walk_directories(".", [&](const std::string& directory) {
    if (found || now_in_nanoseconds() > deadline || file_name_of(directory) == ".git") return false;
    if (!is_new(directory)) return true;
    for (const DirectoryEntry& entry : list_directory(directory)) {
      const std::string path = join_path(directory, entry.name);
      if (!entry.directory && is_new(path) && is_other_linkers_output(path)) found = path;
    }
    return true;
  });
  return found;
}

// A build with nothing to link is no news, but one that got past reweld is.
void mention_other_linker(const BuildRecord& build) {
  if (!build.linked.empty() || !build.foreign_linkers.empty()) return;
  if (const std::optional<std::string> output = find_output_made_since(build.started)) {
    print_note(concat("nothing was linked by reweld: ", escape_field(*output), " came from another linker or a cache\n",
                      ">>> the build may clear the environment, or use a linker that is a static program"));
  }
}

// A shell that someone types into is no build. It would keep every watcher waiting until it ends.
bool is_interactive_shell(const std::vector<std::string>& command) {
  return preload::is_named(command[0].c_str(), "@(sh|ash|bash|csh|dash|elvish|fish|ksh|mksh|nu|tcsh|xonsh|zsh)") &&
         std::all_of(command.begin() + 1, command.end(), [](const std::string& word) { return word.starts_with('-'); });
}

// The current directory, and those that the arguments name: `make -C ../app`, or `sh -c 'cd /src/app && make'`.
std::vector<std::string> directories_of(const std::vector<std::string>& command) {
  std::vector<std::string> directories{current_directory()};
  const auto consider = [&](const std::string& word) {
    const std::string path = word.starts_with("-C") ? word.substr(2) : word;
    if (path != "/" && is_directory(path)) directories.push_back(resolved_path(path));
    if (is_regular_file(path) && preload::is_named(path.c_str(), "@(*[Mm]akefile|*.mk|*.ninja|*.toml|*.sh)"))
      directories.push_back(directory_of(resolved_path(path)));
  };
  for (const std::string& argument : command) {
    consider(argument);
    std::ranges::for_each(words_of(argument), consider);
  }
  return directories;
}

int wait_for(pid_t child, const Signals& signals) {
  while (true) {
    const std::optional<Signals::Received> signal = signals.wait();
    if (signal && signal->number != SIGCHLD && signal->number != SIGCONT && !signal->from_terminal)
      kill(child, signal->number);
    while (const std::optional<Exit> exit = reap_child()) {
      if (exit->process == child && exit->suspended_by == 0) return exit->status;
    }
  }
}

}  // namespace

int run_command(const Arguments& arguments) {
  const std::vector<std::string>& command = arguments.command();

  const Signals signals;
  const BuildLedger ledger;
  std::vector<std::string> settings = build_environment(ledger);
  const bool is_build = !is_interactive_shell(command);
  RunningBuild build(ledger, boost::join(command, " "),
                     is_build ? directories_of(command) : std::vector<std::string>{});
  settings.push_back(build.setting());
  const int status = wait_for(start_child(ProcessGroup::shared, [&] { return become(command, settings); }), signals);

  const BuildRecord record = build.end(status == 0 ? Outcome::succeeded : Outcome::failed);
  summarise_build(record);
  if (is_build && status == 0) mention_other_linker(record);
  return status;
}

}  // namespace reweld
