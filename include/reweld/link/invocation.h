#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/base/parallel.h"
#include "reweld/options/options.h"
#include "reweld/report/report.h"

namespace reweld {

// Thrown at the watcher alone, when the command or an input has changed since it decided to link.
struct CommandOutdated {};

// One run of the linker, from its arguments to its messages, by a process that ends afterwards. Whatever goes wrong
// becomes a message.
struct Invocation {
  // The words exclude the program's name. False if they are refused.
  bool parse(std::vector<std::string> words);
  // Empty if it failed. CommandOutdated is no failure, and passes through.
  std::optional<LinkReport> link();
  // As the options say they should be printed; `colour` applies unless they choose.
  [[nodiscard]] std::string messages(bool colour) const;

  // The watcher's links replay a recorded command. Once such a link holds the lock it checks that `arguments` is still
  // what is recorded, leaves an up-to-date output alone, and dates a new one so that make still links it.
  [[nodiscard]] bool is_for_watcher() const { return inputs_are_as_judged != nullptr; }

  // The watcher gives this, and it is asked once the inputs are found. One that is newer than the watcher's decision
  // may be from an unfinished build.
  std::function<bool()> inputs_are_as_judged;
  std::vector<std::string> arguments;  // Expanded; recorded beside the state.
  Options options;
  Diagnostics diagnostics;
  std::optional<Workers> workers;                // Their threads end with the process.
  std::vector<std::shared_ptr<void>> leftovers;  // What is not worth freeing.
};

}  // namespace reweld
