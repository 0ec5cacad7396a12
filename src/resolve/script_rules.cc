#include "reweld/resolve/script_rules.h"

#include "reweld/resolve/program.h"
#include "reweld/script/layout_script.h"

namespace reweld {
namespace {

// Walks an expression for the symbols that it reads. One behind a condition may not be meant to exist.
void add_references(const Expression& expression, Role reference, std::map<std::string_view, Roles>& uses) {
  if (expression.op == Operator::symbol) uses[expression.name] |= Roles{reference, Role::root};
  for (const Expression& operand : expression.operands) {
    add_references(operand, reference, uses);
    if (expression.op == Operator::conditional) reference = Role::weak_reference;
  }
}

}  // namespace

InputSectionInfo section_info_in(const Inputs& inputs, InputId id) {
  if (id == InputId::linker) return {};
  const InputFile& file = inputs.file_of(id);
  if (file.format != FileFormat::archive) return {file.archive, file.path};
  const Member& member = inputs.member_of(id);
  return {file.archive, std::string_view(file.member_names).substr(member.name_offset, member.name_size)};
}

ScriptRules::ScriptRules(const Options& options)
    : script_(options.layout_script.get()),
      has_patterns_(script_ != nullptr && !options.script_only_assigns),
      orphans_(options.has_own_layout() ? options.orphans : Orphans::place),
      matcher_(script_ != nullptr ? script_->output_sections() : std::vector<const OutputSectionRule*>()) {}

const ScriptMatch* ScriptRules::match(const Inputs& inputs, const OpenInput& input, u32 section) const {
  if (!has_patterns_) return nullptr;
  InputSectionInfo info = section_info_in(inputs, input.id);
  info.name = input.object->section_name(section);
  info.flags = input.object->sections()[section].flags;
  return matcher_.match(info);
}

bool ScriptRules::discards(const Inputs& inputs, const OpenInput& input, u32 section) const {
  const ScriptMatch* found = match(inputs, input, section);
  return found != nullptr ? found->output->discards() : orphans_ == Orphans::discard;
}

bool ScriptRules::keeps(const Inputs& inputs, const OpenInput& input, u32 section) const {
  const ScriptMatch* found = match(inputs, input, section);
  return found != nullptr && found->rule->keep;
}

bool ScriptRules::renames(const Inputs& inputs, const OpenInput& input, u32 section) const {
  const ScriptMatch* found = match(inputs, input, section);
  return found != nullptr && found->output->name != input.object->section_name(section);
}

bool ScriptRules::joins_array(const Inputs& inputs, const OpenInput& input, u32 section) const {
  const ScriptMatch* found = match(inputs, input, section);
  if (found == nullptr) return script_ == nullptr || !script_->replaces_default_layout;
  return found->output->name == ".init_array" || found->output->name == ".fini_array";
}

std::vector<std::string> ScriptRules::describe_orphans(const Program& program) const {
  std::vector<std::string> texts;
  if (orphans_ != Orphans::warn && orphans_ != Orphans::error) return texts;
  for (const OpenInput* input : program.rendered()) {
    for (u32 i = 1; i < input->states.size(); i++) {
      if (!input->is_live(i) || match(program.inputs, *input, i) != nullptr) continue;
      texts.push_back(
          concat(input->object->name(), ": the script does not place section ", input->object->section_name(i)));
    }
  }
  return texts;
}

std::map<std::string_view, Roles> ScriptRules::uses() const {
  std::map<std::string_view, Roles> uses;
  if (script_ == nullptr) return uses;
  script_->for_each_expression(
      [&](const Expression& expression) { add_references(expression, Role::strong_reference, uses); });
  script_->for_each_symbol_assignment([&](const ScriptAssignment& assignment, bool /*inside*/) {
    Roles& roles = uses[assignment.name];
    if (!assignment.provide) roles = roles.replaced({Role::provided, Role::assigned}, Role::assigned);
    if (!roles.has(Role::assigned)) roles.set(Role::provided);
    if (assignment.hidden) roles.set(assignment.provide ? Role::hidden_if_provided : Role::hidden);
  });
  return uses;
}

}  // namespace reweld
