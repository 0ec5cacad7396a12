#include <elf.h>

#include <algorithm>
#include <set>

#include "parsing.h"
#include "reweld/options/option_table.h"

using namespace reweld;

namespace {

void check_refused(std::string_view line, std::string_view message) {
  check_fails(message, [&] { parse(line); });
}

// The part of docs/options.md that lists the options.
std::string option_tables() {
  std::string text;
  std::string_view last_title;
  std::vector<OptionGroup> groups = option_groups();
  for (const std::string_view last : {"Ignored", "Refused"}) {
    std::stable_partition(groups.begin(), groups.end(), [&](const OptionGroup& group) { return group.title != last; });
  }
  for (const OptionGroup& group : groups) {
    if (std::exchange(last_title, group.title) != group.title) {
      const char* column = group.title == "Ignored" ? "Why" : group.title == "Refused" ? "Advice" : "Effect";
      text += concat("\n## ", group.title, "\n\n| Option | ", column, " |\n|---|---|\n");
    }
    for (const OptionSpec& option : group.options) {
      text += '|';
      for (const std::string& usage : usage_of(option)) text += concat(" `", usage, '`');
      text += " | ";
      for (const char c : option.help) text += concat(c == '_' || c == '$' ? "\\" : "", c);
      text += " |\n";
    }
  }
  return text;
}

}  // namespace

TEST_CASE("a long option takes one dash or two, any unique beginning, and its value joined or apart") {
  for (const char* line :
       {"--soname=x", "-soname=x", "--soname x", "-soname x", "--sona=x", "-sonam x", "-hx", "-h x"}) {
    CHECK_MESSAGE(parse(line).soname == "x", line);
  }
  CHECK(parse("--start a.a --end b.o").inputs[0].group != 0);
  CHECK(parse("-Ttext=100 -Tdata 0x200").section_starts == std::map<std::string, u64>{{".text", 256}, {".data", 512}});
}

TEST_CASE("words that begin with -o or -l are never long options") {
  CHECK(parse("-omagic").output == "magic");
  CHECK(parse("--omagic").paging == Paging::unpaged_and_writable);
  CHECK(parse("-library").inputs[0].name == "ibrary");
  CHECK(parse("-lto").inputs[0].name == "to");
  CHECK(parse("--library=:x.a").inputs[0].name == ":x.a");
}

TEST_CASE("a long option beats a letter with a joined value") {
  CHECK(parse("-export-dynamic").export_dynamic);
  CHECK(parse("-emain").entry == "main");
  CHECK(parse("-melf_i386").arch == &i386_arch());
  CHECK(parse("-L=/x --sysroot=/root/").search_directories[0] == "/root/x");
}

TEST_CASE("letters run together") {
  const Options options = parse("-sEo app -znow");
  CHECK(options.strip == Strip::all);
  CHECK(options.export_dynamic);
  CHECK(options.output == "app");
  CHECK(options.bind_now);
}

TEST_CASE("an optional value must be joined, unless it is a number") {
  CHECK(parse("--build-id md5").inputs.size() == 1);
  CHECK(parse("--build-id=0x01-ab").build_id.fixed_bytes == "\x01\xab");
  CHECK(parse("--threads 3").threads == 3);
  CHECK(parse("--threads 3.o").inputs.size() == 1);
  CHECK(parse("--time-trace -o app").time_trace_file == "app.time-trace");
}

TEST_CASE("a wrong command line says what is wrong") {
  check_refused("--gc-sectons", "did you mean --gc-sections?");
  check_refused("-shard", "did you mean -shared?");
  check_refused("--no-und", "ambiguous option --no-und");
  check_refused("-Wl,-s", "for the compiler");
  check_refused("-o", "-o needs a value");
  check_refused("--gc-sections=yes", "--gc-sections takes no value");
  check_refused("--hash-style=md5", "--hash-style: 'md5' is not one of: sysv, gnu, both");
  check_refused("-z max-page-size=3", "-z max-page-size: 3 is not a power of two");
  check_refused("-z stack-size", "needs a value");
  check_refused("-Ttext=0x10000000000000000", "at most 64 bits");
  check_refused("--mri-script=x", "--mri-script=x is not supported");
  check_refused("-m elf_i386 -z rela", "-z rela is not supported for i386");
  check_refused("--icf=some", "--icf: 'some' is not one of: none, safe, all");
  check_refused("--no-define-common", "needs -shared");
  check_refused("-r -z nosectionheader", "cannot be combined");
  check_refused("--pop-state", "there was no --push-state");
  check_refused("--end-group", "no group was started");
  check_refused("-r -shared", "cannot be combined");
  check_refused("-fPIC", "needs -shared");
}

TEST_CASE("an unknown keyword is a warning") {
  Diagnostics diagnostics;
  parse("-z relo", diagnostics);
  REQUIRE(diagnostics.messages().size() == 1);
  CHECK(diagnostics.messages()[0].text.ends_with("did you mean -z relro?"));
}

TEST_CASE("--version is answered whatever else is named") {
  CHECK(parse("-T missing --version --nonsense").only_version);
}

TEST_CASE("inputs get the flags in force where they stand") {
  const auto inputs = parse("--as-needed --push-state -Bstatic --whole-archive -la --pop-state -lb -b binary c").inputs;
  CHECK((inputs[0].as_needed && inputs[0].static_only && inputs[0].whole_archive));
  CHECK((inputs[1].as_needed && !inputs[1].static_only && !inputs[1].whole_archive && !inputs[1].binary));
  CHECK(inputs[2].binary);
}

