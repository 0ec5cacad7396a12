#pragma once

#include <string>
#include <vector>

#include "reweld/base/files.h"

namespace reweld {

// NAME=VALUE pairs under which gcc and clang, and so every tool that links through them, use reweld.
std::vector<std::string> build_environment();

// Tells `reweld run` whether its build ever called this linker: each link adds a byte to a temporary file.
class LinkTally {
 public:
  LinkTally();
  LinkTally(const LinkTally&) = delete;
  LinkTally& operator=(const LinkTally&) = delete;
  ~LinkTally();

  // The NAME=VALUE pair that leads links to this tally.
  [[nodiscard]] std::string setting() const;
  [[nodiscard]] bool is_empty() const { return file_.status().stamp.size == 0; }
  // While it is empty. By the clock that dates files, which lags behind the real one.
  [[nodiscard]] i64 creation_time() const { return file_.status().stamp.modified; }

  // Does nothing outside `reweld run`.
  static void count_this_link();

 private:
  File file_;
};

}  // namespace reweld
