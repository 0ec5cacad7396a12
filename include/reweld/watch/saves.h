#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "reweld/base/files.h"
#include "reweld/base/hash.h"

namespace reweld {

// Tells someone's saving of a source, which calls for a build, from the build's own writing of one, which would keep
// builds going for ever.
class Saves {
 public:
  // The NAME=VALUE pair that makes a build tell which files it writes.
  [[nodiscard]] std::string setting() const;

  void notice(const std::string& source, bool ends_write);
  // Whether anything but the build itself has changed a source since the build began.
  [[nodiscard]] bool has_unbuilt_saves();

  // Objects may be as new as `time`, whatever text they were compiled from.
  void objects_were_written(i64 time) { objects_written_ = std::max(objects_written_, time); }
  // Touches each saved file that is no newer than that, since the build tool would take it for built.
  void build_starts();
  // Returns whether it must be followed by another.
  bool build_ends();

 private:
  struct Source {
    u64 builds_in_a_row = 0;    // During which it was saved.
    Hash content;               // After the last of those.
    bool has_differed = false;  // From that, at some time in this build.
  };

  void read_writes();
  [[nodiscard]] bool is_written_by_build(const std::string& path) const;
  bool calls_for_build(const std::string& path);

  File log_ = File::in_memory("a build's writes");
  u64 log_position_ = 0;
  std::multimap<std::string, std::string, std::less<>> writes_;  // By file name.
  std::map<std::string, Source> sources_;
  std::map<std::string, size_t> changed_in_build_;  // With the number of writes that were seen to end.
  std::set<std::string> saved_;                     // For the next build.
  i64 objects_written_ = 0;
  std::set<std::string> mentioned_;
  bool is_building_ = false;
};

}  // namespace reweld
