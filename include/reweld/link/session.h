#pragma once

#include <set>

#include "reweld/base/time_trace.h"
#include "reweld/handover/handover.h"
#include "reweld/link/invocation.h"
#include "reweld/resolve/program.h"
#include "reweld/state/database.h"
#include "reweld/state/records.h"
#include "reweld/state/seal.h"

namespace reweld {

// What the three ways of linking share.
struct Session {
  Invocation& invocation;
  Diagnostics& diagnostics;
  TimeTrace& trace;
  const Workers& workers;
  LinkReport report;
  std::vector<std::string> files;  // All that the link depends on, once they are known.
  std::set<Hash> loaded_before;    // The contents that the previous link had, if a patch gave up.
  std::optional<i64> output_time;  // If this is the watcher's link.
  bool state_is_saved = true;
  Handover handover{invocation.options};
  NearSymbols near_symbols = NearSymbols::all;  // For a link that starts from nothing.

  [[nodiscard]] const Options& options() const { return invocation.options; }

  // Gives what every mode owes a resolved program: traces, warnings, the dependency file and the report's counts.
  // Throws if warnings are fatal.
  void announce(const Program& program);
  // Likewise throws.
  void warn(const Program& program, std::span<const Warning> warnings);
  // Adds to the reason, unless `cause` is empty.
  void note_unsaved_state(const std::string& cause);

  // Keeps what is large from being freed piece by piece, since the process is about to end.
  void dispose(std::shared_ptr<void> object) { invocation.leftovers.push_back(std::move(object)); }
};

// Links in the current directory, in whichever mode fits.
LinkReport link_or_throw(Invocation& invocation);

void link_one_shot(Session& session, Inputs inputs);
void link_fully(Session& session, Catalog catalog, const StateDirectory& directory);
// If it gives up, it has written nothing and `catalog` is as it was. After UnusableState the link starts again.
void link_by_patching(Session& session, Catalog& catalog, const StateDirectory& directory, const Seal& seal,
                      Database& database, ProgramRecord record);

}  // namespace reweld
