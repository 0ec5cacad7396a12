#include <algorithm>
#include <charconv>

#include "reweld/script/grammar.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

constexpr u32 kMaxHeight = 1000;

struct BinaryOperator {
  std::string_view spelling;
  int precedence;
  Operator op;
};

constexpr BinaryOperator kBinaryOperators[] = {
    {"*", 10, Operator::multiply},         {"/", 10, Operator::divide},
    {"%", 10, Operator::remainder},        {"+", 9, Operator::add},
    {"-", 9, Operator::subtract},          {"<<", 8, Operator::shift_left},
    {">>", 8, Operator::shift_right},      {"<", 7, Operator::less},
    {"<=", 7, Operator::less_or_equal},    {">", 7, Operator::greater},
    {">=", 7, Operator::greater_or_equal}, {"==", 6, Operator::equal},
    {"!=", 6, Operator::not_equal},        {"&", 5, Operator::bit_and},
    {"^", 4, Operator::bit_xor},           {"|", 3, Operator::bit_or},
    {"&&", 2, Operator::logical_and},      {"||", 1, Operator::logical_or},
};

// Its arguments, in order: `n` is a name, and `e` an expression.
struct Function {
  std::string_view spelling;
  std::string_view arguments;
  Operator op;
};

constexpr Function kFunctions[] = {
    {"ABSOLUTE", "e", Operator::absolute},
    {"ADDR", "n", Operator::address_of},
    {"ALIGNOF", "n", Operator::alignment_of},
    {"ASSERT", "en", Operator::assertion},
    {"BLOCK", "e", Operator::align_location},
    {"DATA_SEGMENT_ALIGN", "ee", Operator::data_segment_align},
    {"DATA_SEGMENT_END", "e", Operator::data_segment_end},
    {"DATA_SEGMENT_RELRO_END", "ee", Operator::data_segment_relro_end},
    {"DEFINED", "n", Operator::defined},
    {"LENGTH", "n", Operator::length_of},
    {"LOADADDR", "n", Operator::load_address_of},
    {"LOG2CEIL", "e", Operator::log2_ceiling},
    {"MAX", "ee", Operator::maximum},
    {"MIN", "ee", Operator::minimum},
    {"NEXT", "e", Operator::align_location},
    {"ORIGIN", "n", Operator::origin_of},
    {"SEGMENT_START", "ne", Operator::segment_start},
    {"SIZEOF", "n", Operator::size_of},
};

const BinaryOperator* binary_operator(std::string_view spelling) {
  const auto* found = std::ranges::find(kBinaryOperators, spelling, &BinaryOperator::spelling);
  return found == std::end(kBinaryOperators) ? nullptr : found;
}

void add_operand(ScriptLexer& lexer, Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMaxHeight) lexer.error("an expression is more than ", kMaxHeight, " operations deep");
  parent.operands.push_back(std::move(operand));
}

template <class... Operands>
Expression node(ScriptLexer& lexer, Operator op, Operands... operands) {
  Expression expression{op};
  (add_operand(lexer, expression, std::move(operands)), ...);
  return expression;
}

// C's notations, then an optional K or M; or a last letter that gives the base.
u64 parse_number(ScriptLexer& lexer, std::string_view spelling) {
  std::string_view digits = spelling;
  const auto drop_suffix = [&](std::string_view letters) {
    const bool present = letters.find(digits.back()) != std::string_view::npos;
    if (present) digits.remove_suffix(1);
    return present;
  };
  const u64 scale = drop_suffix("Kk") ? kKiB : drop_suffix("Mm") ? kMiB : 1;
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  } else if (scale == 1) {
    base = drop_suffix("HhXx") ? 16 : drop_suffix("Oo") ? 8 : drop_suffix("Bb") ? 2 : drop_suffix("Dd") ? 10 : base;
  }
  u64 value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (problem == std::errc::result_out_of_range) lexer.error(spelling, " does not fit in 64 bits");
  if (problem != std::errc() || end != digits.data() + digits.size()) lexer.error(spelling, " is not a number");
  if (value > UINT64_MAX / scale) lexer.error(spelling, " does not fit in 64 bits");
  return value * scale;
}

Expression parse_call(ScriptLexer& lexer, std::string_view name) {
  if (name == "ALIGN") {
    Expression first = parse_expression(lexer);
    if (lexer.accept(",")) return node(lexer, Operator::align, std::move(first), parse_last_argument(lexer));
    lexer.expect(')');
    return node(lexer, Operator::align_location, std::move(first));
  }
  if (name == "CONSTANT") {
    const bool maximum = lexer.accept("MAXPAGESIZE");
    if (!maximum && !lexer.accept("COMMONPAGESIZE")) lexer.unexpected("MAXPAGESIZE or COMMONPAGESIZE");
    lexer.expect(')');
    return {maximum ? Operator::max_page_size : Operator::common_page_size};
  }
  const auto* function = std::ranges::find(kFunctions, name, &Function::spelling);
  if (function == std::end(kFunctions)) lexer.error("unknown function ", name);
  Expression call{function->op};
  for (size_t i = 0; i < function->arguments.size(); ++i) {
    if (i > 0) lexer.expect(',');
    if (function->arguments[i] == 'e') {
      add_operand(lexer, call, parse_expression(lexer));
    } else if (lexer.peek(Words::section_name).is_name()) {
      call.name = lexer.take(Words::section_name).text;
    } else {
      lexer.unexpected("a name");
    }
  }
  lexer.expect(')');
  return call;
}

