#pragma once

#include <optional>
#include <string>

#include "reweld/script/layout_script.h"
#include "reweld/script/lexer.h"
#include "reweld/script/symbol_patterns.h"

// The parts of the script language, each read from the lexer's position.
namespace reweld {

// The path of the script that an INCLUDE names.
using ScriptFinder = std::function<std::string(std::string_view name)>;

Expression parse_expression(ScriptLexer& lexer);
// An expression and the parenthesis that closes it.
Expression parse_last_argument(ScriptLexer& lexer);
// `name = value` with any assignment operator, but without a terminator.
ScriptAssignment parse_bare_assignment(ScriptLexer& lexer);
// An assignment, PROVIDE, HIDDEN or ASSERT. Takes nothing if something else comes next.
std::optional<ScriptAssignment> try_parse_assignment(ScriptLexer& lexer);

// Whether, in parentheses after the name or address of an output section, it begins that section's type.
bool names_output_type(const Token& word);
InputSectionRule parse_input_section_rule(ScriptLexer& lexer);
OutputSectionRule parse_output_section_rule(ScriptLexer& lexer, const ScriptFinder& find);
// What follows the word OVERLAY, as the sections and assignments that it stands for.
std::vector<LayoutCommand> parse_overlay(ScriptLexer& lexer, const ScriptFinder& find, std::vector<ReferenceBan>& bans);
// These two are parts of an output section.
void parse_section_body(ScriptLexer& lexer, const ScriptFinder& find, OutputSectionRule& rule);
void parse_attributes_after_body(ScriptLexer& lexer, OutputSectionRule& rule);
MemoryRegion parse_memory_region(ScriptLexer& lexer);
SegmentRule parse_segment_rule(ScriptLexer& lexer);

// Takes `INCLUDE file` if that comes next, and continues in that file.
bool accept_include(ScriptLexer& lexer, const ScriptFinder& find);

// Versions, up to a closing brace or the end of the file.
void parse_versions(ScriptLexer& lexer, VersionScript& script);
void parse_dynamic_list(ScriptLexer& lexer, SymbolPatterns& patterns);

}  // namespace reweld
