#include "reweld/script/lexer.h"

#include <algorithm>
#include <array>

#include "reweld/base/text.h"
#include "reweld/script/text_file.h"

namespace reweld {
namespace {

constexpr size_t kMaxNesting = 200;
constexpr size_t kLongestQuotation = 60;

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// What words of every kind may hold.
bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '.' || c == '$' ||
         c == '@' || static_cast<u8>(c) >= 0x80;
}

// How much of the front of `rest` continues a word, if it is not plain.
size_t special_length(std::string_view rest, Words words) {
  if (words != Words::pattern && rest.starts_with("/*")) return 0;  // In a pattern it is a directory's files.
  const char c = rest.front();
  switch (words) {
    case Words::expression: return 0;
    case Words::section_name: return is_one_of(c, "/\\~+-*?[]") ? 1 : 0;
    case Words::pattern: return is_one_of(c, "/\\~+-*?[]:!^") ? 1 : 0;
    case Words::version: return rest.starts_with("::") ? 2 : is_one_of(c, "\\~-*?[]!^") ? 1 : 0;
    case Words::file_name: return c > ' ' && !is_one_of(c, "(){},;\"") ? 1 : 0;
  }
  return 0;
}

size_t word_length(std::string_view text, Words words) {
  for (size_t length = 0;;) {
    length = std::find_if_not(text.begin() + length, text.end(), [](char c) { return is_plain(c); }) - text.begin();
    const size_t more = length < text.size() ? special_length(text.substr(length), words) : 0;
    if (more == 0) return length;
    length += more;
  }
}

size_t punctuation_length(std::string_view text) {
  if (text.starts_with("<<=") || text.starts_with(">>=")) return 3;
  if (text.size() < 2) return 1;
  const bool doubled = text[1] == text[0] && is_one_of(text[0], "<>&|");
  return doubled || (text[1] == '=' && is_one_of(text[0], "<>=!+-*/&|^")) ? 2 : 1;
}

// Letters of any script may be part of a name. What editors and web pages put in place of spaces, quotes and hyphens
// would only make a name that matches nothing.
std::string_view first_pasted_character(std::string_view word) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRanges{{{"\u0080", "\u00a9"},
                                                                                  {"\u00ab", "\u00b4"},
                                                                                  {"\u00bb", "\u00bf"},
                                                                                  {"\u2000", "\u206f"},
                                                                                  {"\u2212", "\u2212"},
                                                                                  {"\u3000", "\u3003"},
                                                                                  {"\ufe00", "\uff65"}}};
  for (size_t length = 0; !word.empty(); word.remove_prefix(length)) {
    length = utf8_length(word);
    const std::string_view next = word.substr(0, std::max<size_t>(length, 1));
    auto holds_it = [&](const auto& range) { return next >= range.first && next <= range.second; };
    if (length == 0 || (length > 1 && std::ranges::any_of(kRanges, holds_it))) return next;
  }
  return {};
}

size_t spelled_length(const Token& token) { return token.text.size() + (token.kind == Token::Kind::quoted ? 2 : 0); }

}  // namespace

ScriptLexer::ScriptLexer(std::string path, std::string_view text) { push(std::move(path), text); }

void ScriptLexer::push(std::string path, std::string_view text) {
  text = checked_text(path, text);
  bytes_read_ += text.size();
  if (bytes_read_ > kMaxTextSize) fail(path, ": scripts add up to more than ", kMaxTextSize / kMiB, " MiB");
  content_hash_ = combine(content_hash_, text);
  sources_.push_back({std::move(path), text});
}

void ScriptLexer::include(const std::string& path) {
  if (std::ranges::find(sources_, path, &Source::path) != sources_.end()) error(path, " includes itself");
  if (sources_.size() == kMaxFileNesting) error("INCLUDE nests more than ", kMaxFileNesting, " deep");
  if (included_texts_.size() == kMaxFilesIncluded) error("more than ", kMaxFilesIncluded, " files are included");
  push(path, included_texts_.emplace_back(read_text_file(path)));
}

