#include "near_miss.h"

#include <algorithm>
#include <cctype>

#include "reweld/base/demangle.h"
#include "reweld/base/error.h"

namespace reweld {
namespace {

// Among shorter names everything is one typing error from something.
constexpr size_t kShortestMisspelling = 4;

bool is_mangled(std::string_view name) { return name.starts_with("_Z"); }
std::string_view without_version(std::string_view name) { return name.substr(0, name.find('@')); }

std::string without(std::string text, std::string_view part) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) text.erase(at, part.size());
  return text;
}

// "push" of "Stack<a::b>::push<int>", and "Stack" of "Stack::~Stack".
std::string last_identifier(std::string_view qualified) {
  std::string identifier;
  int depth = 0;
  for (const char letter : qualified) {
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0 && letter == ':') identifier.clear();
    if (depth == 0 && letter != ':' && letter != '~') identifier += letter;
    depth -= letter == '>' || letter == ')' ? 1 : 0;
  }
  return identifier;
}

// A mangled name spells out the length of each identifier, which a typing error changes too.
std::string folded(std::string_view name) {
  std::string letters;
  for (const u8 letter : name) {
    if (!is_mangled(name) || std::isdigit(letter) == 0) letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

// At most one letter is added, dropped or replaced, or two neighbours are swapped.
bool is_one_slip_apart(std::string_view a, std::string_view b) {
  const size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  return std::max(a.size(), b.size()) <= 1 || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

}  // namespace

MissingName::Parts::Parts(std::string_view name)
    : whole(without(demangle(name), "[abi:cxx11]")),
      qualified(without(demangle(name, Detail::name_only), "[abi:cxx11]")),
      identifier(last_identifier(qualified)),
      parameters(whole.starts_with(qualified) ? whole.substr(qualified.size()) : whole) {}

MissingName::MissingName(std::string_view name)
    : name_(without_version(name)),
      parts_(name_),
      mangled_identifier_(concat(parts_.identifier.size(), parts_.identifier)) {}

Likeness MissingName::compare(std::string_view candidate) const {
  const std::string_view plain = without_version(candidate);
  if (plain == name_) return plain == candidate ? Likeness::same : Likeness::other_version;
  if (plain != candidate) return Likeness::none;
  if (is_mangled(name_) && candidate == parts_.qualified) return Likeness::has_c_linkage;
  if (is_mangled(candidate) && candidate.find(mangled_identifier_) != std::string_view::npos) {
    if (const Likeness likeness = compare_demangled(candidate); likeness != Likeness::none) return likeness;
  }
  const bool is_comparable = parts_.identifier.size() >= kShortestMisspelling && candidate.size() + 2 >= name_.size() &&
                             candidate.size() <= name_.size() + 2;
  return is_comparable && is_one_slip_apart(folded(name_), folded(candidate)) &&
                 Parts(candidate).qualified != parts_.qualified && !name_.starts_with("_ZT")
             ? Likeness::other_spelling
             : Likeness::none;
}

Likeness MissingName::compare_demangled(std::string_view candidate) const {
  const Parts other(candidate);
  if (!is_mangled(name_)) {
    if (other.whole == name_) return Likeness::same;
    return other.identifier == name_ ? Likeness::has_cxx_linkage : Likeness::none;
  }
  if (other.qualified == parts_.qualified) {
    auto has_new_abi = [](std::string_view name) { return name.find("cxx11") != std::string_view::npos; };
    auto uses_strings = [](const Parts& parts) { return parts.whole.find("string") != std::string::npos; };
    if (has_new_abi(name_) != has_new_abi(candidate) &&
        (other.whole == parts_.whole || (uses_strings(other) && uses_strings(parts_)))) {
      return Likeness::other_string_abi;
    }
    return other.whole == parts_.whole ? Likeness::same : Likeness::other_signature;
  }
  // One name must end the other: `size()` in two unrelated classes says nothing.
  const bool is_nested =
      other.qualified.ends_with("::" + parts_.qualified) || parts_.qualified.ends_with("::" + other.qualified);
  return is_nested && other.parameters == parts_.parameters ? Likeness::other_scope : Likeness::none;
}

}  // namespace reweld
