#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/error.h"
#include "reweld/base/hash.h"
#include "reweld/script/glob.h"

namespace reweld {

// Where a word ends depends on what is expected: `a-b*c` is five tokens in an expression, and one in a pattern.
enum class Words : u8 { expression, section_name, pattern, file_name, version };

struct Token {
  enum class Kind : u8 { end, word, quoted, punctuation };
  Kind kind = Kind::end;
  std::string_view text;  // Without quotes.

  [[nodiscard]] bool is(std::string_view spelling) const { return kind != Kind::quoted && text == spelling; }
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted; }
  [[nodiscard]] Glob glob() const { return kind == Kind::quoted ? Glob::literal(text) : Glob(text); }
};

// Splits linker scripts, version scripts and dynamic lists into tokens, on demand.
class ScriptLexer {
 public:
  // `text` must outlive the lexer.
  ScriptLexer(std::string path, std::string_view text);

  Token peek(Words words);
  // The token that follows the next one, as an expression would read it.
  Token peek_second(Words first);
  Token take(Words words);
  bool accept(std::string_view spelling, Words words = Words::expression);
  // Takes `keyword (`, and nothing if the parenthesis is missing.
  bool accept_call(std::string_view keyword, Words words = Words::expression);
  // Takes one character, even from the front of a longer operator.
  bool accept_character(char c);
  void expect(char c);
  Token take_name(Words words, std::string_view what);
  bool at_end() { return peek(Words::expression).kind == Token::Kind::end; }

  // Continues with the text of another file, and then with the rest of this one.
  void include(const std::string& path);

  [[nodiscard]] const std::string& path() const { return sources_.back().path; }
  [[nodiscard]] std::string where() const { return concat(path(), ':', sources_.back().line); }
  // Of all the text that was read.
  [[nodiscard]] Hash content_hash() const { return content_hash_; }

  template <class... Parts>
  [[noreturn]] void error(const Parts&... parts) const {
    fail(where(), ": ", parts...);
  }
  [[noreturn]] void unexpected(std::string_view wanted);

  std::string linker_version;  // The bytes that LINKER_VERSION stands for.

  // Held while the parser is inside a construct that may contain itself.
  class Nesting {
   public:
    explicit Nesting(ScriptLexer& lexer);
    Nesting(const Nesting&) = delete;
    ~Nesting() { --lexer_.nesting_; }

   private:
    ScriptLexer& lexer_;
  };

 private:
  struct Source {
    std::string path;
    std::string_view rest;
    size_t line = 1;
  };

  void push(std::string path, std::string_view text);
  void advance(size_t count);
  void skip_blanks();

  std::vector<Source> sources_;
  std::deque<std::string> included_texts_;
  size_t bytes_read_ = 0;
  size_t nesting_ = 0;
  Hash content_hash_;
};

}  // namespace reweld
