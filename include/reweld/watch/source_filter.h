#pragma once

#include <map>
#include <string>
#include <vector>

#include "reweld/watch/path_pattern.h"

namespace reweld {

inline constexpr std::string_view kIgnoreFileName = ".gitignore";

// What the command line says about sources.
struct SourceSettings {
  std::string directory;                // What the others are relative to.
  std::vector<std::string> places;      // Directories, files and patterns.
  std::vector<std::string> extensions;  // Besides the built-in ones.
  std::vector<std::string> ignored;     // Patterns.
  bool honours_gitignore = true;
};

// Whether a value of --sources is a pattern, and not the name of something.
bool is_source_pattern(const SourceSettings& settings, const std::string& place);

// Says which paths below one directory are sources. Paths are absolute, and may lead through symbolic links.
class SourceFilter {
 public:
  // `place` is a directory or a pattern, as the user gave it.
  SourceFilter(const SourceSettings& settings, const std::string& place);

  [[nodiscard]] const std::string& root() const { return root_; }
  // Both take it that the directories on the way there are not left out.
  bool enters(const std::string& directory);
  bool is_source(const std::string& file);
  // The files above the root that hold patterns, whether they exist or not.
  [[nodiscard]] std::vector<std::string> outer_ignore_files() const;

 private:
  bool is_ignored(const std::string& path, bool is_directory);
  bool is_ignored_by_git(const std::string& path, bool is_directory);
  void find_top();

  const SourceSettings& settings_;
  std::string root_;
  std::optional<PathPattern> wanted_;  // Without one, sources are known by their extensions.
  PathPatterns ignored_;
  std::string top_;                                   // The highest directory whose .gitignore counts.
  PathPatterns excluded_;                             // By the repository's and the user's own lists.
  std::map<std::string, PathPatterns> ignore_files_;  // By directory.
};

}  // namespace reweld
