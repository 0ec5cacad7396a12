#include <algorithm>

#include "reweld/base/text.h"
#include "reweld/script/grammar.h"
#include "reweld/script/lists.h"
#include "reweld/script/text_file.h"
#include "reweld/script/values.h"

namespace reweld {
namespace {

// Takes the first word off `line`, and the white space before it.
std::string_view take_listed_word(std::string_view& line) {
  line.remove_prefix(std::ranges::find_if_not(line, is_space) - line.begin());
  const std::string_view word = line.substr(0, std::ranges::find_if(line, is_space) - line.begin());
  line.remove_prefix(word.size());
  return word;
}

void for_each_line_of(const std::string& path, std::string_view content,
                      const std::function<void(std::string_view)>& visit) {
  size_t number = 0;
  for (std::string_view line : split(checked_text(path, content), '\n')) {
    number++;
    line = line.substr(0, line.find('#'));
    while (!line.empty() && is_space(line.front())) line.remove_prefix(1);
    while (!line.empty() && is_space(line.back())) line.remove_suffix(1);
    try {
      if (!line.empty()) visit(line);
    } catch (const Error& error) {
      fail(path, ':', number, ": ", error.what());
    }
  }
}

}  // namespace

void for_each_listed_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  for_each_line_of(path, read_text_file(path), visit);
}

std::vector<ListedCall> read_call_graph(const std::string& path) {
  std::vector<ListedCall> calls;
  for_each_listed_line(path, [&](std::string_view line) {
    const std::string_view caller = take_listed_word(line);
    const std::string_view callee = take_listed_word(line);
    const std::string_view count = take_listed_word(line);
    if (count.empty() || !line.empty()) fail("expected a caller, a callee and a count");
    calls.push_back({std::string(caller), std::string(callee), parse_unsigned(count)});
  });
  return calls;
}

std::vector<OutputSectionRule> read_section_order(const std::string& path) {
  const std::string content = read_text_file(path);
  std::vector<OutputSectionRule> rules;
  if (content.find('{') == std::string::npos) {
    std::vector<SectionCommand>& commands = rules.emplace_back().commands;
    for_each_line_of(path, content, [&](std::string_view line) {
      commands.emplace_back(InputSectionRule{.sections = {{Glob(line)}}});
    });
    return rules;
  }
  ScriptLexer lexer(path, content);
  while (!lexer.at_end()) {
    rules.push_back(parse_output_section_rule(lexer, [](std::string_view name) { return std::string(name); }));
    const auto is_pattern = [](const SectionCommand& command) {
      return std::holds_alternative<InputSectionRule>(command);
    };
    if (rules.back().address || rules.back().discards() || !std::ranges::all_of(rules.back().commands, is_pattern))
      fail(rules.back().where, ": an ordering file can only list input sections; use a linker script for more");
  }
  return rules;
}

}  // namespace reweld
