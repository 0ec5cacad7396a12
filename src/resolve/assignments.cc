#include "reweld/resolve/assignments.h"

namespace reweld {
namespace {

constexpr ScriptValue kSomewhere{ScriptValue::Kind::relative};

// The object's definition of a symbol, which an assignment has displaced.
struct ObjectDefinition {
  const OpenInput* input = nullptr;
  u32 symbol = 0;
};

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

// A condition only chooses among symbols, so those that it reads are no sources.
void list_sources(const Expression& expression, ExpressionContext& context, std::vector<const Expression*>& sources) {
  if (expression.op == Operator::symbol) sources.push_back(&expression);
  if (expression.op == Operator::conditional)
    return list_sources(expression.operands[evaluate(expression.operands[0], context).value != 0 ? 1 : 2], context,
                        sources);
  for (const Expression& operand : expression.operands) list_sources(operand, context, sources);
}

}  // namespace

AssignmentEvaluator::AssignmentEvaluator(const Program& program, const LayoutScript& script)
    : program_(program), script_(script) {
  script.for_each_symbol_assignment([&](const ScriptAssignment& assignment, bool /*inside*/) {
    if (takes_effect(program, assignment)) symbols.try_emplace(assignment.name);
  });
}

void AssignmentEvaluator::assign_all() {
  start_pass();
  script_.for_each_symbol_assignment([&](const ScriptAssignment& assignment, bool inside) {
    is_inside = inside;
    if (takes_effect(program_, assignment)) assign(assignment);
  });
}

ScriptValue AssignmentEvaluator::value_of(const Expression& expression, const std::string& where) {
  where_ = &where;
  return evaluate(expression, *this);
}

ScriptValue AssignmentEvaluator::assign(const ScriptAssignment& assignment) {
  ScriptValue value = value_of(assignment.value, assignment.where);
  // Inside an output section a plain number counts from its start.
  if (value.kind == ScriptValue::Kind::number)
    value = is_inside ? locate_in_current_section(value.value) : ScriptValue::of_address(value.value);
  if (!assignment.assigns_symbol()) return value;
  const size_t complaint_count = complaints.size();
  std::vector<const Expression*> sources;
  list_sources(assignment.value, *this, sources);
  if (sources.size() == 1) ask_symbol(sources[0]->name);
  complaints.resize(complaint_count);  // They have been made once.
  symbols[assignment.name] = {value, sources.size() == 1 ? last_read_ : Definition{}, assignment.default_version};
  assigned_in_pass_.insert(assignment.name);
  return value;
}

ScriptValue AssignmentEvaluator::ask_symbol(const std::string& name) {
  const auto assigned = symbols.find(name);
  if (assigned == symbols.end()) {
    const SymbolId id = *program_.symbols.find(name);
    last_read_ = program_.symbols[id].definition;
    if (!program_.symbols[id].is(Trait::defined)) complain(concat("undefined symbol: ", program_.readable(name)));
    return locate(id);
  }
  // Until the script has assigned it, an object's definition counts: `size = DEFINED(size) ? size : 4K`.
  const ObjectDefinition displaced =
      assigned_in_pass_.contains(name) ? ObjectDefinition{} : find_object_definition(program_, name);
  if (displaced.input == nullptr) {
    last_read_ = assigned->second.source;
    const ScriptValue& value = assigned->second.value;
    return value.is_relative() ? as_of_now(value) : ScriptValue::of_number(value.value);
  }
  const ObjectFile& object = *displaced.input->object;
  const ElfSymbol& symbol = object.symbols()[displaced.symbol];
  last_read_ = {.type = symbol.type()};
  return symbol.is_absolute() ? ScriptValue::of_number(symbol.value)
                              : locate(*displaced.input, object.section_of(displaced.symbol), symbol.value);
}

ScriptValue AssignmentEvaluator::ask(const Expression& question, const std::vector<ScriptValue>& operands) {
  if (question.op == Operator::symbol) return ask_symbol(question.name);
  if (question.op != Operator::defined) return ask_layout(question, operands);
  return ScriptValue::of_number(assigned_in_pass_.contains(question.name) ||
                                is_defined_by_input(program_, question.name));
}

ScriptValue AssignmentEvaluator::locate(SymbolId id) {
  return program_.symbols[id].definition.traits.has(Trait::absolute) ? ScriptValue::of_number(0) : kSomewhere;
}

ScriptValue AssignmentEvaluator::locate(const OpenInput& /*input*/, u32 /*section*/, u64 /*offset*/) {
  return kSomewhere;
}
ScriptValue AssignmentEvaluator::locate_in_current_section(u64 /*offset*/) { return kSomewhere; }

ScriptValue AssignmentEvaluator::ask_layout(const Expression& question, const std::vector<ScriptValue>& /*operands*/) {
  switch (question.op) {
    case Operator::location_counter:
    case Operator::address_of:
    case Operator::segment_start:
    case Operator::data_segment_align:
    case Operator::data_segment_relro_end:
    case Operator::data_segment_end: return kSomewhere;
    case Operator::origin_of: return is_inside ? kSomewhere : ScriptValue::of_address(0);
    case Operator::load_address_of: return ScriptValue::of_address(0);
    default: return ScriptValue::of_number(1);
  }
}

bool takes_effect(const Program& program, const ScriptAssignment& assignment) {
  if (!assignment.provide) return true;
  const Symbol& symbol = program.symbols[*program.symbols.find(assignment.name)];
  return symbol.is(Trait::provided) && symbol.is(Trait::referenced);
}

}  // namespace reweld
