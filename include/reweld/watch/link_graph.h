#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reweld/base/hash.h"
#include "reweld/state/recorded_command.h"
#include "reweld/watch/file_events.h"

namespace reweld {

using WatchClock = std::chrono::steady_clock;

struct WatchedLink {
  std::string output;  // Absolute.
  RecordedCommand command;
  bool unwatchable = false;
  std::string last_seen_in_history;
  // When the watcher's own last link of it ended, and the newest change to an input that this link saw.
  i64 own_link_ended = 0;
  i64 own_link_saw = 0;

  // Absolute. Those of the command, and behind them any others that a failed link has read since.
  std::vector<std::string> inputs;
  // Positions in `inputs` of those that may have changed since the last link.
  std::set<size_t> changed;
  // One of them was seen to change, and nobody has linked since. Otherwise the link is only a precaution.
  bool awaited = false;
  WatchClock::time_point last_change;
  // When to look at the link next. Empty if there is nothing to do until the next event.
  std::optional<WatchClock::time_point> due;
  bool said_waiting = false;
  bool is_held = false;    // Until a build that has failed succeeds.
  bool is_behind = false;  // Its link, or a build of its inputs, has failed, so the output is from before that.
  Hash last_failure;       // Of the inputs' stamps and the messages, so that nothing is shown twice.
};

// The recorded links, which files each reads, and so which must go before which.
class LinkGraph {
 public:
  explicit LinkGraph(FileEvents& events) : events_(events) {}

  // By output.
  std::map<std::string, WatchedLink>& links() { return links_; }
  WatchedLink* find(const std::string& output);
  // Finds the link if it is there already.
  WatchedLink& add(const std::string& output);
  void remove(const std::string& output);

  // Starts watching the command's inputs, unless the link is unwatchable.
  void set_command(WatchedLink& link, RecordedCommand command);
  // Watches what a failed link has read, since the mend may come through a file that the last good link did not know.
  void add_inputs(WatchedLink& link, const std::vector<std::string>& names);
  // Watches the way to an input as it is now: directories and symbolic links come and go.
  void follow_input(WatchedLink& link, size_t position);

  // Marks the inputs that the event concerns as changed.
  void notice(const FileEvent& event);
  // Makes the link due once its inputs have been left alone for a moment.
  static void mark_changed(WatchedLink& link, size_t position);

  // The outputs that are behind, and those that use them, directly or not.
  [[nodiscard]] std::set<std::string> outputs_behind();

  // The link that is due first among those that wait for no library. It may be due in the future.
  WatchedLink* next();

 private:
  struct Use {
    std::string path;
    WatchedLink* link = nullptr;
    size_t position = 0;
    auto operator<=>(const Use&) const = default;
  };

  void forget_inputs(WatchedLink& link);
  [[nodiscard]] std::vector<WatchedLink*> users_of(const WatchedLink& library) const;
  void order_users_first(WatchedLink& link, std::set<WatchedLink*>& seen, std::vector<WatchedLink*>& order) const;

  FileEvents& events_;
  std::map<std::string, WatchedLink> links_;
  std::set<Use> uses_;
  std::map<WatchedLink*, std::vector<std::set<Use>::iterator>> uses_by_link_;
};

}  // namespace reweld
