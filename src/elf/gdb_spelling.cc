// Compilers spell one type in many ways: gcc's `Box<const long int*, 3>` is clang's `Box<const long *, 3>`. gdb parses
// what the user types and prints it as the demangler would, `Box<long const*, 3>`, before it looks in the index. So the
// index must have that spelling, and a name that gdb cannot parse must stay as it is.
#include "reweld/elf/gdb_spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "reweld/base/types.h"

namespace reweld {
namespace {

constexpr int kDeepestType = 128;

constexpr std::array<bool, 256> kWordLetters = [] {
  std::array<bool, 256> letters{};
  for (size_t c = 0; c < letters.size(); c++)
    letters[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
  return letters;
}();

bool is_word_letter(char letter) { return kWordLetters[static_cast<u8>(letter)]; }
bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The keywords of an integer type, which may come in any order.
struct IntegerWords {
  int count = 0;
  int longs = 0;
  bool is_short = false;
  bool is_char = false;
  bool is_signed = false;
  bool is_unsigned = false;

  bool add(std::string_view word) {
    if (word == "long")
      longs++;
    else if (word == "short")
      is_short = true;
    else if (word == "char")
      is_char = true;
    else if (word == "signed")
      is_signed = true;
    else if (word == "unsigned")
      is_unsigned = true;
    else if (word != "int")
      return false;
    count++;
    return true;
  }

  void print(std::string& out) const {
    if (is_unsigned) out += "unsigned ";
    if (is_char && is_signed) out += "signed ";
    out += is_char ? "char" : is_short ? "short" : longs == 0 ? "int" : longs == 1 ? "long" : "long long";
  }
};

bool is_type_keyword(std::string_view word) { return IntegerWords().add(word) || word == "float" || word == "double"; }

// The code of a character constant. gdb cannot read one in hexadecimal.
std::optional<int> code_of_character(std::string_view quoted) {
  constexpr std::string_view kEscapes = "abtnvfr";  // From 7 on.
  if (quoted.size() == 3) return static_cast<u8>(quoted[1]);
  if (quoted.size() < 4 || quoted[1] != '\\') return std::nullopt;
  int code = 0;
  if (std::from_chars(&quoted[2], &quoted.back(), code, 8).ptr == &quoted.back()) return code;
  if (quoted.size() != 4) return std::nullopt;
  return kEscapes.find(quoted[2]) == std::string_view::npos ? quoted[2]
                                                            : 7 + static_cast<int>(kEscapes.find(quoted[2]));
}

// The types whose constants the demangler writes with a suffix, and not with a cast.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSuffixes{{{"int", ""},
                                                                                  {"unsigned int", "u"},
                                                                                  {"long", "l"},
                                                                                  {"unsigned long", "ul"},
                                                                                  {"long long", "ll"},
                                                                                  {"unsigned long long", "ull"}}};

enum class GdbAge : bool { older, newer };

// Each step prints what it reads, and returns false if gdb would not accept it.
class Respeller {
 public:
  Respeller(std::string_view name, GdbAge age, std::string& out) : rest_(name), age_(age), out_(out) {}

  // Returns whether the other age might print something else.
  bool run() {
    const size_t start = out_.size();
    const std::string_view name = rest_;
    if (!(next_word() == "operator" ? operator_name() : type()) || !at_end())
      out_.replace(start, std::string::npos, name);
    return depends_on_age_;
  }

 private:
  bool is_newer() {
    depends_on_age_ = true;
    return age_ == GdbAge::newer;
  }

  bool at_end() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool sees(std::string_view text) { return !at_end() && rest_[0] == text[0] && rest_.starts_with(text); }

