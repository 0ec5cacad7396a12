#include "reweld/watch/build_verdict.h"

#include <algorithm>
#include <span>

#include "reweld/base/directories.h"
#include "reweld/report/history.h"
#include "reweld/report/inspect.h"
#include "reweld/state/state_directory.h"

// Nothing here depends on having seen an event. An input belongs to the build that was running when it last changed,
// so the verdict is the same for a watcher that started after that build.

namespace reweld {
namespace {

using Kind = BuildVerdict::Kind;

// The compilers of a build that was killed go on, and write their objects later.
bool may_have_written_at(const BuildRecord& build, i64 time) {
  constexpr i64 kLongestCompile = std::chrono::nanoseconds(std::chrono::minutes(5)).count();
  const i64 afterwards = build.was_killed && build.is_compiling ? kLongestCompile : 0;
  return time >= build.since && time <= build.ended.value_or(time) + afterwards;
}

// Whether a build works in, above or below the directory.
bool works_near(const BuildRecord& build, const std::string& directory) {
  const auto is_near = [&](const std::string& path) {
    return is_within(path, directory) || is_within(directory, path);
  };
  return std::ranges::any_of(build.directories, is_near) || std::ranges::any_of(build.linked, is_near);
}

// The build that answers for a change at `time`, if any of them does.
// Among builds that overlap, the later one is the likelier: the earlier may be an editor or a server that stays up.
const BuildRecord* build_behind(std::span<const BuildRecord> builds, i64 time) {
  const auto rank = [](const BuildRecord& build) {
    return std::pair(build.outcome == Outcome::under_way && build.is_compiling, build.started);
  };
  const BuildRecord* likeliest = nullptr;
  for (const BuildRecord& build : builds) {
    if (!may_have_written_at(build, time)) continue;
    if (likeliest == nullptr || rank(build) > rank(*likeliest)) likeliest = &build;
  }
  return likeliest;
}

BuildVerdict verdict_of(const BuildRecord* build) {
  if (build == nullptr || build->outcome == Outcome::succeeded) return {};
  return {build->outcome == Outcome::failed ? Kind::failed : Kind::under_way, build->command};
}

bool has_linked(const BuildRecord& build, const std::string& output) {
  return std::ranges::find(build.linked, output) != build.linked.end();
}

}  // namespace

bool is_superseded(const WatchedLink& link) {
  const std::optional<FileStatus> output = status_of(link.output);
  if (!output) return false;
  const i64 written = std::min(output->stamp.modified, output->stamp.changed);  // It may be dated in the future.
  const auto is_older = [&](const std::string& input) {
    const std::optional<FileStatus> status = status_of(input);
    return status && status->stamp.changed < written;
  };
  return std::ranges::all_of(link.inputs, is_older) && !is_as_linked(link.output);
}

KnownBuilds::KnownBuilds(std::vector<BuildRecord> builds, const std::string& root) {
  for (BuildRecord& build : builds) (works_near(build, root) ? near_ : elsewhere_).push_back(std::move(build));
}

BuildVerdict KnownBuilds::on_input(const WatchedLink& link, const std::string& input, i64 changed) const {
  const BuildRecord* build = build_behind(near_, changed);
  if (build == nullptr) {
    const std::string directory = directory_of(resolved_path(input));
    std::vector<BuildRecord> theirs;
    std::ranges::copy_if(elsewhere_, std::back_inserter(theirs),
                         [&](const BuildRecord& other) { return works_near(other, directory); });
    return verdict_of(build_behind(theirs, changed));
  }
  if (build->outcome != Outcome::succeeded) return verdict_of(build);
  const bool is_for_watcher = has_linked(*build, link.output) || (!build->makes_links && status_of(link.output));
  return is_for_watcher ? BuildVerdict{} : BuildVerdict{Kind::left_alone, build->command};
}

BuildVerdict KnownBuilds::on_link(const WatchedLink& link) const {
  if (near_.empty() && elsewhere_.empty()) return {};
  const i64 linked = time_of_last_link(state_directory_of(link.output));
  // An input may have changed while that link was under way.
  const i64 seen = linked == link.own_link_ended ? link.own_link_saw : linked;
  BuildVerdict verdict;
  bool has_changes = false;
  for (size_t position = 0; position < link.inputs.size(); position++) {
    const std::optional<FileStatus> status = status_of(link.inputs[position]);
    if (status && status->stamp.changed <= seen) continue;
    has_changes = true;
    BuildVerdict own = status ? on_input(link, link.inputs[position], status->stamp.changed) : BuildVerdict{};
    if (own.kind > verdict.kind) verdict = std::move(own);
  }
  if (verdict.kind != Kind::free) return verdict;
  if (BuildVerdict busy = on_building(); busy.kind != Kind::free) return busy;
  const BuildRecord* linker = build_behind(near_, linked);
  if (has_changes || linker == nullptr || !has_linked(*linker, link.output)) return {};
  // An input may still have changed during the build's link, and repeating it is the way to find out. But that must not
  // undo what the build does next, such as stripping the output.
  if (linker->outcome == Outcome::under_way) return verdict_of(linker);
  return is_as_linked(link.output) ? BuildVerdict{} : BuildVerdict{Kind::settled};
}

BuildVerdict KnownBuilds::on_running(i64 time) const {
  const BuildVerdict busy = on_building();
  return busy.kind != Kind::free ? busy : verdict_of(build_behind(near_, time));
}

BuildVerdict KnownBuilds::on_building() const {
  const auto busy = std::ranges::find_if(
      near_, [](const BuildRecord& build) { return build.outcome == Outcome::under_way && build.is_compiling; });
  return busy == near_.end() ? BuildVerdict{} : verdict_of(&*busy);
}

i64 KnownBuilds::last_activity() const {
  i64 time = 0;
  for (const BuildRecord& build : near_) {
    if (build.is_compiling || !build.linked.empty()) time = std::max(time, build.last_active);
  }
  return time;
}

}  // namespace reweld
