#include "reweld/base/parallel.h"

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace reweld {
namespace {

unsigned usable_processors() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

}  // namespace

struct Workers::Loop {
  const std::function<void(size_t)>& body;
  const size_t count;
  std::atomic<size_t> next = 0;
  // The rest is guarded by the pool's mutex.
  unsigned threads_within = 0;
  size_t failed_index = count;
  std::exception_ptr failure;
};

class Workers::Pool {
 public:
  ~Pool() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(Loop& loop, size_t threads_wanted) {
    std::unique_lock lock(mutex_);
    start_threads(threads_wanted - 1);
    loops_.push_back(&loop);
    changed_.notify_all();
    take_part(loop, lock);
    // A task of an older loop might take long, or need a lock that this thread holds.
    while (loop.threads_within != 0) help_or_wait(&loop, lock);
    std::erase(loops_, &loop);
  }

 private:
  // The caller takes part in its loop, so the work gets done however few there are.
  void start_threads(size_t count) try {
    while (!was_refused_ && threads_.size() < count) threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    was_refused_ = true;
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (!stopping_) help_or_wait(nullptr, lock);
  }

  // Only with loops that began after `own`. The oldest comes first, since its tasks are the largest.
  void help_or_wait(const Loop* own, std::unique_lock<std::mutex>& lock) {
    const auto first = own == nullptr ? loops_.begin() : std::ranges::find(loops_, own);
    const auto open = std::find_if(first, loops_.end(), [](const Loop* loop) { return loop->next < loop->count; });
    open == loops_.end() ? changed_.wait(lock) : take_part(**open, lock);
  }

  void take_part(Loop& loop, std::unique_lock<std::mutex>& lock) {
    loop.threads_within++;
    lock.unlock();
    for (size_t i = loop.next++; i < loop.count; i = loop.next++) {
      try {
        loop.body(i);
      } catch (...) {
        loop.next = loop.count;
        const std::lock_guard guard(mutex_);
        if (i < loop.failed_index) loop.failure = std::current_exception();
        loop.failed_index = std::min(loop.failed_index, i);
      }
    }
    lock.lock();
    if (--loop.threads_within == 0) changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> loops_;  // The oldest first.
  std::vector<std::thread> threads_;
  bool was_refused_ = false;
  bool stopping_ = false;
};

Workers::Workers(unsigned count)
    : count_(count != 0 ? count : usable_processors()), pool_(count_ > 1 ? std::make_unique<Pool>() : nullptr) {}

Workers::~Workers() = default;

void Workers::for_each(size_t count, const std::function<void(size_t)>& body) const {
  if (!pool_ || count <= 1) {
    for (size_t i = 0; i < count; i++) body(i);
    return;
  }
  Loop loop{body, count};
  pool_->run(loop, std::min<size_t>(count_, count));
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace reweld
