#include <doctest/doctest.h>

#include <string_view>
#include <vector>

#include "reweld/inputs/inputs.h"

using namespace reweld;

namespace {

using Matches = std::vector<u32>;

// One object for each pair of letters: its name, then its content.
std::vector<InputKey> objects(std::string_view pairs) {
  std::vector<InputKey> inputs;
  for (size_t at = 0; at < pairs.size(); at += 3) {
    inputs.push_back({.content = hash_text(pairs.substr(at + 1, 1)),
                      .name = hash_text(pairs.substr(at, 1)),
                      .kind = InputKind::object});
  }
  return inputs;
}

Matches match(std::string_view before, std::string_view now) { return match_inputs(objects(before), objects(now)); }

}  // namespace

TEST_CASE("inputs are matched by content, whatever their names") {
  CHECK(match("a1 b2 c3", "x1 y2 z3") == Matches{0, 1, 2});
  CHECK(match("a1 b2 c3", "a2 b3") == Matches{1, 2});
}

TEST_CASE("a changed input is matched by name, and failing that by position") {
  CHECK(match("a1 b2 c3", "a1 n8 b9 c3") == Matches{0, kUnmatched, 1, 2});
  CHECK(match("a1 b2 c3", "x1 y9 z3") == Matches{0, 1, 2});
}

TEST_CASE("an input that moved past others is new, and the rest keep their order") {
  CHECK(match("a1 b2 c3 d4", "d4 a1 b2 c3") == Matches{kUnmatched, 0, 1, 2});
}

TEST_CASE("each of several equal inputs is matched once") {
  CHECK(match("a1 a1", "a1 a1 a1") == Matches{0, 1, kUnmatched});
  CHECK(match("", "a1") == Matches{kUnmatched});
}

TEST_CASE("an object does not continue an archive member") {
  std::vector<InputKey> members = objects("a1");
  members[0].lazy = true;
  CHECK(match_inputs(members, objects("a1")) == Matches{kUnmatched});
}
