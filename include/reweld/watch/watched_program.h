#pragma once

#include <map>
#include <set>

#include "reweld/watch/build_verdict.h"
#include "reweld/watch/watcher.h"

namespace reweld {

// The --exec command, and the reasons to start it again.
class WatchedProgram {
 public:
  WatchedProgram(const WatchSettings& settings, const BuildLedger& ledger, std::string root);

  // False if the user has stopped it with Ctrl-C, which is meant for the watcher too.
  bool notice(const Exit& exit);
  void resume() { job_.resume(); }

  // The watcher's own link has changed an output.
  void relinked(const std::string& output);
  // Another link has. If the command made it itself, that is no reason to restart.
  void output_changed(const std::string& output, i64 time);
  void build_succeeded(const BuildRecord& build);
  // A build or a link has failed, so what is on disk now is not worth running.
  void cancel_restart() { cause_.reset(); }
  // What had failed was linked at `time`. Even if that changed nothing, other outputs may have changed meanwhile.
  void failure_is_mended(i64 time);
  [[nodiscard]] bool names_any_of(const std::set<std::string>& outputs) const;
  [[nodiscard]] bool wants_restart() const { return cause_.has_value(); }
  // What speaks against restarting now.
  [[nodiscard]] BuildVerdict hindrance(const KnownBuilds& builds) const;
  // Drops the wish to restart, whatever the answer.
  bool needs_starting();
  void restart();

  // The command may be a build itself, as `make check` is. It counts as one from a compile up to the next link.
  [[nodiscard]] std::optional<BuildRecord> as_build() const;
  [[nodiscard]] bool has_started(const BuildRecord& build) const { return journal_ && journal_->encloses(build); }
  // Stops the command if it is building, since two builds of one tree spoil each other's files.
  void make_way_for_build();

 private:
  bool is_own_link(const std::string& output);
  [[nodiscard]] std::set<std::string> named_outputs() const;
  [[nodiscard]] bool has_changed() const;
  void end_run(Outcome outcome);

  const WatchSettings& settings_;
  const BuildLedger& ledger_;
  std::string root_;
  ShellJob job_;
  std::optional<RunningBuild> journal_;
  std::optional<BuildRecord> last_run_;
  std::map<std::string, size_t> own_links_seen_;  // In this run, by output.
  std::optional<i64> cause_;                      // When the newest reason to restart arose.
  bool has_run_ = false;
  std::set<std::string> changed_outputs_;          // Since it was last started.
  std::map<std::string, Hash> unwatched_outputs_;  // Their contents.
};

}  // namespace reweld
