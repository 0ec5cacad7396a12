#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/link/link.h"

namespace reweld {

// One run of the linker, from its arguments to its messages, by a process that ends afterwards. Whatever goes wrong
// becomes a message.
class Invocation {
 public:
  explicit Invocation(bool for_watcher) : request_{.for_watcher = for_watcher, .skip_teardown = true} {}

  // The arguments exclude the program's name. False if they are refused.
  bool parse(std::vector<std::string> arguments);
  // Empty if it failed. CommandOutdated is no failure, and passes through.
  std::optional<LinkReport> link();

  [[nodiscard]] const Options& options() const { return request_.options; }
  [[nodiscard]] const std::vector<std::string>& arguments() const { return request_.arguments; }
  // As the options say they should be printed; `colour` applies unless they choose.
  [[nodiscard]] std::string messages(bool colour) const;

 private:
  LinkRequest request_;
  Diagnostics diagnostics_;
};

}  // namespace reweld
