#include "reweld/cli/arguments.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/watch/processes.h"

namespace reweld {

int live_command(std::span<char*> words) {
  const Arguments arguments(words, {.flags = {"restart"}, .operands_are_a_command = true});
  if (arguments.operands().empty()) throw UsageError("missing COMMAND");
  return become(
      live_words({.restarts = arguments.has("restart"), .stop_grace = kStopGrace, .command = arguments.operands()}),
      {});
}

}  // namespace reweld
