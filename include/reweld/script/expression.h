#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// clang-format off
enum class Operator : u8 {
  // Leaves.
  number, symbol, location_counter, size_of_headers, max_page_size, common_page_size,
  // Questions about the section, region or symbol in `name`.
  address_of, load_address_of, size_of, alignment_of, origin_of, length_of, defined,
  // One operand.
  negate, complement, logical_not, absolute, log2_ceiling, align_location, segment_start, assertion, data_segment_end,
  // Two operands.
  multiply, divide, remainder, add, subtract, shift_left, shift_right, bit_and, bit_xor, bit_or,
  less, less_or_equal, greater, greater_or_equal, equal, not_equal, logical_and, logical_or,
  minimum, maximum, align, data_segment_align, data_segment_relro_end,
  // Three.
  conditional,
};
// clang-format on

// An expression of a linker script.
struct Expression {
  Operator op = Operator::number;
  u64 number = 0;
  std::string name;  // For an assertion, its message.
  std::vector<Expression> operands;
  u32 height = 1;  // Bounded by the parser, so that a tree may be walked by recursion.
};

// What an expression yields. The kind decides whether a symbol moves with the image, and what `. = 16` means.
struct ScriptValue {
  enum class Kind : u8 { number, absolute, relative };
  Kind kind = Kind::number;
  u64 value = 0;  // A whole address, even if relative.
  u32 section = 0;
  u64 section_start = 0;

  static ScriptValue of_number(u64 value) { return {Kind::number, value}; }
  static ScriptValue of_address(u64 value) { return {Kind::absolute, value}; }
  [[nodiscard]] bool is_relative() const { return kind == Kind::relative; }
  bool operator==(const ScriptValue&) const = default;
};

// The facts about a link that an expression may ask for.
class ExpressionContext {
 public:
  virtual ~ExpressionContext() = default;
  // Answers the operators that are not arithmetic: every leaf but a number, the questions about a name,
  // `segment_start` and the three `data_segment` ones.
  virtual ScriptValue ask(const Expression& question, const std::vector<ScriptValue>& operands) = 0;
  [[nodiscard]] virtual bool inside_output_section() const = 0;
  // A failed assertion or a division by zero. It need not throw, since an early pass works on guesses.
  virtual void complain(std::string message) = 0;
};

ScriptValue evaluate(const Expression& expression, ExpressionContext& context);

// Empty if the value depends on the link.
std::optional<u64> constant_value(const Expression& expression);

// For a symbol plus or minus constants, its name; for a constant, an empty one. Otherwise nothing.
std::optional<std::string> symbol_offset_by(const Expression& expression);

}  // namespace reweld
