#include "reweld/resolve/symbol_table.h"

#include <doctest/doctest.h>

#include "reweld/resolve/use_list.h"

using namespace reweld;

namespace {

constexpr const char* kCollision = "the symbols one and two have the same hash; rename one";

// Interns a definition of "one", and another input's reference to `name` with the same hash.
void intern_two_inputs(std::string_view name, SymbolTable& symbols) {
  std::array<UseList, 2> lists;
  for (size_t i = 0; i < lists.size(); i++) {
    lists[i] = {std::make_unique<OpenInput>(), {{i == 0 ? "one" : name, hash_text("one")}}};
    lists[i].input->uses.push_back({.roles = i == 0 ? Role::strong : Role::strong_reference});
  }
  intern_all(lists, Workers(1), symbols);
}

}  // namespace

TEST_CASE("interning one name at a time refuses two names with one hash") {
  SymbolTable symbols;
  const SymbolId id = symbols.intern("one", hash_text("one"));
  CHECK(symbols.intern("one", hash_text("one")) == id);
  CHECK_THROWS_WITH_AS(symbols.intern("two", hash_text("one")), kCollision, Error);
}

TEST_CASE("interning all inputs refuses two names with one hash") {
  SymbolTable same;
  intern_two_inputs("one", same);
  CHECK(same.size() == 1);
  SymbolTable different;
  CHECK_THROWS_WITH_AS(intern_two_inputs("two", different), kCollision, Error);
}

TEST_CASE("a name does not find another with its hash") {
  SymbolTable symbols;
  symbols.intern("one", hash_text("two"));
  CHECK(symbols.find(hash_text("two")).has_value());
  CHECK(!symbols.find("two").has_value());
}
