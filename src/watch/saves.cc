#include "reweld/watch/saves.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"
#include "reweld/state/seal.h"
#include "reweld/watch/input_files.h"

namespace reweld {
namespace {

// A file that is written during this many builds in a row, and never between them, is taken for the build's own.
// That catches the writers that cannot be traced, such as static programs.
constexpr u64 kMostBuildsInARow = 50;

// A release archive dates these so that its user needs no automake, and touching one would undo that.
bool is_autotools_input(const std::string& path) { return preload::is_named(path.c_str(), "*.@(ac|am|in)"); }

}  // namespace

std::string Saves::setting() const {
  return concat(preload::kWritesVariable, "=/proc/", getpid(), "/fd/", log_.descriptor());
}

void Saves::notice(const std::string& source, bool ends_write) {
  if (is_building_) {
    changed_in_build_[source] += ends_write ? 1 : 0;
    // An edit that is undone before the build ends may have been compiled all the same.
    if (const auto known = sources_.find(source); ends_write && known != sources_.end())
      known->second.has_differed |= hash_of_file(source) != known->second.content;
  } else {
    sources_.erase(source);
    if (ends_write && !is_autotools_input(source)) saved_.insert(source);
  }
}

void Saves::read_writes() {
  std::string text(log_.status().stamp.size - log_position_, '\0');
  if (pread(log_.descriptor(), text.data(), text.size(), static_cast<off_t>(log_position_)) <= 0) return;
  text.resize(text.rfind('\0') + 1);
  log_position_ += text.size();
  for (const std::string_view path : split(text, '\0')) writes_.emplace(file_name_of(path), path);
}

// The writes are counted, because someone may also save a file that the build formats.
bool Saves::is_written_by_build(const std::string& path) const {
  const auto [first, last] = writes_.equal_range(file_name_of(path));
  const size_t own = std::count_if(first, last, [&](const auto& write) { return resolved_path(write.second) == path; });
  return own > 0 && own >= changed_in_build_.at(path);
}

bool Saves::has_unbuilt_saves() {
  read_writes();
  return std::ranges::any_of(changed_in_build_, [&](const auto& change) {
    return !is_written_by_build(change.first) && sources_[change.first].builds_in_a_row < kMostBuildsInARow;
  });
}

void Saves::build_starts() {
  // A compiler that had read the old text may have written its object after the save. And a file that was moved into
  // place, such as a backup, brings its old time along.
  for (const std::string& path : std::exchange(saved_, {})) {
    if (stamp_of(path).modified <= objects_written_) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  }
  std::ignore = ftruncate(log_.descriptor(), 0);
  log_position_ = 0;
  writes_.clear();
  is_building_ = true;
}

bool Saves::calls_for_build(const std::string& path) {
  Source& source = sources_[path];
  const Hash content = hash_of_file(path);
  const bool is_same = source.content == content && !source.has_differed && source.builds_in_a_row > 0;
  source.content = content;
  source.has_differed = false;
  if (++source.builds_in_a_row == kMostBuildsInARow + 1 && !is_same) {
    print_note(concat(escape_field(path), " has changed during ", kMostBuildsInARow,
                      " builds in a row, so that starts no more\n>>> if the build makes it, add --ignore"));
  }
  return !is_same && source.builds_in_a_row <= kMostBuildsInARow;
}

bool Saves::build_ends() {
  is_building_ = false;
  objects_were_written(now_in_nanoseconds());
  read_writes();
  std::erase_if(sources_, [&](const auto& source) { return !changed_in_build_.contains(source.first); });
  std::vector<std::string> generated;
  for (const auto& [path, writes] : changed_in_build_) {
    if (!is_written_by_build(path)) {
      if (calls_for_build(path)) saved_.insert(path);
      continue;
    }
    sources_.erase(path);
    if (status_of(path) && mentioned_.insert(path).second) generated.push_back(escape_field(file_name_of(path)));
  }
  changed_in_build_.clear();
  if (!generated.empty())
    print_note(concat("the build writes ", first_few(generated), ", which starts no other build"));
  return !saved_.empty();
}

}  // namespace reweld