  bool take(std::string_view text) {
    if (!sees(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool copy(std::string_view text) {
    if (!take(text)) return false;
    out_ += text;
    return true;
  }

  std::string_view next_word() {
    return at_end() ? rest_ : rest_.substr(0, std::ranges::find_if_not(rest_, is_word_letter) - rest_.begin());
  }

  bool take_word(std::string_view word) { return sees(word) && next_word() == word && take(word); }

  bool operator_name() {
    copy("operator");
    if (const std::string_view word = next_word(); word == "new" || word == "delete") {
      if (!is_newer()) return false;
      out_ += ' ';
      copy(word);
      if (copy("[") && !copy("]")) return false;
    } else if (!word.empty()) {
      out_ += ' ';
      return type();
    } else {
      if (!is_newer()) return false;
      // Longest first.
      constexpr std::array<std::string_view, 38> kOperators{
          "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
          "++",  "--",  "->",  "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "+",  "-",
          "*",   "/",   "%",   "^",  "&",  "|",  "~",  "!",  "=",  "<",  ">",  ","};
      if (std::ranges::none_of(kOperators, [&](std::string_view symbol) { return copy(symbol); })) return false;
    }
    return !sees("<") || template_arguments();
  }

  struct Qualifiers {
    bool is_const = false;
    bool is_volatile = false;
  };

  void read_qualifiers(Qualifiers& found) {
    while (true) {
      if (take_word("const"))
        found.is_const = true;
      else if (take_word("volatile"))
        found.is_volatile = true;
      else
        return;
    }
  }

  // With those that stood before what they qualify.
  void qualifiers(Qualifiers found) {
    read_qualifiers(found);
    if (found.is_const) out_ += " const";
    if (found.is_volatile) out_ += " volatile";
  }

  bool type() {
    if (depth_ == kDeepestType) return false;
    depth_++;
    Qualifiers leading;
    read_qualifiers(leading);
    if (!base_type()) return false;
    qualifiers(leading);
    const bool is_sound = declarator(false);
    depth_--;
    return is_sound;
  }

  bool base_type() {
    IntegerWords integer;
    for (std::string_view word = next_word(); integer.add(word); word = next_word()) take(word);
    if (integer.count == 0) return qualified_name();
    if (integer.count == 1 && integer.longs == 1 && take_word("double")) {
      out_ += "long double";
    } else {
      integer.print(out_);
    }
    return true;
  }

  // It stops before the `::*` of a pointer to a member.
  bool qualified_name() {
    take("::");
    do {
      if (copy(kAnonymousNamespace)) continue;
      const std::string_view word = next_word();
      if (word.empty() || is_decimal_digit(word[0])) return false;
      out_ += word;
      rest_.remove_prefix(word.size());
      if (sees("<") && !template_arguments()) return false;
    } while (!sees("::*") && copy("::"));
    return true;
  }

  bool template_arguments() {
    if (out_.ends_with('<')) out_ += ' ';
    copy("<");
    if (sees(">")) return false;
    if (!list_of(&Respeller::template_argument)) return false;
    if (out_.ends_with('>')) out_ += ' ';
    return copy(">");
  }

  bool list_of(bool (Respeller::*item)()) {
    while ((this->*item)()) {
      if (!take(",")) return true;
      out_ += ", ";
    }
    return false;
  }

  bool template_argument() {
    if (at_end()) return false;
    if (sees("&")) return address();
    if (sees("(") && !sees(kAnonymousNamespace)) return parenthesised_value();
    return is_decimal_digit(rest_[0]) || rest_[0] == '-' || rest_[0] == '\'' ? constant("") : type();
  }

  bool address() {
    copy("&");
    return type();
  }

  bool parenthesised_value() {
    take("(");
    if (sees("&")) return address() && take(")");
    const size_t start = out_.size();
    if (!type() || !take(")")) return false;
    const std::string cast = out_.substr(start);
    out_.resize(start);
    return constant(cast);
  }

  bool character(std::string_view cast) {
    const std::string_view quoted = rest_.substr(0, rest_.find('\'', sees("'\\") ? 3 : 2) + 1);
    const std::optional<int> code = code_of_character(quoted);
    if (!code) return false;
    take(quoted);
    print_constant(cast.empty() ? "char" : cast, false, is_newer() ? std::to_string(*code) : std::string(quoted));
    return true;
  }

  bool constant(std::string_view cast) {
    if (sees("'")) return character(cast);
    const bool is_negative = take("-");
    std::string_view value = next_word();
    if (value.empty() || !is_decimal_digit(value[0])) return false;
    take(value);
    const std::string_view suffix = value.substr(value.find_last_not_of("uUlL") + 1);
    value.remove_suffix(suffix.size());
    if (cast.empty()) {
      const size_t longs = std::min<size_t>(std::ranges::count(suffix, 'l') + std::ranges::count(suffix, 'L'), 2);
      cast = kSuffixes[2 * longs + (suffix.find_first_of("uU") != std::string_view::npos ? 1 : 0)].first;
    }
    print_constant(cast, is_negative, value);
    return true;
  }

  void print_constant(std::string_view cast, bool is_negative, std::string_view value) {
    if (cast == "bool" && !is_negative && (value == "0" || value == "1")) {
      out_ += value == "0" ? "false" : "true";
      return;
    }
    const auto* const suffixed = std::ranges::find(kSuffixes, cast, &decltype(kSuffixes)::value_type::first);
    if (suffixed == kSuffixes.end()) out_.append("(").append(cast).append(")");
    if (is_negative) out_ += '-';
    out_ += value;
    if (suffixed != kSuffixes.end()) out_ += suffixed->second;
  }

  // What follows the base type: pointers, maybe more in parentheses, and then parameters and bounds.
  bool declarator(bool is_nested) {
    while (true) {
      if (copy("&")) continue;
      if (!copy("*")) {
        if (next_word().empty() && !sees(kAnonymousNamespace)) break;
        if (!out_.ends_with('(')) out_ += ' ';
        if (is_type_keyword(next_word()) || !qualified_name()) return false;
        // gdb takes `unsigned __int128` for the declaration of a variable.
        if (!copy("::*")) return depth_ == 1 || is_newer();
      }
      qualifiers({});
    }
    if (sees("(") && !sees_group()) return function();
    if (sees("(") && !group(is_nested)) return false;
    while (sees("(") || sees("[")) {
      if (!(sees("(") ? parameters() : bound())) return false;
    }
    return true;
  }

  // Whether the parenthesis opens a declarator. Only a `::*` before the first comma or parenthesis tells a pointer to
  // a member from a parameter.
  [[nodiscard]] bool sees_group() const {
    if (rest_.starts_with("(*") || rest_.starts_with("(&")) return true;
    int depth = 0;
    for (size_t i = 1; i < rest_.size(); i++) {
      if (rest_.substr(i).starts_with(kAnonymousNamespace))
        i += kAnonymousNamespace.size() - 1;
      else if (rest_[i] == '<')
        depth++;
      else if (rest_[i] == '>')
        depth--;
      else if (depth == 0 && !is_word_letter(rest_[i]) && rest_[i] != ':')
        return rest_[i] == '*' && rest_[i - 1] == ':';
    }
    return false;
  }

  // A function's type, or a type that is local to a function.
  bool function() { return is_newer() && parameters() && (!copy("::") || type()); }

  bool group(bool is_nested) {
    if (!is_nested) out_ += ' ';
    if (depth_ == kDeepestType) return false;
    depth_++;
    const bool is_sound = copy("(") && declarator(true) && copy(")");
    depth_--;
    return is_sound;
  }

  bool parameter() { return copy("...") || type(); }

  bool parameters() {
    copy("(");
    if (!take("void)") && !take(")") && !(list_of(&Respeller::parameter) && take(")"))) return false;
    out_ += ')';
    qualifiers({});
    return true;
  }

  bool bound() {
    if (!out_.ends_with(']')) out_ += ' ';
    copy("[");
    if (const std::string_view count = next_word(); !count.empty()) copy(count);
    return copy("]");
  }

  std::string_view rest_;
  GdbAge age_;
  std::string& out_;
  int depth_ = 0;
  bool depends_on_age_ = false;
};

}  // namespace

void GdbSpelling::append(std::string_view name) {
  if (std::ranges::all_of(name, is_word_letter) && !name.ends_with("signed")) return append_as_is(name);
  const size_t start = usual.size();
  if (!Respeller(name, GdbAge::older, usual).run()) {
    if (!newer.empty()) newer.append(usual, start);
    return;
  }
  if (newer.empty()) newer.assign(usual, 0, start);
  Respeller(name, GdbAge::newer, newer).run();
  if (newer == usual) newer.clear();
}

void GdbSpelling::append_as_is(std::string_view text) {
  usual += text;
  if (!newer.empty()) newer += text;
}

}  // namespace reweld
