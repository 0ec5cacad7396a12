#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reweld {

// One line of a .gitignore, which is also the syntax of --ignore and of a pattern in --sources.
class PathPattern {
 public:
  // Empty for a blank line or a comment. The pattern is about the paths below `directory`.
  static std::optional<PathPattern> parse(std::string_view line, std::string directory);

  [[nodiscard]] bool is_negated() const { return is_negated_; }
  // `path` is absolute. What lies in a matching directory does not match for that reason.
  [[nodiscard]] bool matches(std::string_view path, bool is_directory) const;

 private:
  std::string directory_;
  std::vector<std::string> parts_;  // Between the slashes.
  bool is_negated_ = false;
  bool only_directories_ = false;
};

using PathPatterns = std::vector<PathPattern>;

// None if there is no such file.
PathPatterns read_patterns(const std::string& file, const std::string& directory);
// What the last pattern that matches says: true unless it is negated.
std::optional<bool> last_match(const PathPatterns& patterns, std::string_view path, bool is_directory);

}  // namespace reweld
