#pragma once

#include <string>
#include <vector>

#include "reweld/handover/live_settings.h"
#include "reweld/watch/build_ledger.h"

namespace reweld {

// Whether a build also tells which files it writes.
enum class Tracing : bool { none, writes };

// Whether libexec/reweld, which the functions below need, lies where it should.
bool has_helpers();

// NAME=VALUE pairs under which every linker that a build starts becomes reweld.
std::vector<std::string> build_environment(const BuildLedger& ledger, Tracing tracing = Tracing::none);

// libexec/reweld/run/ld, which makes the links of such a build.
std::string build_linker();

// The command that runs `settings.command` with live updates. It fills in the linker.
std::vector<std::string> live_words(LiveSettings settings);

}  // namespace reweld
