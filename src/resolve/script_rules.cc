#include "reweld/resolve/script_rules.h"

#include <algorithm>
#include <set>

#include "reweld/resolve/program.h"
#include "reweld/resolve/steps.h"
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

// Evaluates without addresses, to learn only what kind of value each symbol has.
class KindGuesser final : public ExpressionContext {
 public:
  explicit KindGuesser(const Program& program) : program_(program) {}

  struct Guess {
    ScriptValue value;
    u8 type = STT_NOTYPE;
    std::string_view default_version;
  };
  std::map<std::string_view, Guess> assigned;

  void assign(const ScriptAssignment& assignment, bool inside) {
    inside_ = inside;
    const ScriptValue value = evaluate(assignment.value, *this);
    std::vector<std::string_view> sources;
    list_sources(assignment.value, sources);
    assigned[assignment.name] = {inside && value.kind == ScriptValue::Kind::number ? kSomewhere : value,
                                 sources.size() == 1 ? type_of(sources[0]) : u8{STT_NOTYPE},
                                 assignment.default_version};
    assigned_this_round_.insert(assignment.name);
  }

  void start_round() { assigned_this_round_.clear(); }

  ScriptValue ask(const Expression& question, const std::vector<ScriptValue>& /*operands*/) override {
    switch (question.op) {
      case Operator::symbol: return value_of(question.name);
      case Operator::defined:
        return ScriptValue::of_number(assigned_this_round_.contains(question.name) ||
                                      is_defined_by_input(program_, question.name));
      case Operator::location_counter:
      case Operator::address_of:
      case Operator::segment_start:
      case Operator::data_segment_align:
      case Operator::data_segment_relro_end:
      case Operator::data_segment_end: return kSomewhere;
      case Operator::origin_of: return inside_ ? kSomewhere : ScriptValue::of_address(0);
      case Operator::load_address_of: return ScriptValue::of_address(0);
      default: return ScriptValue::of_number(1);
    }
  }

  [[nodiscard]] bool inside_output_section() const override { return inside_; }
  void complain(std::string /*message*/) override {}

 private:
  static constexpr ScriptValue kSomewhere{ScriptValue::Kind::relative};

  // The symbols that the value is computed from. A condition only chooses among them.
  void list_sources(const Expression& expression, std::vector<std::string_view>& sources) {
    if (expression.op == Operator::symbol) sources.push_back(expression.name);
    if (expression.op == Operator::conditional)
      return list_sources(expression.operands[evaluate(expression.operands[0], *this).value != 0 ? 1 : 2], sources);
    for (const Expression& operand : expression.operands) list_sources(operand, sources);
  }

  [[nodiscard]] u8 type_of(std::string_view name) const {
    const ObjectDefinition own = find_object_definition(program_, name);
    if (own.input != nullptr && !assigned_this_round_.contains(name))
      return own.input->object->symbols()[own.symbol].type();
    const auto found = assigned.find(name);
    return found != assigned.end() ? found->second.type
                                   : program_.symbols[*program_.symbols.find(name)].definition.type;
  }

  [[nodiscard]] ScriptValue value_of(const std::string& name) const {
    if (const auto found = assigned.find(name); found != assigned.end()) {
      return found->second.value.is_relative() ? kSomewhere : ScriptValue::of_number(found->second.value.value);
    }
    const Definition& definition = program_.symbols[*program_.symbols.find(name)].definition;
    return definition.traits.has(Trait::absolute) ? ScriptValue::of_number(0) : kSomewhere;
  }

  const Program& program_;
  std::set<std::string_view> assigned_this_round_;
  bool inside_ = false;
};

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
      orphans_(options.has_own_layout() ? options.orphans : Orphans::place),
      matcher_(script_ != nullptr ? script_->output_sections() : std::vector<const OutputSectionRule*>()) {}

const ScriptMatch* ScriptRules::match(const Inputs& inputs, const OpenInput& input, u32 section) const {
  if (script_ == nullptr) return nullptr;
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

void ScriptRules::claim_symbols(const Program& program, SymbolTable& symbols) const {
  if (script_ == nullptr) return;
  KindGuesser guesser(program);
  // A second round, for the symbols that are read before they are assigned.
  for (int round = 0; round < 2; round++) {
    guesser.start_round();
    script_->for_each_symbol_assignment([&](const ScriptAssignment& assignment, bool inside) {
      if (takes_effect(program, assignment)) guesser.assign(assignment, inside);
    });
  }
  for (const auto& [name, guess] : guesser.assigned) {
    const SymbolId id = *program.symbols.find(name);
    const Definition source{.traits = guess.value.is_relative() ? Traits{} : Trait::absolute, .type = guess.type};
    Definition definition = assigned_definition(program, name, guess.default_version, source);
    definition.use = program.symbols[id].definition.use;
    symbols.update(id, &Symbol::definition, definition);
  }
}

bool takes_effect(const Program& program, const ScriptAssignment& assignment) {
  if (!assignment.provide) return true;
  const Symbol& symbol = program.symbols[*program.symbols.find(assignment.name)];
  return symbol.is(Trait::provided) && symbol.is(Trait::referenced);
}

ObjectDefinition find_object_definition(const Program& program, std::string_view name) {
  const std::optional<SymbolId> id = program.symbols.find(name);
  if (!id) return {};
  Xref best;
  program.symbols.for_each_xref(*id, [&](const Xref& xref) {
    const bool defines = xref.roles.has_any({Role::strong, Role::weak}) && !xref.roles.has(Role::discarded);
    if (defines && program.is_loaded(xref) && (best.input == InputId::none || xref.roles.has(Role::strong)))
      best = xref;
  });
  if (best.input == InputId::none) return {};
  const OpenInput& input = *program.find_open(best.input);
  const auto use = std::ranges::find_if(
      input.uses, [&](const Use& entry) { return entry.symbol == *id && entry.roles == best.roles; });
  return {&input, input.origins[use - input.uses.begin()]};
}

bool is_defined_by_input(const Program& program, std::string_view name) {
  const std::optional<SymbolId> id = program.symbols.find(name);
  return id && program.symbols.any_xref(*id, [&](const Xref& xref) {
    return xref.roles.has_any({Role::strong, Role::weak, Role::common, Role::shared}) && program.is_loaded(xref);
  });
}

}  // namespace reweld
