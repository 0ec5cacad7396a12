#pragma once

#include "patch.h"

namespace reweld {

// One module's update in one process, whose patch has been loaded.
struct Change {
  Process* process = nullptr;
  u64 detour = 0;
  Patch patch;
  std::vector<Expectation> expectations;
  std::vector<FrameHazard> hazards;
  Version next;
};

// Makes all of the changes, with every thread of their processes stopped, or refuses and makes none. It notes in each
// `next.old_code` what is running.
void commit(std::vector<Change>& changes);

// Refuses as `commit` would at this moment, but changes nothing.
void rehearse(Process& process, const Plan& plan);

// Whether a process that has loaded the patch with this journal also runs it.
bool is_committed(const Process& process, u64 journal);

}  // namespace reweld
