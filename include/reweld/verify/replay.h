#pragma once

#include "reweld/state/state_directory.h"
#include "reweld/verify/recorded_mode.h"

namespace reweld {

// A patch knows only what it changes; this is for whatever needs the whole program. The caller holds the lock and is in
// the link's directory. Throws InputChanged if the inputs are not those of the link, and Mismatch if the stored
// placement does not suit the program.
void replay_link(const StateDirectory& directory, std::span<const std::string> arguments, const std::string& output,
                 Diagnostics& diagnostics, const UseReplay& use);

// Notes the sections and writes the map for a link that was patched or unchanged, by reading all its inputs.
void describe_patched_output(const StateDirectory& directory, std::span<const std::string> arguments,
                             const Options& options, Diagnostics& diagnostics);

}  // namespace reweld
