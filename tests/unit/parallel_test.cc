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

TEST_CASE("loops nest within tasks") {
  const Workers workers(4);
  std::vector<int> visits(3000);
  auto visit_from = [&](size_t first) { workers.for_each(1000, [&](size_t i) { visits[first + i]++; }); };
  for (int round = 0; round < 50; round++)
    workers.side_by_side({[&] { visit_from(0); }, [&] { visit_from(1000); }, [&] { visit_from(2000); }});
  CHECK(std::ranges::count(visits, 50) == 3000);
}
