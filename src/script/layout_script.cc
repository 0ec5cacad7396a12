#include "reweld/script/layout_script.h"

#include <algorithm>
#include <set>

namespace reweld {
namespace {

template <class Visit>
void for_each_command(const LayoutScript& script, Visit visit) {
  for (const Insertion& insertion : script.insertions) {
    for (const LayoutCommand& command : insertion.commands) visit(command);
  }
  for (const LayoutCommand& command : script.commands) visit(command);
}

void visit_expressions(const OutputSectionRule& rule, const std::function<void(const Expression&)>& visit) {
  for (const auto* attribute : {&rule.address, &rule.load_address, &rule.alignment, &rule.input_alignment}) {
    if (*attribute) visit(**attribute);
  }
  if (rule.fill) visit(rule.fill->value);
  for (const SectionCommand& command : rule.commands) {
    std::visit(
        [&](const auto& inner) {
          if constexpr (requires { inner.value; }) visit(inner.value);
        },
        command);
  }
}

}  // namespace

bool FilePattern::matches(std::string_view archive_path, std::string_view name) const {
  if (archive && (archive->pattern().empty() != archive_path.empty() || !archive->matches(archive_path))) return false;
  return file.matches(name);
}

bool LayoutScript::only_assigns() const {
  if (replaces_default_layout || segments || !insertions.empty() || !regions.empty() || !bans.empty()) return false;
  std::set<std::string_view> assigned;
  std::vector<std::string> bases;
  for (const LayoutCommand& command : commands) {
    const auto* assignment = std::get_if<ScriptAssignment>(&command);
    if (assignment == nullptr || !assignment->assigns_symbol() || !assigned.insert(assignment->name).second)
      return false;
    std::optional<std::string> base = symbol_offset_by(assignment->value);
    if (!base) return false;
    bases.push_back(std::move(*base));
  }
  return std::ranges::none_of(bases, [&](const std::string& base) { return assigned.contains(base); });
}

bool LayoutScript::overrides_alignments() const {
  return std::ranges::any_of(output_sections(),
                             [](const OutputSectionRule* rule) { return rule->input_alignment.has_value(); });
}

std::vector<const OutputSectionRule*> LayoutScript::output_sections() const {
  std::vector<const OutputSectionRule*> rules;
  for_each_command(*this, [&](const LayoutCommand& command) {
    if (const auto* rule = std::get_if<OutputSectionRule>(&command)) rules.push_back(rule);
  });
  return rules;
}

void LayoutScript::for_each_symbol_assignment(const std::function<void(const ScriptAssignment&, bool)>& visit) const {
  const auto offer = [&](const auto& command, bool inside) {
    const auto* assignment = std::get_if<ScriptAssignment>(&command);
    if (assignment != nullptr && assignment->assigns_symbol()) visit(*assignment, inside);
  };
  for_each_command(*this, [&](const LayoutCommand& command) {
    offer(command, false);
    if (const auto* rule = std::get_if<OutputSectionRule>(&command)) {
      for (const SectionCommand& inner : rule->commands) offer(inner, true);
    }
  });
}

void LayoutScript::for_each_expression(const std::function<void(const Expression&)>& visit) const {
  for_each_command(*this, [&](const LayoutCommand& command) {
    if (const auto* assignment = std::get_if<ScriptAssignment>(&command)) return visit(assignment->value);
    visit_expressions(std::get<OutputSectionRule>(command), visit);
  });
  for (const MemoryRegion& region : regions) {
    visit(region.origin);
    visit(region.length);
  }
  if (!segments) return;
  for (const SegmentRule& segment : *segments) {
    if (segment.load_address) visit(*segment.load_address);
    if (segment.flags) visit(*segment.flags);
  }
}

}  // namespace reweld
