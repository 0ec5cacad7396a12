#include "reweld/watch/build_ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/filesystem/operations.hpp>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/hash.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"

// A journal is called build-IDENTITY-XXXXXX, where the identity stands for the command and its directory. When the
// build ends, the name gets a suffix, which wakes the watchers.

namespace reweld {
namespace {

constexpr std::string_view kJournalPrefix = "build-";
constexpr std::string_view kEndedSuffix = ".ended";
constexpr size_t kJournalsKept = 100;

bool make_own_directory(const std::string& path) {
  mkdir(path.c_str(), S_IRWXU);
  struct stat facts {};
  return lstat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && facts.st_uid == geteuid() &&
         (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0 && access(path.c_str(), W_OK) == 0;
}

// By the clock that dates files, which lags behind the real one by up to a tick.
i64 file_time_now() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return std::chrono::nanoseconds(std::chrono::seconds(time.tv_sec)).count() + time.tv_nsec;
}

std::vector<std::string> journals_in(const std::string& ledger) {
  std::vector<std::string> paths;
  for (const DirectoryEntry& entry : list_directory(ledger)) {
    if (entry.name.starts_with(kJournalPrefix)) paths.push_back(join_path(ledger, entry.name));
  }
  return paths;
}

// First go the journals of trees that are no more, then the oldest.
void prune_journals(const std::string& ledger) {
  const std::vector<std::string> paths = journals_in(ledger);
  if (paths.size() <= kJournalsKept) return;
  std::vector<std::pair<i64, std::string>> ended;
  for (const std::string& path : paths) {
    const std::optional<BuildRecord> build = read_journal(path);
    if (!build || !build->ended) continue;
    const bool has_tree = !build->directories.empty() && status_of(build->directories.front());
    ended.emplace_back(has_tree ? *build->ended : 0, path);
  }
  std::ranges::sort(ended, std::greater());
  for (size_t i = kJournalsKept / 2; i < ended.size(); i++) unlink(ended[i].second.c_str());
}

}  // namespace

// Not under TMPDIR or XDG_RUNTIME_DIR, which differ between a terminal, an editor and ssh.
BuildLedger::BuildLedger() : directory_(join_path(resolved_path("/tmp"), concat("reweld-", geteuid()))) {
  if (make_own_directory(directory_)) return;
  const std::string_view parent = environment_variable("TMPDIR");
  directory_ = resolved_path(join_path(parent.empty() ? "/tmp" : parent, "reweld-run-XXXXXX"));
  if (mkdtemp(directory_.data()) == nullptr) fail_with_errno("create", directory_);
  is_private_ = true;
}

BuildLedger::~BuildLedger() {
  boost::system::error_code ignored;
  if (is_private_) boost::filesystem::remove_all(directory_, ignored);
}

std::vector<BuildRecord> BuildLedger::read() const {
  const std::vector<std::string> enclosing = enclosing_journals();
  std::vector<BuildRecord> builds;
  for (const std::string& path : journals_in(directory_)) {
    if (std::ranges::find(enclosing, path) != enclosing.end()) continue;
    std::optional<BuildRecord> build = read_journal(path);
    if (!build) build = read_journal(concat(path, kEndedSuffix));
    if (build) builds.push_back(std::move(*build));
  }
  return builds;
}

RunningBuild::RunningBuild(const BuildLedger& ledger, const std::string& command,
                           const std::vector<std::string>& directories)
    : is_kept_(!directories.empty()) {
  make_own_directory(ledger.directory());  // A long-lived watcher may outlast a sweep of /tmp.
  prune_journals(ledger.directory());
  const Hash identity = combine(hash_text(command), is_kept_ ? directories.front() : "");
  const std::string name = concat(kJournalPrefix, hex(identity.low), '-');
  std::string path = join_path(ledger.directory(), name + "XXXXXX");
  const int descriptor = mkostemp(path.data(), O_APPEND | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("create", path);
  journal_ = File::adopt(std::move(path), descriptor);
  flock(descriptor, LOCK_EX);

  note(JournalKey::command, command);
  note(JournalKey::enclosing, environment_variable(preload::kJournalsVariable));
  note(JournalKey::started, std::to_string(file_time_now()));
  if (is_kept_) take_over_from_earlier_runs(ledger.directory(), name);
  for (const std::string& directory : directories) note(JournalKey::directory, directory);
}

RunningBuild::~RunningBuild() {
  if (!has_ended_) end(Outcome::failed);
}

void RunningBuild::take_over_from_earlier_runs(const std::string& ledger, const std::string& name) {
  for (const std::string& path : journals_in(ledger)) {
    const std::optional<BuildRecord> earlier = file_name_of(path).starts_with(name) ? read_journal(path) : std::nullopt;
    if (!earlier || !earlier->ended) continue;
    if (earlier->outcome == Outcome::failed) note(JournalKey::since, std::to_string(earlier->since));
    if (earlier->makes_links) note(JournalKey::makes_links, "");
    superseded_.push_back(path);
  }
}

std::string RunningBuild::setting() const {
  const std::string_view enclosing = environment_variable(preload::kJournalsVariable);
  return concat(preload::kJournalsVariable, '=', journal_.path(), enclosing.empty() ? "" : ":", enclosing);
}

BuildRecord RunningBuild::record() const { return read_journal(journal_.path()).value_or(BuildRecord{}); }

BuildRecord RunningBuild::end(Outcome outcome) {
  has_ended_ = true;
  const i64 now = now_in_nanoseconds();
  note(outcome == Outcome::failed ? JournalKey::failed : JournalKey::succeeded, std::to_string(now));
  BuildRecord build = record();
  for (const std::string& path : superseded_) unlink(path.c_str());
  if (!is_kept_) {
    unlink(journal_.path().c_str());
    return build;
  }
  std::rename(journal_.path().c_str(), concat(journal_.path(), kEndedSuffix).c_str());
  // What is written from here on must not be dated within the build. The limit is for a clock that is set back.
  constexpr int kMostPauses = 40;
  for (int pause = 0; pause < kMostPauses && file_time_now() <= now; pause++)
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  return build;
}

}  // namespace reweld
