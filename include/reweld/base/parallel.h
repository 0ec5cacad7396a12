#pragma once

#include <algorithm>
#include <functional>

#include "reweld/base/types.h"

namespace reweld {

// Parallel loops on plain threads. oneTBB exists only as a shared library, and loading it and the shared C++ runtime
// takes longer than a link that changes nothing.
class Workers {
 public:
  // 0 means one thread for each processor that this process may use.
  explicit Workers(unsigned count);

  [[nodiscard]] unsigned count() const { return count_; }

  // Hands out indices in rising order. If calls throw, the exception of the lowest index is thrown again.
  void for_each(size_t count, const std::function<void(size_t)>& body) const;

  // For bodies too cheap to hand out one at a time.
  template <class Body>
  void for_each_in_batches(size_t count, Body body) const {
    constexpr size_t kBatch = 4096;
    for_each((count + kBatch - 1) / kBatch, [&](size_t batch) {
      for (size_t i = batch * kBatch, end = std::min(count, i + kBatch); i < end; i++) body(i);
    });
  }

 private:
  unsigned count_;
};

}  // namespace reweld
