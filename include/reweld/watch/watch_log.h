#pragma once

#include <optional>
#include <string>

#include "reweld/base/terminal.h"
#include "reweld/report/report.h"

namespace reweld {

// What the watcher says about each link, on standard output. Paths given to it are absolute.
class WatchLog {
 public:
  WatchLog(bool json, bool has_build, std::string directory)
      : json_(json), mentions_unwatchable_(!has_build), directory_(std::move(directory)) {}

  [[nodiscard]] bool has_colour() const { return !json_ && terminal_.has_colour(); }
  [[nodiscard]] std::string name_for(const std::string& path) const;

  void linked(const std::string& output, LinkReport report, const std::string& messages);
  void failed(const std::string& output, const std::string& messages);
  // A person is told of the first only, and not at all if the watcher has a build to make such links.
  void unwatchable(const std::string& output, const std::string& reason);
  void clear_screen() const;

  // A build tool that draws a line of progress would have these lines printed into it.
  void hold_lines() { held_.emplace(); }
  void release_lines();

 private:
  void print(Colour colour, const std::string& output, const std::string& text);

  Terminal terminal_{stdout};
  bool json_;
  bool mentions_unwatchable_;
  std::string directory_;
  std::optional<std::string> held_;
};

}  // namespace reweld
