#include "reweld/base/parallel.h"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "reweld/base/processors.h"
#include "reweld/base/text.h"

namespace reweld {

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
  explicit Pool(bool is_considerate) : is_considerate_(is_considerate) {
    if (make_flags_.empty()) make_flags_ = environment_variable("MAKEFLAGS");
  }
  ~Pool() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void call_for(size_t helpers) {
    const std::lock_guard lock(mutex_);
    helpers_wanted_ = std::max(helpers_wanted_, helpers);
    if (threads_.empty()) start_thread();
  }

  // The caller takes part in its loop, so the work gets done however few threads there are.
  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    loops_.push_back(&loop);
    changed_.notify_all();
    take_part(loop, lock);
    // A task of an older loop might take long, or need a lock that this thread holds.
    while (loop.threads_within != 0) {
      Loop* const open = find_open(std::ranges::find(loops_, &loop));
      open == nullptr ? changed_.wait(lock) : take_part(*open, lock);
    }
    std::erase(loops_, &loop);
  }

 private:
  void start_thread() try {
    if (threads_.size() < most_threads_) move_to_another_processor(threads_.emplace_back([this] { serve(); }));
  } catch (const std::system_error&) {
    most_threads_ = threads_.size();
  }

  void look_up_limits(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    size_t helpers = 0;
    std::optional<Jobserver> named;
    try {
      named = Jobserver::named_in(make_flags_);
      helpers = processors_in_quota().value_or(UINT32_MAX) - 1;
    } catch (const std::exception&) {
      // One thread is within any limit.
    }
    lock.lock();
    most_threads_ = helpers;
    jobserver_ = std::move(named);
  }

  // The first thread looks up the limits and starts the others, so that the link goes on meanwhile.
  void serve() {
    constexpr std::chrono::milliseconds kRetry{5};
    std::unique_lock lock(mutex_);
    if (std::exchange(is_considerate_, false)) look_up_limits(lock);
    while (!stopping_ && most_threads_ != 0) {
      while (threads_.size() < std::min(helpers_wanted_, most_threads_)) start_thread();
      Loop* const open = find_open(loops_.begin());
      if (open == nullptr) {
        changed_.wait(lock);
      } else if (!jobserver_) {
        take_part(*open, lock);
      } else if (const std::optional<char> token = jobserver_->borrow()) {
        take_part(*open, lock);
        // The loop's owner cannot go on, and so cannot exit, before the lock is released.
        jobserver_->give_back(*token);
      } else {
        changed_.wait_for(lock, kRetry);
      }
    }
  }

  // The oldest comes first, since its tasks are the largest.
  Loop* find_open(std::vector<Loop*>::iterator first) {
    const auto open = std::find_if(first, loops_.end(), [](const Loop* loop) { return loop->next < loop->count; });
    return open == loops_.end() ? nullptr : *open;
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
  bool is_considerate_;  // The limits are yet to be looked up.
  // Copied, since a plugin may be changing the environment when a thread needs them.
  std::string make_flags_{environment_variable("CARGO_MAKEFLAGS")};
  size_t helpers_wanted_ = 0;
  size_t most_threads_ = SIZE_MAX;
  std::optional<Jobserver> jobserver_;
  bool stopping_ = false;
};

Workers::Workers(unsigned count)
    : count_(count != 0 ? count : processors_in_affinity()),
      pool_(count_ > 1 ? std::make_unique<Pool>(count == 0) : nullptr) {}

Workers::~Workers() = default;

const Workers& Workers::only_if(bool is_worthwhile) const {
  static const Workers one_thread(1);
  return is_worthwhile ? *this : one_thread;
}

void Workers::start_early() const {
  if (pool_) pool_->call_for(1);
}

void Workers::for_each(size_t count, const std::function<void(size_t)>& body) const {
  if (!pool_ || count <= 1) {
    for (size_t i = 0; i < count; i++) body(i);
    return;
  }
  Loop loop{body, count};
  pool_->call_for(std::min<size_t>(count_, count) - 1);
  pool_->run(loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace reweld
