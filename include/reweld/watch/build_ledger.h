#pragma once

#include "reweld/base/files.h"
#include "reweld/watch/build_journal.h"

namespace reweld {

// The directory that holds the journals of one user's builds: those under way, and the last of each command. It is how
// a watcher learns of a build in another terminal, which may have started or failed before the watcher did.
class BuildLedger {
 public:
  BuildLedger();
  BuildLedger(const BuildLedger&) = delete;
  BuildLedger& operator=(const BuildLedger&) = delete;
  ~BuildLedger();

  [[nodiscard]] const std::string& directory() const { return directory_; }
  // Without the builds that this process is part of.
  [[nodiscard]] std::vector<BuildRecord> read() const;

 private:
  std::string directory_;
  bool is_private_ = false;  // The usual place could not be used, so nobody else finds this one.
};

// One build, for the process that starts it.
class RunningBuild {
 public:
  // With no directories it concerns no watcher, and leaves nothing in the ledger.
  RunningBuild(const BuildLedger& ledger, const std::string& command, const std::vector<std::string>& directories);
  // Unless it has ended, it has failed.
  ~RunningBuild();

  // The NAME=VALUE pair that leads the build's processes to its journal.
  [[nodiscard]] std::string setting() const;
  [[nodiscard]] BuildRecord record() const;
  [[nodiscard]] bool encloses(const BuildRecord& other) const {
    return other.enclosing.find(journal_.path()) != std::string::npos;
  }
  BuildRecord end(Outcome outcome);

 private:
  void take_over_from_earlier_runs(const std::string& ledger, const std::string& name);
  void note(JournalKey key, std::string_view value) const { note_in_journal(journal_.path(), key, value); }

  File journal_;
  bool is_kept_;
  bool has_ended_ = false;
  std::vector<std::string> superseded_;
};

}  // namespace reweld
