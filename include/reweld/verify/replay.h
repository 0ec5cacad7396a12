#pragma once

#include "reweld/base/time_trace.h"
#include "reweld/state/database.h"
#include "reweld/state/records.h"
#include "reweld/state/state_directory.h"
#include "reweld/steps/steps.h"

namespace reweld {

// The last link of an output, done again with every input open. A patch knows only what it changes; this is for
// whatever needs the whole program. The caller holds the lock and is in the link's directory.
class Replay {
 public:
  // Finds the inputs. Throws InputChanged if they are not those of the link.
  Replay(const StateDirectory& directory, std::span<const std::string> arguments, Diagnostics& diagnostics);

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Store& store() const { return database_; }
  [[nodiscard]] const ProgramRecord& record() const { return record_; }
  // Throws Mismatch if the stored placement does not suit the program.
  void run(Bytes image, const std::function<void(const Placement&, const Render&)>& write);

 private:
  Inputs same_inputs_afresh();

  Diagnostics& diagnostics_;
  Database database_;
  ProgramRecord record_;
  Options options_;
  Workers workers_;
  Program program_;
};

// Notes the sections and writes the map for a link that was patched or unchanged, by reading all its inputs.
void describe_patched_output(const StateDirectory& directory, std::span<const std::string> arguments,
                             const Options& options, Diagnostics& diagnostics);

}  // namespace reweld
