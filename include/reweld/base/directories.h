#pragma once

#include <string>
#include <vector>

namespace reweld {

struct DirectoryEntry {
  std::string name;
  bool directory = false;  // False for a symbolic link to one.
};

// Sorted by name. Empty if the directory cannot be read.
std::vector<DirectoryEntry> list_directory(const std::string& path);

// Follows no symbolic link.
void remove_tree(const std::string& path);

std::string current_directory();
// `path` itself if it is absolute.
std::string join_path(std::string_view directory, std::string_view path);
// Absolute, and free of dots and symbolic links as far as the path exists.
std::string resolved_path(const std::string& path);
// The shorter way to name an absolute `path` to someone in `directory`.
std::string path_seen_from(const std::string& directory, const std::string& path);

}  // namespace reweld
