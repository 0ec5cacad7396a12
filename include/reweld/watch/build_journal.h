#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/types.h"

// A build under `reweld run` or the watcher has a journal, to which its compilers and links append lines: a key, a
// space and an escaped value. The process that started the build holds a lock on it (flock), and each running compiler
// holds one of another kind (fcntl).
namespace reweld {

enum class Outcome : u8 { under_way, failed, succeeded };

// What a journal says. Times are nanoseconds since the epoch, and paths are resolved.
struct BuildRecord {
  std::string enclosing;  // The journals of the builds that it is part of.
  std::string command;
  std::vector<std::string> directories;  // Where it works, as far as its command line tells.
  i64 started = 0;
  i64 since = 0;        // The start of the first of the failed attempts that led up to this one.
  i64 last_active = 0;  // When the journal was last written.
  std::optional<i64> ended;
  Outcome outcome = Outcome::under_way;
  bool was_killed = false;  // With nobody left to wait for its commands.

  bool makes_links = false;   // This time or an earlier one. Some builds only compile, and leave links to the watcher.
  bool is_compiling = false;  // It has compiled something since its last link, or a compiler is running.
  bool optimises = false;
  std::vector<std::string> linked;           // The outputs of the links that it began.
  std::vector<std::string> padded;           // Those that were linked incrementally.
  std::vector<std::string> releases;         // Those of them whose own link looked like a release's.
  std::vector<std::string> foreign_linkers;  // One for each link that reweld left to another linker.
};

enum class JournalKey : u8 {
  command,
  enclosing,
  directory,
  started,
  since,
  makes_links,
  compile,  // The preloaded library writes this one.
  link,
  padded,
  release,
  foreign,
  killed,
  failed,
  succeeded
};

void note_in_journal(const std::string& path, JournalKey key, std::string_view value);
// Empty if it has gone. A build whose starter was killed counts as failed.
std::optional<BuildRecord> read_journal(const std::string& path);

// The journals of the builds that this process is part of, the innermost first.
std::vector<std::string> enclosing_journals();
// Adds a line to all of those; a `foreign` one only to the innermost, whose summary counts it.
void note_in_journals(JournalKey key, std::string_view value);

// Says how many links went to other linkers, and once for each output that a release was linked with padding.
void summarise_build(const BuildRecord& build);

}  // namespace reweld
