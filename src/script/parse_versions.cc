// Version scripts and dynamic lists, which share their patterns.
#include <functional>

#include "reweld/script/grammar.h"

namespace reweld {
namespace {

using AddPattern = std::function<void(const SymbolPattern& pattern, bool local)>;

bool parse_language(ScriptLexer& lexer) {
  const std::string_view language = lexer.take(Words::version).text;
  if (language == "C++" || language == "c++") return true;
  if (language != "C" && language != "c")
    lexer.error("extern \"", language, "\" is not supported: use \"C\" or \"C++\"");
  return false;
}

// Reads up to and including the closing brace. `global`, `local` and `extern` are also fine names for symbols.
void parse_patterns(ScriptLexer& lexer, bool demangled, bool local, const AddPattern& add) {
  const ScriptLexer::Nesting nesting(lexer);
  while (!lexer.accept_character('}')) {
    if (lexer.accept_character(';')) continue;
    const Token token = lexer.take_name(Words::version, "a symbol or '}'");
    if ((token.is("global") || token.is("local")) && lexer.accept_character(':')) {
      local = token.is("local");
    } else if (token.is("extern") && lexer.peek(Words::version).kind == Token::Kind::quoted) {
      const bool is_cxx = parse_language(lexer);
      lexer.expect('{');
      parse_patterns(lexer, is_cxx, local, add);
    } else {
      add({token.glob(), demangled}, local);
      if (!lexer.accept_character(';') && !lexer.peek(Words::version).is("}")) lexer.unexpected("';'");
    }
  }
}

void parse_parents(ScriptLexer& lexer, VersionScript& script) {
  while (lexer.peek(Words::version).is_name()) {
    const std::string_view parent = lexer.take(Words::version).text;
    if (!script.defines(parent)) lexer.error("version ", parent, " is inherited from, but not defined before");
    script.add_parent(std::string(parent));
  }
}

}  // namespace

void parse_versions(ScriptLexer& lexer, VersionScript& script) {
  bool has_anonymous = false;
  for (bool first = true; !lexer.at_end() && !lexer.peek(Words::version).is("}"); first = false) {
    const bool anonymous = lexer.peek(Words::version).is("{");
    has_anonymous |= anonymous;
    if (has_anonymous && !first) lexer.error("an anonymous version cannot be combined with other versions");
    const std::string_view name = anonymous ? "" : lexer.take_name(Words::version, "a version's name or '{'").text;
    if (script.defines(name)) lexer.error("version ", name, " is defined twice");
    if (script.versions().size() >= VersionScript::kMaxVersions - 1) lexer.error("more versions than ELF can number");
    script.begin_version(std::string(name));
    lexer.expect('{');
    parse_patterns(lexer, false, false,
                   [&](const SymbolPattern& pattern, bool local) { script.add_pattern(pattern, local); });
    if (!anonymous) parse_parents(lexer, script);
    lexer.expect(';');
  }
}

void parse_dynamic_list(ScriptLexer& lexer, SymbolPatterns& patterns) {
  while (!lexer.at_end()) {
    lexer.expect('{');
    parse_patterns(lexer, false, false, [&](const SymbolPattern& pattern, bool local) {
      if (local) lexer.error("a dynamic list cannot have a local: part");
      patterns.add(pattern);
    });
    lexer.expect(';');
  }
}

}  // namespace reweld
