#include <unistd.h>

#include <cstdlib>

#include "reweld/base/terminal.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/crash_retry.h"
#include "reweld/cli/heap.h"
#include "reweld/link/invocation.h"
#include "reweld/options/command_line.h"

namespace reweld {
namespace {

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
  return invocation.link().has_value();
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
  const bool parsed = invocation.parse({words.begin() + 1, words.end()});
  if (!parsed || !invocation.options().inputs.empty()) LinkTally::count_this_link();
  const bool succeeded = parsed && perform(invocation);

  const Terminal errors(stderr);
  errors.print(invocation.messages(errors.has_colour()));
  std::fflush(stdout);
  _exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);  // The kernel frees memory faster than destructors do.
}

}  // namespace reweld
