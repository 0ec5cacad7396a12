#include "reweld/base/parallel.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "reweld/base/error.h"

using namespace reweld;

TEST_CASE("a parallel loop visits every index once") {
  std::vector<int> visits(1000);
  Workers(4).for_each(visits.size(), [&](size_t i) { visits[i]++; });
  CHECK(std::ranges::count(visits, 1) == 1000);
}

TEST_CASE("a parallel loop throws the error of the lowest index") {
  auto fail_from_seven = [](size_t i) {
    if (i >= 7) fail("index ", i);
  };
  CHECK_THROWS_WITH_AS(Workers(4).for_each(100, fail_from_seven), "index 7", Error);
}
