#pragma once

#include "reweld/watch/build_journal.h"
#include "reweld/watch/link_graph.h"

namespace reweld {

// What the known builds mean for a link or a restart that the watcher is about to make.
struct BuildVerdict {
  // The most urgent is last.
  enum class Kind : u8 {
    free,
    settled,     // Something has altered or replaced the output. No input has changed since.
    left_alone,  // A build changed an input and made other links, but not this one.
    failed,      // A build changed an input, and failed.
    under_way,
  };
  Kind kind = Kind::free;
  std::string command;  // Of that build.
};

// Whether another linker, or a tool such as strip, has written the output since its inputs last changed.
bool is_superseded(const WatchedLink& link);

// The builds that a watcher knows of at one moment.
class KnownBuilds {
 public:
  KnownBuilds(std::vector<BuildRecord> builds, const std::string& root);

  [[nodiscard]] BuildVerdict on_link(const WatchedLink& link) const;
  // For running what was linked or built at `time`.
  [[nodiscard]] BuildVerdict on_running(i64 time) const;
  // For starting another build in the tree.
  [[nodiscard]] BuildVerdict on_building() const;
  // The last sign of life from those in the tree that have compiled or linked. Zero if there are none.
  [[nodiscard]] i64 last_activity() const;

 private:
  [[nodiscard]] BuildVerdict on_input(const WatchedLink& link, const std::string& input, i64 changed) const;

  std::vector<BuildRecord> near_;
  std::vector<BuildRecord> elsewhere_;  // They count only for the inputs that lie where they work.
};

}  // namespace reweld
