#include "reweld/base/directories.h"

#include <algorithm>
#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>

#include "reweld/base/error.h"
#include "reweld/base/files.h"

namespace reweld {

namespace filesystem = boost::filesystem;
using boost::system::error_code;

bool is_directory(const std::string& path) { return status_of(path).value_or(FileStatus{}).directory; }

bool is_regular_file(const std::string& path) { return status_of(path).value_or(FileStatus{}).regular; }

std::vector<DirectoryEntry> list_directory(const std::string& path) {
  std::vector<DirectoryEntry> entries;
  error_code error;
  for (filesystem::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
    error_code vanished;
    const filesystem::file_status status = entry->symlink_status(vanished);
    entries.push_back({entry->path().filename().string(), is_directory(status), is_regular_file(status)});
  }
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  return entries;
}

void walk_directories(const std::string& root, const std::function<bool(const std::string&)>& enter) {
  if (!enter(root)) return;
  for (const DirectoryEntry& entry : list_directory(root)) {
    if (entry.directory) walk_directories(join_path(root, entry.name), enter);
  }
}

void remove_tree(const std::string& path) {
  error_code error;
  filesystem::remove_all(path, error);
  if (error) fail("cannot remove ", path, ": ", error.message());
}

std::string current_directory() {
  error_code error;
  const filesystem::path path = filesystem::current_path(error);
  if (error) fail("cannot find the current directory: ", error.message());
  return path.string();
}

std::string join_path(std::string_view directory, std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  return concat(directory, directory.ends_with('/') ? "" : "/", path);
}

bool is_within(std::string_view path, std::string_view directory) {
  return path == directory || path.starts_with(join_path(directory, ""));
}

std::string resolved_path(const std::string& path) {
  const filesystem::path absolute = path.starts_with('/') ? path : join_path(current_directory(), path);
  error_code error;
  filesystem::path resolved = filesystem::weakly_canonical(absolute, error);
  if (error) resolved = absolute.lexically_normal();
  // A trailing slash comes back as a dot.
  return (resolved.filename_is_dot() ? resolved.parent_path() : resolved).string();
}

std::string path_seen_from(const std::string& directory, const std::string& path) {
  const std::string relative = filesystem::path(path).lexically_relative(directory).string();
  return relative.empty() || relative.size() >= path.size() ? path : relative;
}

}  // namespace reweld
