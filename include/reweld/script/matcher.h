#pragma once

#include <span>
#include <unordered_map>

#include "reweld/base/types.h"

namespace reweld {

struct InputSectionRule;
struct OutputSectionRule;
struct SectionPattern;

// A section, as a script's patterns see it.
struct InputSectionInfo {
  std::string_view archive;
  std::string_view file;
  std::string_view name;
  u64 flags = 0;
};

struct ScriptMatch {
  const OutputSectionRule* output;
  u32 command;  // The position of `rule` among the output's commands.
  const InputSectionRule* rule;
  const SectionPattern* pattern;
};

// Finds the first pattern that takes a section. Safe from many threads.
class ScriptMatcher {
 public:
  explicit ScriptMatcher(std::span<const OutputSectionRule* const> outputs);
  // Null for an orphan. With `after`, an earlier result, it finds the next one.
  [[nodiscard]] const ScriptMatch* match(const InputSectionInfo& info, const ScriptMatch* after = nullptr) const;

 private:
  std::vector<ScriptMatch> patterns_;
  // Positions in `patterns_`. A program may have a section for every function, and a generated script a pattern for
  // each, so patterns are not tried one by one.
  std::unordered_map<std::string_view, std::vector<u32>> by_name_;
  std::unordered_map<std::string_view, std::vector<u32>> by_stem_;  // `.text.*` is under `.text.`.
  std::vector<u32> globs_;
  size_t longest_name_ = 0;
};

}  // namespace reweld