TEST_CASE("defaults follow the kind of output") {
  CHECK(parse("-pie").unresolved_in_libraries == Reaction::error);
  CHECK(parse("-shared").unresolved_in_objects == Reaction::ignore);
  CHECK(parse("-z defs -shared").unresolved_in_objects == Reaction::error);
  CHECK(parse("-z defs -shared").unresolved_in_libraries == Reaction::ignore);
  CHECK(parse("--warn-unresolved-symbols").unresolved_in_objects == Reaction::warn);
  CHECK(parse("-nostdlib -La").search_directories == Strings{"a"});
  CHECK(parse("-m elf_i386").search_directories != parse("-m elf_x86_64").search_directories);
  CHECK(parse("-z now -z nodelete -z lazy").dynamic_flags_1 == DF_1_NODELETE);
}

TEST_CASE("the run path keeps empty parts, drops repeats and falls back on LD_RUN_PATH") {
  setenv("LD_RUN_PATH", "/env", 1);
  CHECK(parse("-rpath a: -rpath=b -R /tmp -rpath b").run_path == "a::b:/tmp");
  const Options from_environment = parse("a.o");
  unsetenv("LD_RUN_PATH");
  CHECK(from_environment.run_path == "/env");
  CHECK(from_environment.exports_fingerprint != parse("a.o").exports_fingerprint);
}

TEST_CASE("the fingerprint ignores spelling, inputs and ways of working") {
  CHECK(parse("-shared -h x a.o -La -o one -plugin-opt=1 --explain").fingerprint ==
        parse("-Bshareable --soname=x -lb -O2 -Map=m --threads=2").fingerprint);
  std::set<Hash> seen;
  for (const char* line : {"a.o", "-h x", "-h y", "-e x", "--fatal-warnings", "--warn-common", "-z defs",
                           "-z now -z lazy", "-z lazy -z now", "--defsym=a=1", "--defsym=a=2"}) {
    CHECK_MESSAGE(seen.insert(parse(line).fingerprint).second, line);
  }
}

TEST_CASE("scripts count in the fingerprints by their content") {
  const Options first = parse_with_file("--version-script", "{ a; };");
  CHECK(first.exports_fingerprint == parse_with_file("--version-script", "{ a; };").exports_fingerprint);
  CHECK(first.exports_fingerprint != parse_with_file("--version-script", "{ b; };").exports_fingerprint);
  CHECK(first.exports_fingerprint != parse_with_file("--dynamic-list", "{ a; };").exports_fingerprint);
  CHECK(first.fingerprint == parse_with_file("--version-script", "{ b; };").fingerprint);
  CHECK(parse_with_file("-T", "a = 1;").fingerprint == parse_with_file("-T", "a = 1;").fingerprint);
  CHECK(parse_with_file("-T", "a = 1;").fingerprint != parse_with_file("-T", "a = 2;").fingerprint);
}

TEST_CASE("response files are quoted as for GNU tools, and nest") {
  const ScratchDirectory scratch;
  write_file(scratch / "inner", "\xef\xbb\xbf'a b'\r\n\r\n\"c'd\" e\\ f \\\r\n '' g\"\\\"\"h");
  write_file(scratch / "outer", concat("x @", scratch / "inner", " y"));
  CHECK(expand_response_files({"@" + scratch / "outer", "@loader_path"}) ==
        Strings{"x", "a b", "c'd", "e f", "", "g\"h", "y", "@loader_path"});
}

TEST_CASE("response files that cannot end, or are no text, are refused") {
  const ScratchDirectory scratch;
  const auto check = [&](std::string_view content, std::string_view message) {
    write_file(scratch / "0", content);
    check_fails(message, [&] { expand_response_files({"@" + scratch / "0"}); });
  };
  check("@" + scratch / "./0", "includes itself");
  check("'a", "quote is not closed");
  check("\xff\xfe-", "UTF-16");
  check("@/dev/zero", "not a text file");
  for (int i = 1; i < 70; ++i) {
    const std::string next = concat(" @", scratch / concat(i + 1));
    write_file(scratch / concat(i), next + next);
  }
  check("@" + scratch / "1", "nest more than 64 deep");
  check("@" + scratch / "30", "more than 10000 response files");
}

TEST_CASE("each name belongs to one option, and each supported option does something") {
  std::set<std::string> seen;
  for (const OptionGroup& group : option_groups()) {
    for (const OptionSpec& option : group.options) {
      CHECK((option.apply == nullptr) == (option.role == OptionRole::ignored || option.role == OptionRole::refused));
      for (const std::string_view name : split(option.names, ' ')) {
        CHECK_MESSAGE(seen.emplace(name.substr(name.starts_with("--") ? 1 : 0)).second, std::string(name));
      }
    }
  }
}

TEST_CASE("docs/options.md lists the option table") {
  // The build puts a copy of the page beside this program.
  const std::string directory = directory_of(resolved_path("/proc/self/exe"));
  const std::string tables = option_tables();
  if (read_file(directory + "/options.md").ends_with(tables)) return;
  write_file(directory + "/option-tables.md", tables);
  FAIL("the page must end with the content of ", directory, "/option-tables.md");
}
