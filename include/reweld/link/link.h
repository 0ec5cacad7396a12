#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/options/options.h"
#include "reweld/report/report.h"

namespace reweld {

struct LinkRequest {
  std::vector<std::string> arguments;  // Expanded; recorded beside the state.
  Options options;
  // The watcher's links replay a recorded command. Once such a link holds the lock it checks that `arguments` is still
  // what is recorded, leaves an up-to-date output alone, and dates a new one so that make still links it.
  bool for_watcher = false;
  // Frees nothing, because the process is about to end.
  bool skip_teardown = false;
  std::vector<std::shared_ptr<void>> leftovers;  // What was not freed.
};

// Thrown at the watcher alone, when another link came between its reading the command and getting the lock.
struct CommandOutdated {};

// Links in the current directory, in whichever mode fits. Throws if it fails.
LinkReport link(LinkRequest& request, Diagnostics& diagnostics);

}  // namespace reweld
