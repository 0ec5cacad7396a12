#include <unordered_map>
#include <utility>

#include "reweld/base/error.h"
#include "scripts.h"

namespace reweld {
namespace {

// Adds `expression` to the assignment's value, if that leaves it a constant or a symbol plus a constant.
bool accumulate(const Expression& expression, SymbolAssignment& sum) {
  const auto add = [&](u64 amount) { sum.offset = static_cast<i64>(static_cast<u64>(sum.offset) + amount); };
  if (const std::optional<u64> constant = constant_value(expression)) {
    add(*constant);
    return true;
  }
  switch (expression.op) {
    case Operator::symbol: return std::exchange(sum.base, expression.name).empty();
    case Operator::add: return accumulate(expression.operands[0], sum) && accumulate(expression.operands[1], sum);
    case Operator::subtract: {
      const std::optional<u64> subtrahend = constant_value(expression.operands[1]);
      if (subtrahend) add(-*subtrahend);
      return subtrahend && accumulate(expression.operands[0], sum);
    }
    default: return false;
  }
}

}  // namespace

void simplify_layout_script(Options& options) {
  const LayoutScript* script = options.layout_script.get();
  if (script == nullptr || script->replaces_default_layout || script->segments) return;
  if (!script->insertions.empty() || !script->regions.empty()) return;

  std::vector<SymbolAssignment> simple;
  for (const LayoutCommand& command : script->commands) {
    const auto* assignment = std::get_if<ScriptAssignment>(&command);
    if (assignment == nullptr || !assignment->assigns_symbol()) return;
    simple.push_back({.name = assignment->name,
                      .provide = assignment->provide,
                      .hidden = assignment->hidden,
                      .default_version = assignment->default_version});
    if (!accumulate(assignment->value, simple.back())) return;
  }
  // Assignments that build on or replace each other need the evaluator, which takes them in order.
  std::unordered_map<std::string_view, size_t> times_assigned;
  for (const SymbolAssignment& assignment : simple) ++times_assigned[assignment.name];
  for (const SymbolAssignment& assignment : simple) {
    if (times_assigned[assignment.name] > 1 || times_assigned.contains(assignment.base)) return;
  }
  options.assignments = std::move(simple);
  options.layout_script.reset();
}

ScriptAssignment as_script_assignment(const SymbolAssignment& simple) {
  Expression value{Operator::number, static_cast<u64>(simple.offset)};
  if (!simple.base.empty())
    value = {.op = Operator::add, .operands = {{Operator::symbol, 0, simple.base}, value}, .height = 2};
  return {
      simple.name,           std::move(value), simple.provide, simple.hidden, concat("the assignment to ", simple.name),
      simple.default_version};
}

}  // namespace reweld
