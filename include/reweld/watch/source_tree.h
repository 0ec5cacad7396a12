#pragma once

#include <map>
#include <string>
#include <vector>

#include "reweld/watch/file_events.h"

namespace reweld {

// Tells the saving of a source from everything else that happens in the source directories, where builds, editors and
// the program itself may also write.
class SourceTree {
 public:
  // All paths are resolved.
  SourceTree(FileEvents& events, std::vector<std::string> roots, std::string build_directory);

  // Whether the event calls for a build.
  bool notice(const FileEvent& event);

  void build_started();
  void build_ended() { building_ = false; }

 private:
  struct Source {
    bool edited = false;  // It was once written while no build ran.
    u64 last_build = 0;
    u64 builds_in_a_row = 0;
  };

  [[nodiscard]] bool is_skipped(const std::string& directory, const std::string& root) const;
  // Watches the directories, and returns whether it met a source that calls for a build.
  bool scan(const std::string& directory, const std::string& root);
  bool calls_for_build(const std::string& path);

  FileEvents& events_;
  std::vector<std::string> roots_;
  std::string build_directory_;
  std::map<std::string, Source> sources_;
  bool building_ = false;
  u64 builds_ = 0;
};

}  // namespace reweld
