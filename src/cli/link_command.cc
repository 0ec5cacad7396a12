#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/crash_retry.h"
#include "reweld/cli/heap.h"
#include "reweld/layout/default_script.h"
#include "reweld/link/invocation.h"
#include "reweld/options/command_line.h"
#include "reweld/watch/build_journal.h"
#include "reweld/watch/output_names.h"

namespace reweld {
namespace {

// gcc tells the linker its own options, each in quotes.
bool driver_optimises() {
  const std::string_view options = environment_variable("COLLECT_GCC_OPTIONS");
  const size_t last = options.rfind("'-O");
  return last != std::string_view::npos && !options.substr(last).starts_with("'-O0") &&
         !options.substr(last).starts_with("'-Og");
}

// Only the directories next to the output count. A project may well lie in one that is called "release".
bool is_in_release_directory(const std::string& output) {
  const std::string directory = directory_of(resolved_path(output));
  return std::ranges::any_of(std::array{directory, directory_of(directory)}, [](const std::string& place) {
    return fnmatch("?(*[-_.])@(release|minsizerel|relwithdebinfo)", std::string(file_name_of(place)).c_str(),
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
  });
}

// Whether this process's link is optimised or stripped, or writes into a directory for releases.
bool looks_like_release(const Options& options, std::span<const std::string> arguments) {
  // cargo strips whatever has no debug information of its own, such as the macros of a debug build.
  const bool is_stripped =
      options.strip == Strip::all || (options.strip == Strip::debug && environment_variable("CARGO").empty());
  const auto optimises = [](const std::string& word) { return word == "-O1" || word == "-O2" || word == "-O3"; };
  return is_stripped || std::ranges::any_of(arguments, optimises) || driver_optimises() ||
         is_in_release_directory(options.output);
}

// The link is noted beforehand, so that a watcher which sees the output change can tell whose doing that is.
bool link_and_tell_build(Invocation& invocation) {
  if (enclosing_journals().empty()) return invocation.link().has_value();
  const std::string output = real_name_of(invocation.options.output);
  note_in_journals(JournalKey::link, output);
  const std::optional<LinkReport> report = invocation.link();
  if (report && report->mode != LinkMode::one_shot) {
    note_in_journals(JournalKey::padded, output);
    if (looks_like_release(invocation.options, invocation.arguments)) note_in_journals(JournalKey::release, output);
  }
  return report.has_value();
}

bool perform(Invocation& invocation) {
  const Options& options = invocation.options;
  if (options.print_help) {
    Terminal(stdout).print(concat(help_text(), '\n', subcommand_summary()));
    return true;
  }
  if (options.print_version || options.only_version) {
    Terminal(stdout).print(version_text());
    if (options.print_script && !options.has_own_layout()) {
      const std::string rule = std::string(50, '=') + '\n';
      Terminal(stdout).print(concat("using internal linker script:\n", rule, default_script(options), rule));
    }
    if (options.only_version || options.inputs.empty()) return true;
  }
  const Explanations& asked = options.explanations;
  if (asked.sysroot && !options.sysroot.empty()) Terminal(stdout).print(options.sysroot + '\n');
  if (asked.output_format)
    Terminal(stdout).print(concat(options.flat_binary ? "binary" : options.arch_or_default().format, '\n'));
  expect_inputs(options.inputs.size());
  return asked.sysroot || (asked.output_format && options.inputs.empty()) || link_and_tell_build(invocation);
}

}  // namespace

int link_command(std::span<char*> words) {
  if (words.size() <= 1) {
    print_error("no input files");
    Terminal(stderr).print("Usage: reweld [OPTION]... FILE...   (as ld; see --help)\n" + subcommand_summary());
    return EXIT_FAILURE;
  }
  start_link_heap();
  retry_after_crashes(words.data());
  Invocation invocation;
  const bool succeeded = invocation.parse({words.begin() + 1, words.end()}) && perform(invocation);

  const Terminal errors(stderr);
  errors.print(invocation.messages(errors.has_colour()));
  std::fflush(stdout);
  _exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);  // The kernel frees memory faster than destructors do.
}

}  // namespace reweld
