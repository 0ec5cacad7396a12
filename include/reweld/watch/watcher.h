#pragma once

#include <string>
#include <vector>

#include "reweld/watch/build_ledger.h"
#include "reweld/watch/shell_job.h"
#include "reweld/watch/source_filter.h"

namespace reweld {

struct WatchSettings {
  std::string build_directory;
  SourceSettings sources;
  std::string build;  // A shell line, or empty.
  std::string exec;   // Likewise.
  // NAME=VALUE pairs that make each of them link with reweld.
  std::vector<std::string> build_environment;
  std::vector<std::string> exec_environment;
  std::vector<std::string> live_launcher;  // Under --live, what runs `exec`, updates it and restarts it.
  StopRule stop;                           // For `exec`.
  bool start_now = false;                  // Build and run once without waiting for a change.
  bool cancels_builds = false;
  bool restarts_only_if_changed = false;
  bool clears_screen = false;
  bool json = false;
};

// Keeps the outputs under the build directory current. Returns when a signal asks it to, after its children have ended.
void watch(const WatchSettings& settings, const BuildLedger& ledger);

}  // namespace reweld
