#pragma once

#include <cstdlib>
#include <string>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {

// An empty directory that lasts as long as a test.
class ScratchDirectory {
 public:
  ScratchDirectory() {
    const std::string_view parent = environment_variable("TMPDIR");
    path_ = join_path(parent.empty() ? "/tmp" : parent, "reweld-test-XXXXXX");
    if (mkdtemp(path_.data()) == nullptr) fail_with_errno("create", path_);
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { remove_tree(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return join_path(path_, name); }

 private:
  std::string path_;
};

}  // namespace reweld
