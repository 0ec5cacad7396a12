#pragma once

#include <map>
#include <vector>

#include "reweld/base/store.h"

namespace reweld {

struct MemoryStore final : Store {
  [[nodiscard]] Bytes get(const Key& key) const override {
    const auto found = records.find({key.table, key.index});
    return found == records.end() ? Bytes{} : Bytes(found->second);
  }
  void put(const Key& key, Bytes value) override {
    records[{key.table, key.index}].assign(value.begin(), value.end());
    puts++;
  }
  void erase(const Key& key) override { records.erase({key.table, key.index}); }

  std::map<std::pair<Table, u32>, std::vector<u8>> records;
  int puts = 0;
};

}  // namespace reweld
