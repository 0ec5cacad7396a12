#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reweld/base/files.h"
#include "reweld/watch/file_events.h"
#include "reweld/watch/source_filter.h"

namespace reweld {

// Tells the events that concern sources from all else that happens in their directories, where builds, editors and
// the program itself may also write. It follows symbolic links, and speaks of files by their real paths.
class SourceTree {
 public:
  // `build_directory` is resolved.
  SourceTree(FileEvents& events, const SourceSettings& settings, std::string build_directory);

  // The sources that the event wrote, made or removed.
  std::set<std::string> notice(const FileEvent& event);

 private:
  // How a filter sees a real directory.
  struct View {
    size_t filter = 0;
    std::string path;
  };

  void scan_all();
  void scan(const View& view);
  void take_in(const View& entry, const std::string& real_path, bool is_real_directory);
  void follow(const std::string& path);
  void add_source(const std::string& real_path);
  void forget_below(const std::string& directory);
  [[nodiscard]] bool changes_the_shape(const FileEvent& event) const;

  FileEvents& events_;
  const SourceSettings& settings_;
  std::string build_directory_;
  std::vector<SourceFilter> filters_;
  std::multimap<std::string, View> directories_;
  std::map<std::string, FileStamp> sources_;  // With a zero stamp if it is named but absent.
  // Roots, symbolic links and files of patterns: where a change can alter what is a source.
  std::set<std::string> signposts_;
  std::set<std::string> followed_;  // The files that are named on the command line, or that symbolic links lead to.
};

}  // namespace reweld
