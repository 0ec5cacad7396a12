#include "reweld/script/matcher.h"

#include <algorithm>

#include "reweld/script/layout_script.h"

namespace reweld {
namespace {

// An archive's bare name stands for its members where it is spelled out, and in EXCLUDE_FILE.
bool names_archive(const FilePattern& pattern, const InputSectionInfo& info) {
  return !pattern.archive && !info.archive.empty() && pattern.file.matches(info.archive);
}

bool excludes(const std::vector<FilePattern>& patterns, const InputSectionInfo& info) {
  return std::ranges::any_of(patterns, [&](const FilePattern& pattern) {
    return pattern.matches(info.archive, info.file) || names_archive(pattern, info);
  });
}

// Up to the first dot that is not at the start. Empty if there is none.
std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('.', 1) + 1); }

bool takes(const ScriptMatch& candidate, const InputSectionInfo& info) {
  const InputSectionRule& rule = *candidate.rule;
  if (!candidate.pattern->name.matches(info.name)) return false;
  if ((info.flags & (rule.required_flags | rule.forbidden_flags)) != rule.required_flags) return false;
  if (excludes(rule.excluded_files, info) || excludes(candidate.pattern->excluded_files, info)) return false;
  return rule.files.matches(info.archive, info.file) ||
         (rule.files.file.is_literal() && names_archive(rule.files, info));
}

}  // namespace

ScriptMatcher::ScriptMatcher(std::span<const OutputSectionRule* const> outputs) {
  for (const OutputSectionRule* output : outputs) {
    for (u32 command = 0; command < output->commands.size(); command++) {
      const auto* rule = std::get_if<InputSectionRule>(&output->commands[command]);
      if (rule == nullptr) continue;
      for (const SectionPattern& pattern : rule->sections) {
        const std::string_view text = pattern.name.pattern();
        const std::string_view stem = stem_of(pattern.name.prefix());
        if (pattern.name.is_literal()) longest_name_ = std::max(longest_name_, text.size());
        (pattern.name.is_literal() ? by_name_[text]
         : stem.empty()            ? globs_
                                   : by_stem_[stem])
            .push_back(patterns_.size());
        patterns_.push_back({output, command, rule, &pattern});
      }
    }
  }
}

const ScriptMatch* ScriptMatcher::match(const InputSectionInfo& info, const ScriptMatch* after) const {
  size_t best = patterns_.size();
  const auto improve = [&](const std::vector<u32>& positions) {
    for (const u32 position : positions) {
      if (position >= best) break;
      if ((after == nullptr || &patterns_[position] > after) && takes(patterns_[position], info)) best = position;
    }
  };
  const auto named = info.name.size() <= longest_name_ ? by_name_.find(info.name) : by_name_.end();
  if (named != by_name_.end()) improve(named->second);
  if (const auto stem = by_stem_.find(stem_of(info.name)); stem != by_stem_.end()) improve(stem->second);
  improve(globs_);
  return best == patterns_.size() ? nullptr : &patterns_[best];
}

}  // namespace reweld
