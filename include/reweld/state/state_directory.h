#pragma once

#include <optional>
#include <string>

#include "reweld/base/files.h"

namespace reweld {

inline constexpr std::string_view kStateRootName = ".reweld";
inline constexpr std::string_view kCacheTagName = "CACHEDIR.TAG";

// `.reweld/<name>` beside the output.
std::string state_directory_of(std::string_view output);
// The reverse. Empty if the path is not of that form.
std::optional<std::string> output_of_state_directory(std::string_view directory);
// Removes a `.reweld` that holds no output's state.
void remove_root_if_unused(const std::string& root);

// Holds the lock on one output's state for as long as it lives.
class StateDirectory {
 public:
  // Both wait for the lock. `create` is empty, with errno set, if the directory cannot hold state; `open` if there is
  // none.
  static std::optional<StateDirectory> create(const std::string& output);
  static std::optional<StateDirectory> open(const std::string& output);

  [[nodiscard]] const std::string& path() const { return lock_.path(); }
  [[nodiscard]] std::string path_of(std::string_view file) const;

  // Fails if someone has removed the directory, since the lock then keeps nobody out of its successor.
  void require_in_place() const;
  // Removes this output's state, and `.reweld` with the last of them.
  void remove() const;
  // Leaves nothing behind after a first link that failed.
  void remove_if_empty() const;
  // Removes the state of neighbouring outputs that are gone and were last linked over a week ago, and restores the
  // files that hide `.reweld` from git and backups. It visits every neighbour, so only full links call it.
  void prune_neighbours() const;

 private:
  explicit StateDirectory(File lock) : lock_(std::move(lock)) {}
  File lock_;
};

}  // namespace reweld
