#include "reweld/watch/path_pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

constexpr std::string_view kAnyDirectories = "**";

// Keeps track of every number of names that the parts so far can cover, so that a run of ** costs no backtracking.
bool parts_match(std::span<const std::string> parts, std::span<const std::string_view> names) {
  std::vector<bool> covers(names.size() + 1);
  covers[0] = true;
  for (const std::string& part : parts) {
    if (part == kAnyDirectories) {
      std::fill(std::find(covers.begin(), covers.end(), true), covers.end(), true);
      continue;
    }
    for (size_t count = names.size(); count > 0; count--)
      covers[count] = covers[count - 1] && fnmatch(part.c_str(), std::string(names[count - 1]).c_str(), 0) == 0;
    covers[0] = false;
  }
  return covers.back();
}

}  // namespace

std::optional<PathPattern> PathPattern::parse(std::string_view line, std::string directory) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
  if (line.starts_with('#')) return std::nullopt;

  PathPattern pattern;
  pattern.directory_ = std::move(directory);
  pattern.is_negated_ = line.starts_with('!');
  if (pattern.is_negated_) line.remove_prefix(1);
  pattern.only_directories_ = line.ends_with('/');
  if (pattern.only_directories_) line.remove_suffix(1);
  if (line.find('/') == std::string_view::npos) pattern.parts_.emplace_back(kAnyDirectories);
  if (line.starts_with('/')) line.remove_prefix(1);
  if (line.empty()) return std::nullopt;
  for (const std::string_view part : split(line, '/')) pattern.parts_.emplace_back(part);
  // At the end it stands for what is inside a directory, and not for the directory.
  if (pattern.parts_.back() == kAnyDirectories) pattern.parts_.emplace_back("*");
  return pattern;
}

bool PathPattern::matches(std::string_view path, bool is_directory) const {
  if ((only_directories_ && !is_directory) || path == directory_ || !is_within(path, directory_)) return false;
  // Most patterns fail at the last name.
  if (fnmatch(parts_.back().c_str(), std::string(file_name_of(path)).c_str(), 0) != 0) return false;
  return parts_match(parts_, split(path.substr(join_path(directory_, "").size()), '/'));
}

PathPatterns read_patterns(const std::string& file, const std::string& directory) {
  std::string content;
  try {
    if (is_regular_file(file)) content = read_file(file);
  } catch (const Error&) {
    // An unreadable file ignores nothing, which at worst starts a needless build.
  }
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
  PathPatterns patterns;
  for (const std::string_view line : split(content, '\n')) {
    if (std::optional<PathPattern> pattern = PathPattern::parse(line, directory))
      patterns.push_back(std::move(*pattern));
  }
  return patterns;
}

std::optional<bool> last_match(const PathPatterns& patterns, std::string_view path, bool is_directory) {
  const auto match = std::find_if(patterns.rbegin(), patterns.rend(),
                                  [&](const PathPattern& pattern) { return pattern.matches(path, is_directory); });
  return match == patterns.rend() ? std::nullopt : std::optional(!match->is_negated());
}

}  // namespace reweld
