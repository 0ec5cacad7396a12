#include "parsing.h"

using namespace reweld;

namespace {

VersionScript versions(std::string_view text) { return parse_with_file("--version-script", text).version_script; }

}  // namespace

TEST_CASE("an exact name beats a glob, which beats a lone star") {
  const VersionScript script = versions(R"(
    A { global: first; f*; local: fa*; hidden; *; };  # A comment.
    B { global: first; fo*; h*; l?[a-c]; local: f; } A;)");
  CHECK(script.version_of("first") == 2);
  CHECK(script.version_of("far") == 2);
  CHECK(script.version_of("foo") == 3);
  CHECK(script.version_of("f") == 0);
  CHECK(script.version_of("hidden") == 0);
  CHECK(script.version_of("lab") == 3);
  CHECK(script.version_of("lad") == 0);
  CHECK(script.versions()[1].parents == Strings{"A"});
  CHECK(script.exact_global_names() == Strings{"first", "first"});
}

TEST_CASE("an anonymous version only chooses what is exported") {
  const VersionScript script = versions("{global:local;extern;\"a*\";local:b*;};");
  CHECK(script.versions().empty());
  for (const char* name : {"local", "extern", "a*"}) CHECK(script.version_of(name) == 1);
  CHECK(script.version_of("bc") == 0);
  CHECK_FALSE(script.version_of("ab"));
}

TEST_CASE("extern C++ matches demangled names") {
  const VersionScript script = versions(R"x(V { extern "C++" { io::*; "f(int, char*)" }; local: *; };)x");
  CHECK(script.version_of("_ZN2io3getEv") == 2);
  CHECK(script.version_of("_Z1fiPc") == 2);
  CHECK(script.version_of("_Z1fic") == 0);
  CHECK(script.exact_global_names().empty());
}

TEST_CASE("versions may come from a linker script or from the soname") {
  CHECK(parse_with_file("-T", "VERSION { V { a; }; }").version_script.version_of("a") == 2);
  const VersionScript script = parse_with_file("--default-symver -h x.so --version-script", "V { a; };").version_script;
  CHECK(script.versions().back().name == "x.so");
  CHECK(script.version_of("a") == 2);
  CHECK(script.version_of("b") == 3);
}

TEST_CASE("a wrong version script is refused with its line") {
  const auto check = [](std::string_view text, std::string_view message) {
    check_fails(message, [&] { versions(text); });
  };
  check("A { a; };\nA { b; };", "script:2: version A is defined twice");
  check("{ a; };\nA { b; };", "script:2: an anonymous version");
  check("A { a; } B;", "version B is inherited from");
  check("A {\na\nb; };", "script:3: expected ';', but found 'b'");
  check("A { a; }\n", "script:1: expected ';', but the file ends");
  check("A { extern \"Java\" { a; }; };", "not supported");
}

TEST_CASE("dynamic lists add up") {
  const Options options =
      parse_with_file("--export-dynamic-symbol=g* --dynamic-list-cpp-new --dynamic-list", "{ a; };");
  for (const char* name : {"a", "go", "_Znwm"}) CHECK(options.dynamic_list.matches(name));
  CHECK_FALSE(options.dynamic_list.matches("b"));
  CHECK(options.has_dynamic_list);
  CHECK_FALSE(parse("--export-dynamic-symbol=a").has_dynamic_list);
}

TEST_CASE("globs are found by either literal end, or by none") {
  SymbolPatterns patterns;
  u32 rank = 0;
  for (const char* glob : {"open_*", "o*_file", "*[0-9]", "*_at\\*", "*mid*", "op*"})
    patterns.add({Glob(glob)}, rank++);
  for (const auto& [name, best] :
       {std::pair("open_file", 0U), {"old_file", 1U}, {"op7", 2U}, {"x_at*", 3U}, {"amidst", 4U}, {"op", 5U}})
    CHECK(patterns.best_rank(name) == best);
  CHECK_FALSE(patterns.matches("o"));
}
