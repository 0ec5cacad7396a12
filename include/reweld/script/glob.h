#pragma once

#include <string>
#include <string_view>

#include "reweld/base/types.h"

namespace reweld {

// A shell pattern with `*`, `?` and `[...]`, in which a slash is an ordinary character.
class Glob {
 public:
  Glob() : Glob("*") {}
  explicit Glob(std::string_view pattern);
  // Matches only `text`, whatever characters it holds.
  static Glob literal(std::string_view text);

  [[nodiscard]] bool matches(std::string_view text) const;
  [[nodiscard]] bool is_literal() const { return literal_prefix_ == pattern_.size(); }
  [[nodiscard]] bool matches_everything() const { return literal_prefix_ == 0 && pattern_ == "*"; }
  // What every text that it matches begins and ends with.
  [[nodiscard]] std::string_view prefix() const { return std::string_view(pattern_).substr(0, literal_prefix_); }
  [[nodiscard]] std::string_view suffix() const;
  [[nodiscard]] const std::string& pattern() const { return pattern_; }

 private:
  std::string pattern_;
  size_t literal_prefix_;
};

}  // namespace reweld
