#include "reweld/watch/source_tree.h"

#include <algorithm>
#include <boost/filesystem/operations.hpp>

#include "reweld/base/directories.h"
#include "reweld/state/seal.h"
#include "reweld/watch/input_files.h"

// A write to a source, or a new directory, is dealt with where it happens. For anything that may change what counts as
// a source, the whole tree is scanned again, and compared with what was known.

namespace reweld {
namespace {

bool is_symbolic_link(const std::string& path) {
  boost::system::error_code absent;
  return boost::filesystem::is_symlink(path, absent);
}

template <class Map>
auto range_below(Map& map, const std::string& directory) {
  const std::string first = join_path(directory, "");
  std::string last = first;
  last.back()++;
  return std::pair(map.lower_bound(first), map.lower_bound(last));
}

using Stamps = std::map<std::string, FileStamp>;

// A file that has only begun or ceased to be ignored has not changed.
std::set<std::string> differences(const Stamps& before, const Stamps& after, bool counts_new_files) {
  std::set<std::string> paths;
  for (const auto& [path, stamp] : before) {
    const auto now = after.find(path);
    if ((now == after.end() ? stamp_of(path) : now->second) != stamp) paths.insert(path);
    if (now == after.end() && counts_new_files) paths.insert(path);
  }
  for (const auto& [path, stamp] : after) {
    if (counts_new_files && !before.contains(path)) paths.insert(path);
  }
  return paths;
}

}  // namespace

SourceTree::SourceTree(FileEvents& events, const SourceSettings& settings, std::string build_directory)
    : events_(events), settings_(settings), build_directory_(std::move(build_directory)) {
  scan_all();
}

void SourceTree::scan_all() {
  filters_.clear();
  directories_.clear();
  sources_.clear();
  signposts_.clear();
  followed_.clear();
  for (const std::string& place : settings_.places) {
    if (!is_source_pattern(settings_, place)) {
      const std::string path = join_path(settings_.directory, place);
      follow(path);
      if (!is_directory(path)) continue;
    }
    const SourceFilter& filter = filters_.emplace_back(settings_, place);
    signposts_.insert(filter.root());
    for (const std::string& file : filter.outer_ignore_files()) {
      events_.watch(directory_of(file), FileEvents::Interest::names_and_contents);
      signposts_.insert(file);
    }
    scan({filters_.size() - 1, filter.root()});
  }
}

void SourceTree::scan(const View& view) {
  const std::string directory = resolved_path(view.path);
  const auto [first, last] = directories_.equal_range(directory);
  // A directory is seen under its own name and through one symbolic link, which is enough to end any cycle.
  const auto is_same = [&](const auto& known) {
    return known.second.filter == view.filter && (known.second.path == directory) == (view.path == directory);
  };
  if (std::any_of(first, last, is_same)) return;
  directories_.emplace(directory, view);
  events_.watch(directory, FileEvents::Interest::names_and_contents);
  for (const DirectoryEntry& entry : list_directory(directory))
    take_in({view.filter, join_path(view.path, entry.name)}, join_path(directory, entry.name), entry.directory);
}

void SourceTree::take_in(const View& entry, const std::string& real_path, bool is_real_directory) {
  SourceFilter& filter = filters_[entry.filter];
  if (is_real_directory) {
    if (real_path != build_directory_ && filter.enters(entry.path)) scan(entry);
  } else if (!is_symbolic_link(real_path)) {
    if (filter.is_source(entry.path)) add_source(real_path);
  } else if (const std::string target = resolved_path(real_path); !is_directory(target)) {
    if (filter.is_source(entry.path)) follow(real_path);
  } else if (filter.enters(entry.path) && target != build_directory_ && !is_within(filter.root(), target)) {
    follow(real_path);
    scan(entry);
  }
}

void SourceTree::follow(const std::string& path) {
  std::vector<std::string> route = route_to(path);
  for (const std::string& step : route) events_.watch(directory_of(step), FileEvents::Interest::names_and_contents);
  if (!is_directory(route.back())) {
    add_source(route.back());
    followed_.insert(route.back());
    route.pop_back();
  }
  signposts_.insert(route.begin(), route.end());
}

void SourceTree::add_source(const std::string& real_path) { sources_[real_path] = stamp_of(real_path); }

void SourceTree::forget_below(const std::string& directory) {
  directories_.erase(directory);
  const auto inner = range_below(directories_, directory);
  directories_.erase(inner.first, inner.second);
  const auto files = range_below(sources_, directory);
  sources_.erase(files.first, files.second);
}

bool SourceTree::changes_the_shape(const FileEvent& event) const {
  const auto concerns = [&](const std::set<std::string>& paths) {
    const auto [first, last] = range_below(paths, event.path);
    return first != last;
  };
  if (signposts_.contains(event.path) || concerns(signposts_) || concerns(followed_)) return true;
  if (followed_.contains(event.path)) return event.directory || is_symbolic_link(event.path);
  return file_name_of(event.path) == kIgnoreFileName && directories_.contains(directory_of(event.path));
}

std::set<std::string> SourceTree::notice(const FileEvent& event) {
  if (changes_the_shape(event)) {
    const Stamps before = sources_;
    scan_all();
    return differences(before, sources_, file_name_of(event.path) != kIgnoreFileName);
  }
  if (followed_.contains(event.path)) {
    add_source(event.path);
    return {event.path};
  }

  const auto [first, last] = directories_.equal_range(directory_of(event.path));
  if (first == last) return {};
  std::vector<View> entries;
  for (auto known = first; known != last; ++known)
    entries.push_back({known->second.filter, join_path(known->second.path, file_name_of(event.path))});
  if (!event.directory && !is_symbolic_link(event.path)) {
    for (const View& entry : entries) take_in(entry, event.path, false);
    if (!sources_.contains(event.path)) return {};
    if (sources_[event.path] == FileStamp{}) sources_.erase(event.path);
    return {event.path};
  }
  // A new symbolic link may lead anywhere.
  const auto known = [&] {
    const auto files = range_below(sources_, event.directory ? event.path : "/");
    return Stamps(files.first, files.second);
  };
  const Stamps before = known();
  forget_below(event.path);
  if (status_of(event.path) || !event.directory) {
    for (const View& entry : entries) take_in(entry, event.path, !is_symbolic_link(event.path));
  }
  if (!event.directory) return differences(before, known(), true);
  // All in a directory that came or went is news, even if the scan for an earlier event has already seen it.
  std::set<std::string> paths;
  for (const Stamps& stamps : {before, known()}) {
    for (const auto& [path, stamp] : stamps) paths.insert(path);
  }
  return paths;
}

}  // namespace reweld
