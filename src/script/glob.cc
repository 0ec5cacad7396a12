#include "reweld/script/glob.h"

#include <fnmatch.h>

#include <algorithm>

namespace reweld {

Glob::Glob(std::string_view pattern) : pattern_(pattern) {
  const auto is_special = [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; };
  literal_prefix_ = std::find_if(pattern.begin(), pattern.end(), is_special) - pattern.begin();
}

Glob Glob::literal(std::string_view text) {
  Glob glob(text);
  glob.literal_prefix_ = text.size();
  return glob;
}

std::string_view Glob::suffix() const { return std::string_view(pattern_).substr(pattern_.find_last_of("*?[]\\") + 1); }

bool Glob::matches(std::string_view text) const {
  const std::string_view pattern = pattern_;
  if (is_literal()) return text == pattern;
  if (!text.starts_with(prefix())) return false;
  // Most patterns are a prefix and a star, and need no copy of the text.
  if (pattern.substr(literal_prefix_) == "*") return true;
  return fnmatch(pattern_.c_str(), std::string(text).c_str(), 0) == 0;
}

}  // namespace reweld
