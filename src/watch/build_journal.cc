#include "reweld/watch/build_journal.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <boost/filesystem/operations.hpp>
#include <set>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/output_names.h"

namespace reweld {
namespace {

constexpr std::array<std::string_view, 14> kKeyNames{"command",     "enclosing", "directory", "started",  "since",
                                                     "makes-links", "compile",   "link",      "padded",   "release",
                                                     "foreign",     "killed",    "failed",    "succeeded"};
// Its presence in a state directory says that the user has been told of the output's padding.
constexpr std::string_view kAnnouncedFileName = "announced";

void take_line(BuildRecord& build, JournalKey key, std::string value) {
  switch (key) {
    case JournalKey::command: build.command = std::move(value); break;
    case JournalKey::enclosing: build.enclosing = std::move(value); break;
    case JournalKey::directory: build.directories.push_back(std::move(value)); break;
    case JournalKey::started: build.started = build.since = leading_number(value); break;
    case JournalKey::since: build.since = std::min<i64>(build.since, leading_number(value)); break;
    case JournalKey::makes_links: build.makes_links = true; break;
    case JournalKey::compile:
      build.is_compiling = true;
      build.optimises |= value == "optimised";
      break;
    case JournalKey::link:
      build.is_compiling = false;
      build.makes_links = true;
      build.linked.push_back(std::move(value));
      break;
    case JournalKey::padded: build.padded.push_back(std::move(value)); break;
    case JournalKey::release: build.releases.push_back(std::move(value)); break;
    case JournalKey::foreign: build.foreign_linkers.push_back(std::move(value)); break;
    case JournalKey::killed:
    case JournalKey::failed:
    case JournalKey::succeeded:
      build.outcome = key == JournalKey::succeeded ? Outcome::succeeded : Outcome::failed;
      build.was_killed = key == JournalKey::killed;
      build.ended = leading_number(value);
      break;
  }
}

bool has_running_compiler(const File& journal) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return fcntl(journal.descriptor(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool is_news(const std::string& output) {
  return !is_cargos_own(output) &&
         File::try_open(join_path(state_directory_of(output), kAnnouncedFileName), O_WRONLY | O_CREAT | O_EXCL);
}

void announce_padding(const BuildRecord& build) {
  boost::system::error_code deleted;
  const std::string directory = boost::filesystem::current_path(deleted).string();
  std::vector<std::string> outputs;
  for (const std::string& output : build.optimises ? build.padded : build.releases) {
    if (is_news(output)) outputs.push_back(escape_field(path_seen_from(directory, known_name_of(output))));
  }
  if (outputs.empty()) return;
  print_note(concat(first_few(outputs),
                    outputs.size() == 1 ? " looks like a release, but is" : " look like releases, but are",
                    " padded for patching; before shipping, run `reweld compact` or build with REWELD_INCREMENTAL=0"));
}

}  // namespace

void note_in_journal(const std::string& path, JournalKey key, std::string_view value) {
  preload::append_to_journals(path.c_str(), concat(kKeyNames[index_of(key)], ' ', escape_field(value), '\n').c_str());
}

std::optional<BuildRecord> read_journal(const std::string& path) {
  const std::optional<File> file = File::try_open(path, O_RDWR | O_APPEND);
  if (!file) return std::nullopt;
  const bool is_abandoned = flock(file->descriptor(), LOCK_SH | LOCK_NB) == 0;
  const std::string text = file->read_all();
  BuildRecord build{.last_active = file->status().stamp.modified};
  for (const std::string_view line : split(std::string_view(text).substr(0, text.rfind('\n') + 1), '\n')) {
    const size_t space = line.find(' ');
    const auto* name = std::ranges::find(kKeyNames, line.substr(0, space));
    std::optional<std::string> value = unescape_field(line.substr(space + 1));
    if (name != kKeyNames.end() && value)
      take_line(build, static_cast<JournalKey>(name - kKeyNames.begin()), std::move(*value));
  }
  // In a parallel build, a link does not mean that the compiles before it have ended.
  build.is_compiling |= has_running_compiler(*file);
  if (is_abandoned && !build.ended && build.started != 0) {
    // All that is known of its end is that it was before now.
    const std::string now = std::to_string(now_in_nanoseconds());
    note_in_journal(path, JournalKey::killed, now);
    take_line(build, JournalKey::killed, now);
  }
  return build;
}

std::vector<std::string> enclosing_journals() {
  const std::string_view list = environment_variable(preload::kJournalsVariable);
  if (list.empty()) return {};
  const std::vector<std::string_view> paths = split(list, ':');
  return {paths.begin(), paths.end()};
}

void note_in_journals(JournalKey key, std::string_view value) {
  for (const std::string& journal : enclosing_journals()) {
    note_in_journal(journal, key, value);
    if (key == JournalKey::foreign) return;
  }
}

void summarise_build(const BuildRecord& build) {
  announce_padding(build);
  if (build.foreign_linkers.empty()) return;
  const std::set<std::string> linkers(build.foreign_linkers.begin(), build.foreign_linkers.end());
  print_note(concat(counted(build.foreign_linkers.size(), "link"), " for another target went to ",
                    escape_field(first_few({linkers.begin(), linkers.end()}))));
}

}  // namespace reweld
