#include "reweld/elf/gdb_spelling.h"

#include <doctest/doctest.h>

#include <string>
#include <utility>

namespace reweld {
namespace {

std::pair<std::string, std::string> gdb_spellings_of(std::string_view name) {
  GdbSpelling spelling;
  spelling.append(name);
  return {spelling.usual, spelling.newer};
}

// The expected texts are those in the indexes that gdb 13 and gdb 18 write themselves.
TEST_CASE("names are spelled as gdb spells them") {
  for (const auto& [written, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"long unsigned int", "unsigned long"},
           {"unsigned", "unsigned int"},
           {"short int", "short"},
           {"B<volatile const S&, S&&>", "B<S const volatile&, S&&>"},
           {"B<B<const char *>>", "B<B<char const*> >"},
           {"B<int S::*, int (S::*)(long int) const>", "B<int S::*, int (S::*)(long) const>"},
           {"B<const char (&)[2][4], char *[2]>", "B<char const (&) [2][4], char* [2]>"},
           {"B<void (*(*)(int))(char)>", "B<void (*(*)(int))(char)>"},
           {"B<const (anonymous namespace)::A*>", "B<(anonymous namespace)::A const*>"},
           {"V<-2, 3U, 5UL, (short int)4, (E)1, (& g)>", "V<-2, 3u, 5ul, (short)4, (E)1, &g>"},
           {"operator const char*", "operator char const*"}}) {
    CHECK(gdb_spellings_of(written) == std::pair<std::string, std::string>(expected, ""));
  }
}

TEST_CASE("a name that gdb cannot parse stays as it is") {
  for (const std::string& name : {std::string("B<B<>, long int>"), std::string("f<main()::<lambda(long int)> >"),
                                  std::string("__int128 unsigned"), std::string("V<'"), std::string(9000, '(')}) {
    CHECK(gdb_spellings_of(name) == std::pair<std::string, std::string>(name, ""));
  }
}

TEST_CASE("a name has two spellings where versions of gdb disagree") {
  using Texts = std::pair<std::string, std::string>;
  CHECK(gdb_spellings_of("function<void(long int)>") == Texts("function<void(long int)>", "function<void(long)>"));
  CHECK(gdb_spellings_of("V<'a'>") == Texts("V<(char)'a'>", "V<(char)97>"));
  CHECK(gdb_spellings_of("operator new []") == Texts("operator new []", "operator new[]"));
}

}  // namespace
}  // namespace reweld
