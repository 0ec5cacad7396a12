#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// The times of a link's phases. A span costs two readings of the clock, so they are always taken.
class TimeTrace {
 public:
  // Lasts until it goes out of scope.
  class [[nodiscard]] Span {
   public:
    Span(TimeTrace& trace, size_t event) : trace_(trace), event_(event) {}
    Span(const Span&) = delete;
    ~Span() { trace_.finish(event_); }

   private:
    TimeTrace& trace_;
    size_t event_;
  };

  // `name` must outlive the trace, as a literal does. Any thread may call this.
  Span span(std::string_view name);

  template <class Step>
  auto step(std::string_view name, Step run) {
    const Span timed = span(name);
    return run();
  }

  // Since the trace was made.
  [[nodiscard]] double milliseconds() const;

  // In Chrome's trace format, which Perfetto also opens. Spans that are still open end now.
  void write(const std::string& path) const;

 private:
  struct Event {
    std::string_view name;
    u64 thread = 0;
    double start = 0;
    double end = -1;
  };

  void finish(size_t event);

  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace reweld
