// The entries of SECTIONS, MEMORY and PHDRS.
#include <elf.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "reweld/base/files.h"
#include "reweld/script/grammar.h"
#include "reweld/script/values.h"

namespace reweld {
namespace {

constexpr Choice<SortKey> kSortKeys[] = {{"SORT", SortKey::name},
                                         {"SORT_BY_NAME", SortKey::name},
                                         {"SORT_BY_ALIGNMENT", SortKey::alignment},
                                         {"SORT_BY_INIT_PRIORITY", SortKey::init_priority},
                                         {"SORT_NONE", SortKey::none}};
constexpr Choice<u8> kDataSizes[] = {{"BYTE", 1}, {"SHORT", 2}, {"LONG", 4}, {"QUAD", 8}, {"SQUAD", 8}};
constexpr Choice<u64> kSectionFlags[] = {{"SHF_WRITE", SHF_WRITE},         {"SHF_ALLOC", SHF_ALLOC},
                                         {"SHF_EXECINSTR", SHF_EXECINSTR}, {"SHF_MERGE", SHF_MERGE},
                                         {"SHF_STRINGS", SHF_STRINGS},     {"SHF_LINK_ORDER", SHF_LINK_ORDER},
                                         {"SHF_GROUP", SHF_GROUP},         {"SHF_TLS", SHF_TLS}};
constexpr Choice<u32> kSectionTypes[] = {{"SHT_PROGBITS", SHT_PROGBITS},     {"SHT_NOTE", SHT_NOTE},
                                         {"SHT_NOBITS", SHT_NOBITS},         {"SHT_INIT_ARRAY", SHT_INIT_ARRAY},
                                         {"SHT_FINI_ARRAY", SHT_FINI_ARRAY}, {"SHT_PREINIT_ARRAY", SHT_PREINIT_ARRAY}};
constexpr Choice<u32> kSegmentTypes[] = {{"PT_NULL", PT_NULL},
                                         {"PT_LOAD", PT_LOAD},
                                         {"PT_DYNAMIC", PT_DYNAMIC},
                                         {"PT_INTERP", PT_INTERP},
                                         {"PT_NOTE", PT_NOTE},
                                         {"PT_SHLIB", PT_SHLIB},
                                         {"PT_PHDR", PT_PHDR},
                                         {"PT_TLS", PT_TLS},
                                         {"PT_GNU_EH_FRAME", PT_GNU_EH_FRAME},
                                         {"PT_GNU_STACK", PT_GNU_STACK},
                                         {"PT_GNU_RELRO", PT_GNU_RELRO},
                                         {"PT_GNU_PROPERTY", PT_GNU_PROPERTY}};
using Type = OutputSectionRule::Type;
constexpr Choice<Type> kOutputTypes[] = {{"NOLOAD", Type::no_load},      {"READONLY", Type::read_only},
                                         {"COPY", Type::not_allocated},  {"INFO", Type::not_allocated},
                                         {"DSECT", Type::not_allocated}, {"OVERLAY", Type::not_allocated}};

template <class Value, size_t kCount>
std::optional<Value> accept_any_call(ScriptLexer& lexer, const Choice<Value> (&choices)[kCount]) {
  for (const auto& choice : choices) {
    if (lexer.accept_call(choice.name, Words::pattern)) return choice.value;
  }
  return std::nullopt;
}

template <class Value, size_t kCount>
Value parse_named_constant(ScriptLexer& lexer, const Choice<Value> (&names)[kCount], std::string_view what) {
  for (const auto& choice : names) {
    if (lexer.accept(choice.name)) return choice.value;
  }
  const std::optional<u64> value = constant_value(parse_expression(lexer));
  if (!value) lexer.error("unknown ", what);
  return static_cast<Value>(*value);
}

FilePattern parse_file_pattern(ScriptLexer& lexer) {
  const std::string_view text = lexer.take_name(Words::pattern, "a file pattern").text;
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {std::nullopt, Glob(text)};
  return {Glob(text.substr(0, colon)), colon + 1 == text.size() ? Glob() : Glob(text.substr(colon + 1))};
}

void accept_excluded_files(ScriptLexer& lexer, std::vector<FilePattern>& excluded) {
  if (!lexer.accept_call("EXCLUDE_FILE", Words::pattern)) return;
  while (!lexer.accept(")")) excluded.push_back(parse_file_pattern(lexer));
}

// The SORTs and the REVERSE that are open around a pattern.
struct SortCalls {
  std::array<SortKey, 2> keys{};
  bool reversed = false;
  size_t count = 0;

