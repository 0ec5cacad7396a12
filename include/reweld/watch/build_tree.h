#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "reweld/report/report.h"
#include "reweld/watch/link_graph.h"
#include "reweld/watch/watch_log.h"

namespace reweld {

// Keeps the graph in step with the links that are recorded under the build directory.
class BuildTree {
 public:
  BuildTree(std::string root, FileEvents& events, LinkGraph& graph, WatchLog& log);

  void notice(const FileEvent& event);
  // Reads the output's command again, and makes its link due.
  void reload(const std::string& output);

  // The outputs that someone may have linked since the last call.
  std::set<std::string> take_linked_outputs() { return std::exchange(linked_outputs_, {}); }
  // What the output's history has gained since the last call, oldest first.
  static std::vector<LinkReport> take_reports(WatchedLink& link);

 private:
  void scan(const std::string& directory);
  void load(const std::string& output);
  void check_inputs(WatchedLink& link, bool is_new) const;

  std::string root_;
  FileEvents& events_;
  LinkGraph& graph_;
  WatchLog& log_;
  std::set<std::string> linked_outputs_;
};

}  // namespace reweld
