#pragma once

#include <map>
#include <span>
#include <vector>

#include "reweld/base/store.h"
#include "reweld/layout/output_section.h"

namespace reweld {

// Room for thunks among the code.
struct Island {
  SectionExtent extent;
  SectionId section = SectionId::none;
  u32 thunk_count = 0;
};

struct Thunk {
  Hash key;  // What it leads to, by a name that stays when that moves.
  Address target{};
  u32 position = 0;  // Within its island.
  u32 is_landing = 0;
};

class ThunkTable {
 public:
  std::vector<Island> islands;

  // Sorted by key.
  [[nodiscard]] std::span<const Thunk> of(u32 island) const {
    if (const auto found = changed_.find(island); found != changed_.end()) return found->second;
    return store_ == nullptr ? std::span<const Thunk>() : store_->get_array<Thunk>({Table::thunks, island});
  }
  void set(u32 island, std::vector<Thunk> thunks) {
    islands[island].thunk_count = thunks.size();
    changed_[island] = std::move(thunks);
  }

  void attach(const Store& store) { store_ = &store; }
  void save(Store& store) const {
    for (const auto& [island, thunks] : changed_) store.put({Table::thunks, island}, bytes_of_all(thunks));
  }

 private:
  const Store* store_ = nullptr;
  std::map<u32, std::vector<Thunk>> changed_;
};

}  // namespace reweld
