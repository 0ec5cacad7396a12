#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/link/report.h"
#include "reweld/options/options.h"

namespace reweld {

struct LinkRequest {
  std::vector<std::string> arguments;  // Expanded; recorded beside the state.
  Options options;
  // The watcher's links replay a recorded command. Once such a link holds the lock it checks that `arguments` is still
  // what is recorded, leaves an up-to-date output alone, and dates a new one just before the newest changed input.
  bool for_watcher = false;
  // Frees nothing, because the process is about to end.
  bool skip_teardown = false;
  std::vector<std::shared_ptr<void>> leftovers;  // What was not freed.
};

// Links in the current directory, in whichever mode fits. Empty if it failed; the diagnostics say why.
std::optional<LinkReport> link(LinkRequest& request, Diagnostics& diagnostics);

}  // namespace reweld
