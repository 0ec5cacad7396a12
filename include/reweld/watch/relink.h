#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reweld/base/files.h"
#include "reweld/report/report.h"
#include "reweld/state/recorded_command.h"
#include "reweld/watch/processes.h"

namespace reweld {

struct RelinkResult {
  std::optional<LinkReport> report;  // Empty if the link failed.
  std::string messages;
  std::vector<std::string> files;  // What a failed link read, if it found all its inputs.
  bool outdated = false;           // Nothing was done, because the command or an input changed first.
};

// A recorded link, replayed in a child. Whatever it allocates goes with it, and an input that is truncated under its
// mapping kills only the child.
class Relink {
 public:
  // The watcher gives `inputs_are_as_judged`, which runs in the child.
  Relink(std::string output, const RecordedCommand& command, bool colour,
         const std::function<bool()>& inputs_are_as_judged = {});
  // Gives a link in progress time to finish, since a killed one may leave no output.
  ~Relink();

  [[nodiscard]] const std::string& output() const { return output_; }
  // Empty if it was another child that ended.
  std::optional<RelinkResult> notice(const Exit& exit);
  RelinkResult wait() { return *notice(await_child(process_)); }

 private:
  std::string output_;
  File result_;
  pid_t process_;
};

}  // namespace reweld