Expression reference_to(const Token& name) {
  return name.is(".") ? Expression{Operator::location_counter}
                      : Expression{Operator::symbol, 0, std::string(name.text)};
}

// In `.bss start (NOLOAD) :` the parenthesis does not make a function of `start`.
bool is_function_name(std::string_view word) {
  return std::ranges::all_of(word, [](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_'; });
}

Expression parse_primary(ScriptLexer& lexer) {
  const ScriptLexer::Nesting nesting(lexer);
  if (lexer.accept("(")) return parse_last_argument(lexer);
  if (lexer.accept("+")) return parse_primary(lexer);
  if (lexer.accept("-")) return node(lexer, Operator::negate, parse_primary(lexer));
  if (lexer.accept("~")) return node(lexer, Operator::complement, parse_primary(lexer));
  if (lexer.accept("!")) return node(lexer, Operator::logical_not, parse_primary(lexer));

  const Token token = lexer.take_name(Words::expression, "an expression");
  if (token.kind == Token::Kind::quoted) return reference_to(token);
  if (is_digit(token.text.front())) return {Operator::number, parse_number(lexer, token.text)};
  if (token.is("SIZEOF_HEADERS") || token.is("sizeof_headers")) return {Operator::size_of_headers};
  const bool is_known = std::ranges::count(kFunctions, token.text, &Function::spelling) != 0;
  if (is_function_name(token.text) && lexer.peek(Words::expression).is("(") &&
      (is_known || !names_output_type(lexer.peek_second(Words::expression)))) {
    lexer.expect('(');
    return parse_call(lexer, token.text);
  }
  return reference_to(token);
}

Expression parse_binary(ScriptLexer& lexer, int lowest_precedence) {
  Expression left = parse_primary(lexer);
  for (;;) {
    const Token token = lexer.peek(Words::expression);
    const BinaryOperator* found = token.kind == Token::Kind::punctuation ? binary_operator(token.text) : nullptr;
    if (found == nullptr || found->precedence < lowest_precedence) return left;
    // After a fill pattern, this slash begins the next section.
    if (lexer.peek(Words::section_name).is("/DISCARD/")) return left;
    lexer.take(Words::expression);
    Expression right = parse_binary(lexer, found->precedence + 1);
    left = node(lexer, found->op, std::move(left), std::move(right));
  }
}

bool is_assignment_operator(const Token& token) {
  if (token.kind != Token::Kind::punctuation || !token.text.ends_with('=')) return false;
  return !token.is("==") && !token.is("!=") && !token.is("<=") && !token.is(">=");
}

// How to read the name if an assignment comes next. In `a-=1` the dash is an operator's, and in `a-b = 1` the name's.
std::optional<Words> assignment_ahead(ScriptLexer& lexer) {
  for (const Words words : {Words::expression, Words::section_name}) {
    if (lexer.peek(words).is_name() && is_assignment_operator(lexer.peek_second(words))) return words;
  }
  return std::nullopt;
}

}  // namespace

Expression parse_expression(ScriptLexer& lexer) {
  Expression condition = parse_binary(lexer, 0);
  if (!lexer.accept("?")) return condition;
  const ScriptLexer::Nesting nesting(lexer);
  Expression if_true = parse_expression(lexer);
  lexer.expect(':');
  return node(lexer, Operator::conditional, std::move(condition), std::move(if_true), parse_expression(lexer));
}

Expression parse_last_argument(ScriptLexer& lexer) {
  Expression expression = parse_expression(lexer);
  lexer.expect(')');
  return expression;
}

ScriptAssignment parse_bare_assignment(ScriptLexer& lexer) {
  const Token name = lexer.take_name(assignment_ahead(lexer).value_or(Words::expression), "a symbol");
  const size_t at = name.text.find("@@");
  ScriptAssignment assignment{.name = std::string(name.text.substr(0, at)), .where = lexer.where()};
  if (at != std::string_view::npos) assignment.default_version = name.text.substr(at + 2);
  if (!is_assignment_operator(lexer.peek(Words::expression))) lexer.unexpected("'='");
  const std::string_view spelling = lexer.take(Words::expression).text;
  assignment.value = parse_expression(lexer);
  if (const BinaryOperator* compound = binary_operator(spelling.substr(0, spelling.size() - 1))) {
    assignment.value = node(lexer, compound->op, reference_to(name), std::move(assignment.value));
  }
  return assignment;
}

std::optional<ScriptAssignment> try_parse_assignment(ScriptLexer& lexer) {
  if (lexer.peek(Words::expression).is("ASSERT")) {
    std::string where = lexer.where();
    return ScriptAssignment{.value = parse_primary(lexer), .where = std::move(where)};
  }
  const bool both = lexer.accept_call("PROVIDE_HIDDEN");
  const bool provide = both || lexer.accept_call("PROVIDE");
  const bool hidden = both || (!provide && lexer.accept_call("HIDDEN"));
  if (!provide && !hidden && !assignment_ahead(lexer)) return std::nullopt;

  ScriptAssignment assignment = parse_bare_assignment(lexer);
  assignment.provide = provide;
  assignment.hidden = hidden;
  if (provide || hidden) {
    if (assignment.name == ".") lexer.error("the location counter cannot be provided or hidden");
    lexer.expect(')');
  } else if (!lexer.accept(",")) {
    lexer.expect(';');
  }
  return assignment;
}

}  // namespace reweld
