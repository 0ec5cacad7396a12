#pragma once

#include <functional>
#include <string>
#include <vector>

namespace reweld {

struct DirectoryEntry {
  std::string name;
  bool directory = false;  // False for a symbolic link to one.
  bool regular = false;    // Likewise.
};

// These two follow symbolic links.
bool is_directory(const std::string& path);
bool is_regular_file(const std::string& path);

// Sorted by name. Empty if the directory cannot be read.
std::vector<DirectoryEntry> list_directory(const std::string& path);

// Calls `enter` for `root` and, wherever it returns true, for the directories inside. A directory is listed only after
// its call. Symbolic links are not followed.
void walk_directories(const std::string& root, const std::function<bool(const std::string&)>& enter);

// Follows no symbolic link.
void remove_tree(const std::string& path);

std::string current_directory();
// `path` itself if it is absolute.
std::string join_path(std::string_view directory, std::string_view path);
// Whether `path` is `directory` or lies below it, going by the names alone.
bool is_within(std::string_view path, std::string_view directory);
// Absolute, and free of dots and symbolic links as far as the path exists.
std::string resolved_path(const std::string& path);
// The shorter way to name an absolute `path` to someone in `directory`.
std::string path_seen_from(const std::string& directory, const std::string& path);

}  // namespace reweld