  void close(ScriptLexer& lexer) const {
    for (size_t i = 0; i < count; i++) lexer.expect(')');
  }
};

SortCalls accept_sort_calls(ScriptLexer& lexer) {
  SortCalls calls;
  for (size_t keys = 0;; calls.count++) {
    if (!calls.reversed && lexer.accept_call("REVERSE", Words::pattern)) {
      calls.reversed = true;
      if (keys == 0) calls.keys[0] = SortKey::name;
      continue;
    }
    const std::optional<SortKey> key = keys < calls.keys.size() ? accept_any_call(lexer, kSortKeys) : std::nullopt;
    if (!key) return calls;
    calls.keys[keys++] = *key;
  }
}

SectionPattern parse_section_pattern(ScriptLexer& lexer) {
  SectionPattern pattern;
  accept_excluded_files(lexer, pattern.excluded_files);
  const SortCalls calls = accept_sort_calls(lexer);
  accept_excluded_files(lexer, pattern.excluded_files);

  pattern.name = Glob(lexer.take_name(Words::pattern, "a section pattern or ')'").text);
  pattern.first_key = calls.keys[0];
  pattern.second_key = calls.keys[1];
  pattern.reversed = calls.reversed;
  calls.close(lexer);
  return pattern;
}

void parse_section_flags(ScriptLexer& lexer, InputSectionRule& rule) {
  do {
    u64& flags = lexer.accept("!") ? rule.forbidden_flags : rule.required_flags;
    const std::string_view name = lexer.take_name(Words::expression, "a section flag").text;
    const std::optional<u64> flag = find_choice(name, kSectionFlags);
    if (!flag) lexer.error("unknown section flag ", name);
    flags |= *flag;
  } while (lexer.accept("&"));
  lexer.expect(')');
}

ScriptFill parse_fill(ScriptLexer& lexer) {
  const Token token = lexer.peek(Words::expression);
  ScriptFill fill{.where = lexer.where()};
  const std::optional<std::string> bytes = token.kind == Token::Kind::word ? parse_hex_bytes(token.text) : std::nullopt;
  if (bytes && bytes->size() > sizeof(u64)) {
    lexer.take(Words::expression);
  } else {
    fill.value = parse_expression(lexer);
  }
  if (bytes && fill.value.op == Operator::number) fill.bytes = *bytes;
  return fill;
}

// ASCIZ knows \n, \r, \t and up to three octal digits.
std::string unescaped(std::string_view text) {
  std::string bytes;
  for (const char* at = text.begin(); at != text.end();) {
    if (*at != '\\' || at + 1 == text.end()) {
      bytes += *at++;
      continue;
    }
    u8 byte = *++at == 'n' ? '\n' : *at == 'r' ? '\r' : *at == 't' ? '\t' : *at;
    at = std::max(at + 1, std::from_chars(at, at + std::min<size_t>(3, text.end() - at), byte, 8).ptr);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void parse_section_command(ScriptLexer& lexer, std::vector<SectionCommand>& commands) {
  const auto add_bytes = [&](std::string_view bytes) {
    for (const u8 byte : as_bytes(bytes)) commands.emplace_back(ScriptData{1, {.number = byte}, lexer.where()});
  };
  if (std::optional<ScriptAssignment> assignment = try_parse_assignment(lexer)) {
    commands.emplace_back(std::move(*assignment));
  } else if (const std::optional<u8> size = accept_any_call(lexer, kDataSizes)) {
    std::string where = lexer.where();
    commands.emplace_back(ScriptData{*size, parse_last_argument(lexer), std::move(where)});
  } else if (lexer.accept_call("FILL", Words::pattern)) {
    commands.emplace_back(parse_fill(lexer));
    lexer.expect(')');
  } else if (lexer.accept("ASCIZ", Words::pattern)) {
    if (!lexer.peek(Words::pattern).is_name()) lexer.unexpected("a string");
    add_bytes(unescaped(lexer.take(Words::pattern).text) + '\0');
  } else if (lexer.accept("LINKER_VERSION", Words::pattern)) {
    add_bytes(lexer.linker_version);
  } else if (lexer.accept("CREATE_OBJECT_SYMBOLS", Words::pattern)) {
    lexer.error("CREATE_OBJECT_SYMBOLS is not supported");
  } else {
    InputSectionRule rule = parse_input_section_rule(lexer);
    // CONSTRUCTORS, sorted or not, reads like a file's name, and means nothing in ELF.
    if (rule.files.file.pattern() != "CONSTRUCTORS") commands.emplace_back(std::move(rule));
  }
}

bool accept_output_type(ScriptLexer& lexer, OutputSectionRule& rule) {
  if (!lexer.peek(Words::expression).is("(")) return false;
  const Token word = lexer.peek_second(Words::expression);
  const std::optional<Type> type = find_choice(word.text, kOutputTypes);
  if (!type && !word.is("TYPE") && !word.is(")")) return false;
  lexer.expect('(');
  if (type) {
    lexer.take(Words::expression);
    rule.type = *type;
    const ScriptLexer::Nesting nesting(lexer);
    accept_output_type(lexer, rule);  // As in (READONLY (TYPE = SHT_NOTE)).
  } else if (lexer.accept("TYPE")) {
    lexer.expect('=');
    rule.elf_type = parse_named_constant(lexer, kSectionTypes, "section type");
  }
  lexer.expect(')');
  return true;
}

void parse_attributes_before_body(ScriptLexer& lexer, OutputSectionRule& rule) {
  while (!lexer.accept("{")) {
    if (lexer.accept_call("AT")) {
      rule.load_address = parse_last_argument(lexer);
    } else if (lexer.accept_call("ALIGN")) {
      rule.alignment = parse_last_argument(lexer);
    } else if (lexer.accept_call("SUBALIGN")) {
      rule.input_alignment = parse_last_argument(lexer);
    } else if (lexer.accept("ALIGN_WITH_INPUT")) {
      rule.align_with_input = true;
    } else if (lexer.accept("ONLY_IF_RO")) {
      rule.constraint = OutputSectionRule::Constraint::only_if_read_only;
    } else if (lexer.accept("ONLY_IF_RW")) {
      rule.constraint = OutputSectionRule::Constraint::only_if_writable;
    } else {
      lexer.unexpected("'{'");
    }
  }
}

Expression parse_region_field(ScriptLexer& lexer, std::initializer_list<std::string_view> spellings) {
  if (std::none_of(spellings.begin(), spellings.end(), [&](std::string_view word) { return lexer.accept(word); })) {
    lexer.unexpected(*spellings.begin());
  }
  lexer.expect('=');
  Expression value = parse_expression(lexer);
  lexer.accept(",");
  return value;
}

}  // namespace

bool names_output_type(const Token& word) {
  return word.is("TYPE") ||
         std::ranges::any_of(kOutputTypes, [&](const Choice<Type>& type) { return word.is(type.name); });
}

InputSectionRule parse_input_section_rule(ScriptLexer& lexer) {
  InputSectionRule rule;
  rule.keep = lexer.accept_call("KEEP", Words::pattern);
  if (lexer.accept_call("INPUT_SECTION_FLAGS", Words::pattern)) parse_section_flags(lexer, rule);
  const SortCalls file_order = accept_sort_calls(lexer);
  rule.sort_files = file_order.keys[0] == SortKey::name;
  rule.reverse_files = file_order.reversed;
  accept_excluded_files(lexer, rule.excluded_files);
  rule.files = parse_file_pattern(lexer);
  file_order.close(lexer);
  if (lexer.accept("(")) {
    do {
      rule.sections.push_back(parse_section_pattern(lexer));
      lexer.accept(",");
    } while (!lexer.accept(")"));
  } else {
    rule.sections.emplace_back();
  }
  if (rule.keep) lexer.expect(')');
  return rule;
}

bool accept_include(ScriptLexer& lexer, const ScriptFinder& find) {
  if (!lexer.accept("INCLUDE", Words::pattern)) return false;
  const std::string path = find(lexer.take_name(Words::file_name, "a file").text);
  if (!status_of(path)) lexer.error("cannot find ", path, " here or on the library search path");
  lexer.include(path);
  return true;
}

void parse_section_body(ScriptLexer& lexer, const ScriptFinder& find, OutputSectionRule& rule) {
  while (!lexer.accept("}")) {
    if (lexer.accept(";") || accept_include(lexer, find)) continue;
    if (lexer.at_end()) lexer.unexpected("'}'");
    parse_section_command(lexer, rule.commands);
  }
}

void parse_attributes_after_body(ScriptLexer& lexer, OutputSectionRule& rule) {
  if (lexer.accept(">")) rule.region = lexer.take_name(Words::section_name, "a memory region").text;
  if (lexer.accept("AT")) {
    lexer.expect('>');
    rule.load_region = lexer.take_name(Words::section_name, "a memory region").text;
    if (rule.load_address) lexer.error(rule.name, " has both a load address and a load region");
  }
  while (lexer.accept(":")) rule.segments.emplace_back(lexer.take_name(Words::section_name, "a segment").text);
  if (lexer.accept("=")) rule.fill = parse_fill(lexer);
  lexer.accept(",");
}

OutputSectionRule parse_output_section_rule(ScriptLexer& lexer, const ScriptFinder& find) {
  OutputSectionRule rule;
  rule.name = lexer.take_name(Words::section_name, "an output section or '}'").text;
  rule.where = lexer.where();

  if (!accept_output_type(lexer, rule) && !lexer.peek(Words::expression).is(":")) {
    if (lexer.peek(Words::expression).is("{")) lexer.unexpected("':'");
    rule.address = parse_expression(lexer);
    accept_output_type(lexer, rule);
  }
  lexer.expect(':');
  parse_attributes_before_body(lexer, rule);
  parse_section_body(lexer, find, rule);
  parse_attributes_after_body(lexer, rule);
  return rule;
}

MemoryRegion parse_memory_region(ScriptLexer& lexer) {
  MemoryRegion region;
  region.names.emplace_back(lexer.take_name(Words::section_name, "a memory region or '}'").text);
  region.where = lexer.where();
  if (lexer.accept("(")) {
    while (!lexer.accept(")")) {
      for (const char letter : lexer.take_name(Words::pattern, "attributes or ')'").text) {
        const char lower = static_cast<char>(letter | ' ');
        if (std::string_view("rwxail!").find(lower) == std::string_view::npos) {
          lexer.error("unknown attribute '", letter, "' of a memory region");
        }
        region.attributes += lower;
      }
    }
  }
  lexer.expect(':');
  region.origin = parse_region_field(lexer, {"ORIGIN", "org", "o"});
  region.length = parse_region_field(lexer, {"LENGTH", "len", "l"});
  return region;
}

SegmentRule parse_segment_rule(ScriptLexer& lexer) {
  SegmentRule rule;
  rule.name = lexer.take_name(Words::section_name, "a segment or '}'").text;
  rule.where = lexer.where();
  rule.type = parse_named_constant(lexer, kSegmentTypes, "segment type");
  while (!lexer.accept(";")) {
    if (lexer.accept("FILEHDR")) {
      rule.has_file_header = true;
    } else if (lexer.accept("PHDRS")) {
      rule.has_program_headers = true;
    } else if (lexer.accept_call("AT")) {
      rule.load_address = parse_last_argument(lexer);
    } else if (lexer.accept_call("FLAGS")) {
      rule.flags = parse_last_argument(lexer);
    } else {
      lexer.unexpected("';'");
    }
  }
  return rule;
}

}  // namespace reweld
