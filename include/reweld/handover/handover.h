#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/handover/channel.h"
#include "reweld/resolve/program.h"
#include "reweld/state/seal.h"

namespace reweld {

// Tells each `reweld live` whose processes have loaded the output what the link made of it. The link has to, because
// a build may delete its objects as soon as the link ends. The state is locked during all calls, and none fails the
// link.
class Handover {
 public:
  explicit Handover(const Options& options);

  // While the state still describes the previous link.
  void note_previous_link(const StateDirectory& directory, const Seal& seal, const Store& store);
  void note_open_inputs(const Program& program);
  // `directory` is null if the link left no state, for the `reason` given.
  void finish(const StateDirectory* directory, const std::string& reason);

 private:
  struct Listener {
    SessionAddress session;
    bool runs_previous_link = false;
  };

  void tell(const Listener& listener, const StateDirectory* directory, const std::string& reason);

  const Options& options_;
  std::string output_;
  std::vector<Listener> listeners_;
  std::vector<File> old_files_;
  Hash previous_digest_;
  std::optional<Baseline> baseline_;

  std::optional<File> old_image_;
  std::vector<bool> was_open_;  // By input.
};

}  // namespace reweld
