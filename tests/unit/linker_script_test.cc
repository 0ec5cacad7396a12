#include "parsing.h"
#include "reweld/script/layout_script.h"

using namespace reweld;

namespace {

i64 value_of(std::string_view expression) {
  const Options options = parse_with_file("-T", concat("a = ", expression, ';'));
  return static_cast<i64>(
      constant_value(std::get<ScriptAssignment>(options.layout_script->commands.at(0)).value).value());
}

void check_script_refused(std::string_view text, std::string_view message) {
  check_fails(message, [&] { parse_with_file("-T", text); });
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

}  // namespace

TEST_CASE("a library's script names inputs, which inherit its flags") {
  Options options = parse("--whole-archive -lc");
  const Hash before = options.fingerprint;
  const auto inputs = apply_input_script(
      options, "libc.so", "/* x */ OUTPUT_FORMAT(elf32-i386)\r\nGROUP ( /a+.so.6, AS_NEEDED(b.so -lc) \"d e.a\")",
      options.inputs[0]);
  REQUIRE(inputs.size() == 4);
  CHECK((inputs[0].name == "/a+.so.6" && inputs[0].kind == InputArgument::Kind::file && !inputs[0].as_needed));
  CHECK((inputs[1].kind == InputArgument::Kind::script_file && inputs[1].as_needed && inputs[1].named_by == "libc.so"));
  CHECK((inputs[2].kind == InputArgument::Kind::library && inputs[2].name == "c"));
  CHECK((inputs[3].name == "d e.a" && inputs[3].whole_archive && inputs[3].group != 0));
  CHECK(options.fingerprint == before);
  CHECK(options.arch == nullptr);
}

TEST_CASE("absolute names get the sysroot only in a script that is under it") {
  Options options = parse("--sysroot=/sys/root");
  CHECK(apply_input_script(options, "/sys/root/lib/c.so", "INPUT(/a)", {})[0].name == "/sys/root/a");
  CHECK(apply_input_script(options, "/sys/rooted/c.so", "INPUT(/a)", {})[0].name == "/a");
  CHECK(apply_input_script(options, "c.so", "INPUT(=/a)", {})[0].name == "/sys/root/a");
}

TEST_CASE("options beat ENTRY and OUTPUT") {
  CHECK(parse_with_file("-T", "ENTRY(go) OUTPUT(x)").entry == "go");
  const Options options = parse_with_file("-e start -o app -T", "ENTRY(go) OUTPUT(x) EXTERN(a, b c)");
  CHECK(options.entry == "start");
  CHECK(options.output == "app");
  CHECK(options.undefined == Strings{"a", "b", "c"});
}

TEST_CASE("expressions have C's precedence and GNU ld's numbers") {
  CHECK(value_of("1+2*3<<1|1") == 15);
  CHECK(value_of("10-3-2") == 5);
  CHECK(value_of("-7/2") == -3);
  CHECK(value_of("0?1:2>1&&!0?3:4") == 3);
  CHECK(value_of("0x10K + 1M + 010 + 0ffh + 11b") == 16 * 1024 + 1024 * 1024 + 8 + 255 + 3);
  CHECK(value_of("ALIGN(13, 6) + MAX(1, 2) + LOG2CEIL(5) + (~0 & 1)") == 18 + 2 + 3 + 1);
  CHECK(value_of("(1<<63)/-1") == INT64_MIN);
}

TEST_CASE("only assignments that a patch can evaluate leave the layout alone") {
  const Options simple = parse_with_file("--defsym=a=4+b-1 -T", "PROVIDE_HIDDEN(\"c d\" = 2);");
  CHECK_FALSE(simple.chooses_addresses());
  CHECK(symbol_offset_by(std::get<ScriptAssignment>(simple.layout_script->commands.at(0)).value) == "b");
  const auto& provided = std::get<ScriptAssignment>(simple.layout_script->commands.at(1));
  CHECK((provided.name == "c d" && provided.provide && provided.hidden));
  for (const char* text : {"a = b - c;", "a = 1; a += 1;", "a = 1; b = a;", "a = 1/0;", "ASSERT(1, \"x\")"}) {
    CHECK_MESSAGE(parse_with_file("-T", text).chooses_addresses(), text);
  }
}

TEST_CASE("an output section's description is read whole") {
  const Options options = parse_with_file("-T", R"(
    MEMORY { rom (RX!w) : org = 0, l = 1K }
    SECTIONS {
      .text start (NOLOAD):AT(4) ALIGN(8){ a=.;KEEP(lib.a:*(SORT(EXCLUDE_FILE(*x.o) .t.*), .u)) BYTE(1) } >rom :code =0x90
      /DISCARD/ : { *(.note*) }
    })");
  CHECK(options.layout_script->replaces_default_layout);
  CHECK(options.layout_script->regions.at(0).attributes == "rx!w");
  const auto& text = std::get<OutputSectionRule>(options.layout_script->commands.at(0));
  CHECK((text.address->name == "start" && text.type == OutputSectionRule::Type::no_load));
  CHECK((text.load_address->number == 4 && text.alignment->number == 8));
  CHECK((text.region == "rom" && text.segments == Strings{"code"} && text.fill->bytes == "\x90"));
  const auto& rule = std::get<InputSectionRule>(text.commands.at(1));
  CHECK((rule.keep && rule.files.matches("lib.a", "m.o") && !rule.files.matches("", "m.o")));
  CHECK((rule.sections.at(0).first_key == SortKey::name && rule.sections[0].excluded_files.size() == 1));
  CHECK(rule.sections.at(1).name.matches(".u"));
  CHECK(std::get<OutputSectionRule>(options.layout_script->commands.at(1)).discards());
}

TEST_CASE("a wrong script is refused with its line") {
  check_script_refused("\n\nSECTIONS { .a { } }", "script:3: expected ':'");
  check_script_refused("SECTIONS {\n OVERLAY : { .a { } >ram } }",
                       "script:2: only the whole overlay can name a region");
  check_script_refused("SECTIONS { .a : { *(.a)\n", "script:1: expected '}', but the file ends");
  check_script_refused("a = 1\nb = 2;", "script:2: expected ';'");
  check_script_refused("a = 12z;", "12z is not a number");
  check_script_refused("a = SIZE(.a);", "unknown function SIZE");
  check_script_refused("/* a", "comment is not closed");
  check_script_refused("OUTPUT_FORMAT(pei-i386)", "not supported");
  check_script_refused("INCLUDE missing", "script:1: cannot find missing");
}

TEST_CASE("scripts that would exhaust the stack are refused") {
  check_script_refused("a = " + repeated("(", 100'000), "nested more than 200 deep");
  check_script_refused("a = " + repeated("1+", 100'000), "more than 1000 operations deep");
  check_script_refused("INPUT(" + repeated("AS_NEEDED(", 100'000), "nested more than 200 deep");
  const ScratchDirectory scratch;
  write_file(scratch / "a", "INCLUDE b");
  write_file(scratch / "b", "\nINCLUDE a");
  check_fails("b:2: " + scratch / "a includes itself", [&] { parse(concat("-T a -L", scratch.path())); });
}

TEST_CASE("what only looks like a comment, a function or a section's type") {
  for (const char* text : {"SECTIONS { .text : { build/*.o(.text) /opt/*.o } }", "SECTIONS { .x : { ASCIZ \"\" } }",
                           "BASE = 1; SECTIONS { .x BASE (DSECT) : { *(.x) } }", "x = DEFINED(TYPE);"})
    CHECK_NOTHROW_MESSAGE(parse_with_file("-T", text), text);
  check_script_refused("x = 0x40000000000000K;", "does not fit in 64 bits");
  check_script_refused("x /* = 1;", "a comment is not closed");
}
