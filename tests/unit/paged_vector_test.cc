#include "reweld/base/paged_vector.h"

#include <doctest/doctest.h>

#include <numeric>
#include <vector>

#include "memory_store.h"

using namespace reweld;

namespace {

constexpr u32 kCount = 5000;  // Several pages, the last of them part full.

std::vector<u32> counting(u32 first, u32 count) {
  std::vector<u32> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::vector<u32> stored_in(const Store& store, size_t size) {
  PagedVector<u32> vector(Table::names);
  vector.attach(store, size);
  std::vector<u32> values;
  for (size_t i = 0; i < size; i++) values.push_back(vector[i]);
  return values;
}

// Saves the numbers below kCount, and attaches a vector to them.
struct Attached {
  Attached() {
    PagedVector<u32> flat(Table::names);
    flat.append(counting(0, kCount));
    flat.save(store);
    store.puts = 0;
    vector.attach(store, kCount);
  }

  MemoryStore store;
  PagedVector<u32> vector{Table::names};
};

}  // namespace

TEST_CASE_FIXTURE(Attached,
                  "a paged vector leaves the store alone until it is saved, and then writes only edited pages") {
  vector.set(10, 10);
  vector.set(2000, 7);
  CHECK(vector[2000] == 7);
  CHECK(stored_in(store, kCount) == counting(0, kCount));
  vector.save(store);
  CHECK(store.puts == 1);
  CHECK(stored_in(store, kCount)[2000] == 7);
}

TEST_CASE_FIXTURE(Attached, "a paged vector grows across pages") {
  vector.append(counting(kCount, 3000));
  vector.save(store);
  CHECK(stored_in(store, kCount + 3000) == counting(0, kCount + 3000));
}

TEST_CASE_FIXTURE(Attached, "elements of a paged vector that come back after being removed are zero") {
  vector.pop_back();
  vector.grow_to(kCount + 1);
  CHECK(vector[kCount - 2] == kCount - 2);
  CHECK(vector[kCount - 1] == 0);
  CHECK(vector[kCount] == 0);
}
