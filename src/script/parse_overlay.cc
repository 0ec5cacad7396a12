// The sections of an OVERLAY all run at one address, and lie one behind the other in the image. The program copies one
// in when it needs it, with the help of the symbols __load_start_NAME and __load_stop_NAME.

#include <cctype>

#include "reweld/script/grammar.h"

namespace reweld {
namespace {

Expression about(Operator question, const std::string& section) { return {.op = question, .name = section}; }

Expression load_end_of(const std::string& section) {
  return {.op = Operator::add,
          .operands = {about(Operator::load_address_of, section), about(Operator::size_of, section)},
          .height = 2};
}

void add_load_symbols(const OutputSectionRule& rule, std::vector<LayoutCommand>& commands) {
  std::string name = rule.name;
  std::erase_if(name, [](u8 character) { return std::isalnum(character) == 0 && character != '_'; });
  commands.emplace_back(
      ScriptAssignment{"__load_start_" + name, about(Operator::load_address_of, rule.name), true, false, rule.where});
  commands.emplace_back(ScriptAssignment{"__load_stop_" + name, load_end_of(rule.name), true, false, rule.where});
}

}  // namespace

std::vector<LayoutCommand> parse_overlay(ScriptLexer& lexer, const ScriptFinder& find,
                                         std::vector<ReferenceBan>& bans) {
  OutputSectionRule whole;
  if (!lexer.peek(Words::expression).is(":")) whole.address = parse_expression(lexer);
  lexer.expect(':');
  const bool bans_references = lexer.accept("NOCROSSREFS");
  if (bans_references) bans.push_back({.where = lexer.where()});
  if (lexer.accept_call("AT")) whole.load_address = parse_last_argument(lexer);
  if (lexer.accept_call("SUBALIGN")) whole.input_alignment = parse_last_argument(lexer);
  lexer.expect('{');
  std::vector<OutputSectionRule> members;
  while (!lexer.accept("}")) {
    OutputSectionRule& member = members.emplace_back(whole);
    member.name = lexer.take_name(Words::section_name, "a section of the overlay or '}'").text;
    member.where = lexer.where();
    lexer.expect('{');
    parse_section_body(lexer, find, member);
    parse_attributes_after_body(lexer, member);
    if (!member.region.empty() || !member.load_region.empty()) lexer.error("only the whole overlay can name a region");
    if (bans_references) bans.back().sections.push_back(member.name);
  }
  whole.name = "the overlay";
  parse_attributes_after_body(lexer, whole);

  std::vector<LayoutCommand> commands;
  for (size_t i = 0; i < members.size(); i++) {
    OutputSectionRule& member = members[i];
    member.region = whole.region;
    member.load_region = whole.load_region;
    if (member.segments.empty()) member.segments = whole.segments;
    if (!member.fill) member.fill = whole.fill;
    if (i != 0) {
      member.overlays_previous = true;
      member.address = about(Operator::address_of, members[0].name);
      if (whole.load_region.empty()) member.load_address = load_end_of(members[i - 1].name);
    }
    commands.emplace_back(member);
    add_load_symbols(member, commands);
  }
  return commands;
}

}  // namespace reweld
