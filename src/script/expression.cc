// GNU ld's rules for mixing numbers and addresses: inside an output section, an operation between an address and a
// number works on the offset from the section's start. Everywhere else it works on the whole address.
#include "reweld/script/expression.h"

#include <algorithm>
#include <bit>

namespace reweld {
namespace {

// A script may align to any number, not only to a power of two.
u64 round_up(u64 value, u64 alignment) {
  return alignment <= 1 ? value : (value + alignment - 1) / alignment * alignment;
}

bool is_comparison(Operator op) { return op >= Operator::less && op <= Operator::not_equal; }

bool is_arithmetic(Operator op) {
  return op == Operator::number || (op >= Operator::negate && op <= Operator::log2_ceiling) ||
         (op >= Operator::multiply && op <= Operator::align) || op == Operator::conditional;
}

u64 divide(Operator op, u64 left, u64 right, ExpressionContext& context) {
  if (right == 0) {
    context.complain("division by zero");
    return 0;
  }
  // Division is signed, and the lowest number divided by -1 would trap.
  if (right == ~u64{0}) return op == Operator::divide ? -left : 0;
  const auto dividend = static_cast<i64>(left);
  const auto divisor = static_cast<i64>(right);
  return op == Operator::divide ? dividend / divisor : dividend % divisor;
}

u64 compute(Operator op, u64 left, u64 right, ExpressionContext& context) {
  switch (op) {
    case Operator::multiply: return left * right;
    case Operator::add: return left + right;
    case Operator::subtract: return left - right;
    case Operator::shift_left: return left << (right % 64);
    case Operator::shift_right: return left >> (right % 64);
    case Operator::bit_and: return left & right;
    case Operator::bit_xor: return left ^ right;
    case Operator::bit_or: return left | right;
    case Operator::less: return left < right;
    case Operator::less_or_equal: return left <= right;
    case Operator::greater: return left > right;
    case Operator::greater_or_equal: return left >= right;
    case Operator::equal: return left == right;
    case Operator::not_equal: return left != right;
    case Operator::minimum: return std::min(left, right);
    case Operator::maximum: return std::max(left, right);
    case Operator::align: return round_up(left, right);
    default: return divide(op, left, right, context);
  }
}

ScriptValue with_value(ScriptValue model, u64 value) {
  model.value = value;
  return model;
}

// Whether the result is still a place in the image when one operand is.
bool keeps_section(Operator op, bool address_is_left) {
  return op == Operator::add || op == Operator::bit_and || op == Operator::bit_or || op == Operator::minimum ||
         op == Operator::maximum || (address_is_left && (op == Operator::subtract || op == Operator::align));
}

ScriptValue combine(Operator op, const ScriptValue& left, const ScriptValue& right, ExpressionContext& context) {
  const bool inside = context.inside_output_section();
  const bool one_is_relative = left.is_relative() != right.is_relative();
  const ScriptValue& address = left.is_relative() ? left : right;
  const bool left_is_number = left.kind == ScriptValue::Kind::number;
  const bool right_is_number = right.kind == ScriptValue::Kind::number;

  if (inside && one_is_relative && (left_is_number || right_is_number)) {
    const u64 offset = compute(op, left.value - left.section_start, right.value - right.section_start, context);
    return is_comparison(op) ? ScriptValue::of_number(offset) : with_value(address, address.section_start + offset);
  }
  const u64 value = compute(op, left.value, right.value, context);
  if (is_comparison(op)) return ScriptValue::of_number(value);
  if (op == Operator::minimum || op == Operator::maximum) {
    if (left.is_relative() && right.is_relative()) return value == left.value ? left : right;
  }
  if (inside) return left_is_number == right_is_number ? ScriptValue::of_number(value) : ScriptValue::of_address(value);
  if (one_is_relative && keeps_section(op, left.is_relative())) return with_value(address, value);
  return ScriptValue::of_address(value);
}

class NoLink final : public ExpressionContext {
 public:
  ScriptValue ask(const Expression& /*question*/, const std::vector<ScriptValue>& /*operands*/) override { return {}; }
  [[nodiscard]] bool inside_output_section() const override { return false; }
  void complain(std::string /*message*/) override { failed = true; }
  bool failed = false;
};

bool is_constant(const Expression& expression) {
  return is_arithmetic(expression.op) && std::ranges::all_of(expression.operands, is_constant);
}

}  // namespace

ScriptValue evaluate(const Expression& expression, ExpressionContext& context) {
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], context); };
  const auto holds = [&](size_t index) { return operand(index).value != 0; };
  switch (expression.op) {
    case Operator::number: return ScriptValue::of_number(expression.number);
    case Operator::conditional: return operand(holds(0) ? 1 : 2);
    case Operator::logical_and: return ScriptValue::of_number(holds(0) && holds(1));
    case Operator::logical_or: return ScriptValue::of_number(holds(0) || holds(1));
    case Operator::logical_not: return ScriptValue::of_number(!holds(0));
    case Operator::negate: return ScriptValue::of_number(-operand(0).value);
    case Operator::complement: return ScriptValue::of_number(~operand(0).value);
    case Operator::absolute: return ScriptValue::of_address(operand(0).value);
    case Operator::log2_ceiling: return ScriptValue::of_number(std::bit_width(std::max<u64>(operand(0).value, 1) - 1));
    case Operator::align_location: {
      const ScriptValue location = context.ask({Operator::location_counter}, {});
      return with_value(location, round_up(location.value, operand(0).value));
    }
    case Operator::assertion: {
      const ScriptValue value = operand(0);
      if (value.value == 0) context.complain(expression.name);
      return value;
    }
    default: break;
  }
  std::vector<ScriptValue> operands;
  for (size_t i = 0; i < expression.operands.size(); ++i) operands.push_back(operand(i));
  if (!is_arithmetic(expression.op)) return context.ask(expression, operands);
  return combine(expression.op, operands[0], operands[1], context);
}

std::optional<u64> constant_value(const Expression& expression) {
  if (!is_constant(expression)) return std::nullopt;
  NoLink context;
  const u64 value = evaluate(expression, context).value;
  return context.failed ? std::nullopt : std::optional(value);
}

std::optional<std::string> symbol_offset_by(const Expression& expression) {
  if (constant_value(expression)) return "";
  if (expression.op == Operator::symbol) return expression.name;
  if (expression.op != Operator::add && expression.op != Operator::subtract) return std::nullopt;
  if (constant_value(expression.operands[1])) return symbol_offset_by(expression.operands[0]);
  if (expression.op == Operator::add && constant_value(expression.operands[0]))
    return symbol_offset_by(expression.operands[1]);
  return std::nullopt;
}

}  // namespace reweld
