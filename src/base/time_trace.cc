#include "reweld/base/time_trace.h"

#include <unistd.h>

#include "reweld/base/files.h"
#include "reweld/base/json.h"

namespace reweld {

double TimeTrace::milliseconds() const {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - origin_).count();
}

TimeTrace::Span TimeTrace::span(std::string_view name) {
  const std::lock_guard lock(mutex_);
  events_.push_back({.name = name, .thread = static_cast<u64>(gettid()), .start = milliseconds()});
  return {*this, events_.size() - 1};
}

void TimeTrace::finish(size_t event) {
  const std::lock_guard lock(mutex_);
  events_[event].end = milliseconds();
}

void TimeTrace::write(const std::string& path) const {
  constexpr double kMicrosecondsEach = 1000;
  const std::lock_guard lock(mutex_);
  const double now = milliseconds();
  std::vector<JsonObject> events;
  for (const Event& event : events_) {
    const double end = event.end < 0 ? now : event.end;
    events.emplace_back()
        .text("name", event.name)
        .text("ph", "X")
        .number("pid", getpid())
        .number("tid", event.thread)
        .decimal("ts", event.start * kMicrosecondsEach)
        .decimal("dur", (end - event.start) * kMicrosecondsEach);
  }
  write_file(path, JsonObject().objects("traceEvents", events).line());
}

}  // namespace reweld
