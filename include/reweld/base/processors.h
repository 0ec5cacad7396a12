#pragma once

#include <optional>
#include <string>
#include <thread>

#include "reweld/base/files.h"

// How much of the machine a link may take.
namespace reweld {

unsigned processors_in_affinity();
// The kernel may leave a new thread waiting behind its busy parent for tens of milliseconds.
void move_to_another_processor(std::thread& thread);
// The processors' worth of time that the control groups allow, rounded up. `membership` is what /proc/self/cgroup says,
// and `root` where the groups are mounted.
std::optional<unsigned> processors_in_quota(std::string_view membership, const std::string& root);
std::optional<unsigned> processors_in_quota();

// make, ninja and cargo keep a byte in a pipe for each job that may still start. The link itself is a job already, and
// each further thread borrows a byte while it has work.
class Jobserver {
 public:
  // Empty unless `flags`, as in MAKEFLAGS, name one that this process can reach.
  static std::optional<Jobserver> named_in(std::string_view flags);

  // Never waits.
  [[nodiscard]] std::optional<char> borrow() const;
  void give_back(char token) const;

 private:
  explicit Jobserver(File pipe) : pipe_(std::move(pipe)) {}
  File pipe_;
};

}  // namespace reweld
