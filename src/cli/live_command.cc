#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/watch/processes.h"

namespace reweld {

int live_command(const Arguments& arguments) {
  const LiveSettings settings{
      .restarts = arguments.has("restart"), .stop_grace = kStopGrace, .command = arguments.command()};
  return become(live_words(settings), {});
}

}  // namespace reweld
