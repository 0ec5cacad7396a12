#pragma once

#include <string>

#include "reweld/base/terminal.h"
#include "reweld/link/report.h"

namespace reweld {

// What the watcher says about each link, on standard output. Paths given to it are absolute.
class WatchLog {
 public:
  WatchLog(bool json, std::string directory) : json_(json), directory_(std::move(directory)) {}

  [[nodiscard]] bool has_colour() const { return !json_ && terminal_.has_colour(); }
  [[nodiscard]] std::string name_for(const std::string& path) const;

  void linked(const std::string& output, LinkReport report, const std::string& messages) const;
  void failed(const std::string& output, const std::string& messages) const;
  void unwatchable(const std::string& output, const std::string& reason) const;

 private:
  void print(Colour colour, const std::string& output, const std::string& text) const;

  Terminal terminal_{stdout};
  bool json_;
  std::string directory_;
};

}  // namespace reweld
