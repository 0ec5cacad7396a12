#include "reweld/watch/relink.h"

#include <unistd.h>

#include <cstdlib>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/inputs/catalog.h"
#include "reweld/link/invocation.h"
#include "reweld/options/command_line.h"
#include "reweld/report/history.h"
#include "reweld/state/state_directory.h"

// The child leaves its result in a file in memory, which unlike a pipe is never full: the report on the first line,
// then the messages. If the link failed, the files that it read follow, each behind a zero byte.

namespace reweld {
namespace {

constexpr int kOutdatedStatus = 3;

// Empty if finding them is what fails.
std::string list_files(Invocation& invocation) try {
  Diagnostics repeated;
  Options options = parse_command_line(invocation.arguments, repeated);
  options.error_script.clear();
  const Catalog catalog = find_inputs(options, {}, *invocation.workers);
  std::string list;
  for (const std::string& path : files_of_link(options, catalog)) list += '\0' + path;
  return list;
} catch (...) {
  return "";
}

std::string replay(const std::string& output, const RecordedCommand& command, bool colour,
                   const std::function<bool()>& inputs_are_as_judged) {
  // A copy of a build directory holds commands that would link the original's outputs.
  auto moved = [&] {
    return '\n' + error_message(concat("this link was recorded in ", command.directory,
                                       ", and has been moved or copied since\n>>> link it once with the build tool"),
                                colour);
  };
  if (chdir(command.directory.c_str()) != 0) return moved();
  adopt_environment(command);
  // The recorded link was incremental, whatever this process's environment says.
  setenv("REWELD_INCREMENTAL", "1", 1);
  Invocation invocation{.inputs_are_as_judged = inputs_are_as_judged};
  if (!invocation.parse(command.arguments)) return '\n' + invocation.messages(colour);
  if (resolved_path(state_directory_of(invocation.options.output)) != state_directory_of(output)) return moved();
  const std::optional<LinkReport> report = invocation.link();
  std::string messages = invocation.messages(colour);
  std::erase(messages, '\0');
  return report ? concat(encode_link({.report = *report}), '\n', messages)
                : concat('\n', messages, list_files(invocation));
}

}  // namespace

Relink::Relink(std::string output, const RecordedCommand& command, bool colour,
               const std::function<bool()>& inputs_are_as_judged)
    : output_(std::move(output)),
      result_(File::in_memory("a link's result")),
      process_(start_child(ProcessGroup::own, [&] {
        dup2(STDERR_FILENO, STDOUT_FILENO);  // --trace and -M must not spoil the watcher's JSON.
        try {
          result_.write_at(0, as_bytes(replay(output_, command, colour, inputs_are_as_judged)));
        } catch (const CommandOutdated&) {
          return kOutdatedStatus;
        }
        std::fflush(stdout);
        return 0;
      })) {}

Relink::~Relink() {
  if (process_ != 0) await_group(process_);
}

std::optional<RelinkResult> Relink::notice(const Exit& exit) {
  if (exit.process != process_ || exit.suspended_by != 0) return std::nullopt;
  process_ = 0;
  if (exit.status == kOutdatedStatus) return RelinkResult{.outdated = true};
  if (exit.status != 0) {
    return RelinkResult{.messages = error_message(concat("the link died with status ", exit.status), false)};
  }
  const std::string text = result_.read_all();
  const size_t newline = text.find('\n');
  const std::optional<PastLink> link = decode_link(text.substr(0, newline));
  const std::vector<std::string_view> parts = split(std::string_view(text).substr(newline + 1), '\0');
  return RelinkResult{.report = link ? std::optional(link->report) : std::nullopt,
                      .messages = std::string(parts.front()),
                      .files = {parts.begin() + 1, parts.end()}};
}

}  // namespace reweld
