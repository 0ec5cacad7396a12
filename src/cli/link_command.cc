#include <unistd.h>

#include <cstdlib>

#include "reweld/base/directories.h"
#include "reweld/base/terminal.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/crash_retry.h"
#include "reweld/cli/heap.h"
#include "reweld/cli/release_signs.h"
#include "reweld/link/invocation.h"
#include "reweld/options/command_line.h"
#include "reweld/watch/build_journal.h"

namespace reweld {
namespace {

// The link is noted beforehand, so that a watcher which sees the output change can tell whose doing that is.
bool link_and_tell_build(Invocation& invocation) {
  if (enclosing_journals().empty()) return invocation.link().has_value();
  const std::string& name = invocation.options().output;
  const std::string output = join_path(resolved_path(directory_of(name)), file_name_of(name));
  note_in_journals(JournalKey::link, output);
  const std::optional<LinkReport> report = invocation.link();
  if (report && report->mode != LinkMode::one_shot) {
    note_in_journals(JournalKey::padded, output);
    if (looks_like_release(invocation.options(), invocation.arguments())) note_in_journals(JournalKey::release, output);
  }
  return report.has_value();
}

bool perform(Invocation& invocation) {
  const Options& options = invocation.options();
  if (options.print_help) {
    Terminal(stdout).print(concat(help_text(), '\n', subcommand_summary()));
    return true;
  }
  if (options.print_version || options.only_version) {
    Terminal(stdout).print(version_text());
    if (options.only_version || options.inputs.empty()) return true;
  }
  return link_and_tell_build(invocation);
}

}  // namespace

int link_command(std::span<char*> words) {
  if (words.size() <= 1) {
    print_error("no input files");
    Terminal(stderr).print("Usage: reweld [OPTION]... FILE...   (as ld; see --help)\n" + subcommand_summary());
    return EXIT_FAILURE;
  }
  start_with_huge_pages();
  retry_after_crashes(words.data());
  Invocation invocation(/*for_watcher=*/false);
  const bool succeeded = invocation.parse({words.begin() + 1, words.end()}) && perform(invocation);

  const Terminal errors(stderr);
  errors.print(invocation.messages(errors.has_colour()));
  std::fflush(stdout);
  _exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);  // The kernel frees memory faster than destructors do.
}

}  // namespace reweld
