#include "reweld/resolve/script_matcher.h"

#include <algorithm>

#include "reweld/options/layout_script.h"

namespace reweld {
namespace {

// An archive's bare name stands for its members where it is spelled out, and in EXCLUDE_FILE.
bool names_archive(const FilePattern& pattern, const ScriptSubject& subject) {
  return !pattern.archive && !subject.archive.empty() && pattern.file.matches(subject.archive);
}

bool excludes(const std::vector<FilePattern>& patterns, const ScriptSubject& subject) {
  return std::ranges::any_of(patterns, [&](const FilePattern& pattern) {
    return pattern.matches(subject.archive, subject.file) || names_archive(pattern, subject);
  });
}

bool takes(const ScriptMatch& candidate, const ScriptSubject& subject) {
  const InputSectionRule& rule = *candidate.rule;
  if (!candidate.pattern->name.matches(subject.name)) return false;
  if ((subject.flags & (rule.required_flags | rule.forbidden_flags)) != rule.required_flags) return false;
  if (excludes(rule.excluded_files, subject) || excludes(candidate.pattern->excluded_files, subject)) return false;
  return rule.files.matches(subject.archive, subject.file) ||
         (rule.files.file.is_literal() && names_archive(rule.files, subject));
}

}  // namespace

ScriptSubject subject_from(const Inputs& inputs, InputId id) {
  if (id == InputId::linker) return {};
  const InputFile& file = inputs.file_of(id);
  if (file.format != FileFormat::archive) return {file.archive, file.path};
  const Member& member = inputs.member_of(id);
  return {file.archive, std::string_view(file.member_names).substr(member.name_offset, member.name_size)};
}

ScriptMatcher::ScriptMatcher(std::span<const OutputSectionRule* const> outputs) {
  for (const OutputSectionRule* output : outputs) {
    for (u32 command = 0; command < output->commands.size(); command++) {
      const auto* rule = std::get_if<InputSectionRule>(&output->commands[command]);
      if (rule == nullptr) continue;
      for (const SectionPattern& pattern : rule->sections) {
        (pattern.name.is_literal() ? by_name_[pattern.name.pattern()] : globs_).push_back(patterns_.size());
        patterns_.push_back({output, command, rule, &pattern});
      }
    }
  }
}

const ScriptMatch* ScriptMatcher::match(const ScriptSubject& subject) const {
  size_t best = patterns_.size();
  const auto improve = [&](const std::vector<u32>& positions) {
    for (const u32 position : positions) {
      if (position >= best) break;
      if (takes(patterns_[position], subject)) best = position;
    }
  };
  if (const auto named = by_name_.find(subject.name); named != by_name_.end()) improve(named->second);
  improve(globs_);
  return best == patterns_.size() ? nullptr : &patterns_[best];
}

}  // namespace reweld