void ScriptLexer::advance(size_t count) {
  Source& source = sources_.back();
  source.line += std::count(source.rest.begin(), source.rest.begin() + count, '\n');
  source.rest.remove_prefix(count);
}

void ScriptLexer::skip_blanks() {
  for (;;) {
    const std::string_view rest = sources_.back().rest;
    if (rest.empty()) {
      if (sources_.size() == 1) return;
      sources_.pop_back();
    } else if (rest == "\n" && sources_.size() == 1) {
      sources_.back().rest = {};  // The end of the file is on its last line, not after it.
    } else if (is_space(rest.front())) {
      advance(1);
    } else if (rest.front() == '#') {
      advance(std::min(rest.find('\n'), rest.size()));
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) error("a comment is not closed");
      advance(end + 2);
    } else {
      return;
    }
  }
}

Token ScriptLexer::peek(Words words) {
  skip_blanks();
  const std::string_view rest = sources_.back().rest;
  if (rest.empty()) return {};
  if (rest.front() == '"') {
    const size_t end = rest.find('"', 1);
    if (end == std::string_view::npos) error("a quote is not closed");
    return {Token::Kind::quoted, rest.substr(1, end - 1)};
  }
  if (const size_t length = word_length(rest, words)) return {Token::Kind::word, rest.substr(0, length)};
  return {Token::Kind::punctuation, rest.substr(0, punctuation_length(rest))};
}

Token ScriptLexer::peek_second(Words first) {
  skip_blanks();
  const std::vector<Source> saved = sources_;
  advance(spelled_length(peek(first)));
  // The word may be the front of a pattern such as `lib/*.o`, where no comment begins.
  const std::string_view rest = sources_.back().rest;
  const Token second =
      rest.starts_with("/*") && rest.find("*/", 2) == std::string_view::npos ? Token{} : peek(Words::expression);
  sources_ = saved;
  return second;
}

Token ScriptLexer::take(Words words) {
  const Token token = peek(words);
  const bool is_checked = token.kind == Token::Kind::word && words != Words::file_name;
  if (const std::string_view pasted = is_checked ? first_pasted_character(token.text) : ""; !pasted.empty()) {
    std::string bytes;
    for (const char byte : pasted) bytes += "\\x" + two_hex_digits(byte);
    error(
        "'", token.text.substr(0, kLongestQuotation), "' holds ", bytes,
        ", which is a typographic space or sign, or is not UTF-8\n>>> type it again, or put the name in plain quotes");
  }
  advance(spelled_length(token));
  return token;
}

bool ScriptLexer::accept(std::string_view spelling, Words words) {
  if (!peek(words).is(spelling)) return false;
  advance(spelling.size());
  return true;
}

bool ScriptLexer::accept_call(std::string_view keyword, Words words) {
  if (!peek(words).is(keyword) || !peek_second(words).is("(")) return false;
  take(words);
  return accept_character('(');
}

bool ScriptLexer::accept_character(char c) {
  skip_blanks();
  if (!sources_.back().rest.starts_with(c)) return false;
  advance(1);
  return true;
}

void ScriptLexer::expect(char c) {
  if (!accept_character(c)) unexpected(concat('\'', c, '\''));
}

Token ScriptLexer::take_name(Words words, std::string_view what) {
  const Token token = peek(words);
  if (!token.is_name() || token.text.empty()) unexpected(what);
  return take(words);
}

void ScriptLexer::unexpected(std::string_view wanted) {
  const Token found = peek(Words::section_name);
  if (found.kind == Token::Kind::end) error("expected ", wanted, ", but the file ends");
  error("expected ", wanted, ", but found '", escape_field(found.text.substr(0, kLongestQuotation)), '\'');
}

ScriptLexer::Nesting::Nesting(ScriptLexer& lexer) : lexer_(lexer) {
  if (lexer.nesting_ == kMaxNesting) lexer.error("nested more than ", kMaxNesting, " deep");
  ++lexer.nesting_;
}

}  // namespace reweld
