#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "reweld/base/types.h"

namespace reweld {

// Parallel loops on plain threads. oneTBB exists only as a shared library, and loading it and the shared C++ runtime
// takes longer than a link that changes nothing. Threads start when a loop first has work for them. Loops may nest.
class Workers {
 public:
  // 0 means one thread for each processor that this process may use, within its control group's quota and as far as
  // the build's jobserver allows.
  explicit Workers(unsigned count);
  Workers(const Workers&) = delete;
  ~Workers();

  [[nodiscard]] unsigned count() const { return count_; }

  // These, or else the calling thread alone.
  [[nodiscard]] const Workers& only_if(bool is_worthwhile) const;

  // For a loop that is soon to come, and too short to wait for a thread to start.
  void start_early() const;

  // Hands out indices in rising order. If calls throw, the exception of the lowest index is thrown again.
  void for_each(size_t count, const std::function<void(size_t)>& body) const;

  // For bodies too cheap to hand out one at a time.
  template <size_t kBatch = 4096, class Body>
  void for_each_in_batches(size_t count, Body body) const {
    for_each((count + kBatch - 1) / kBatch, [&](size_t batch) {
      for (size_t i = batch * kBatch, end = std::min(count, i + kBatch); i < end; i++) body(i);
    });
  }

  // A thread that is done with its task helps with the loops of the others.
  void side_by_side(std::initializer_list<std::function<void()>> tasks) const {
    for_each(tasks.size(), [&](size_t i) { tasks.begin()[i](); });
  }

 private:
  struct Loop;
  class Pool;

  unsigned count_;
  std::unique_ptr<Pool> pool_;  // Null if there is one thread.
};

}  // namespace reweld
