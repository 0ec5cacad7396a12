#pragma once

#include <functional>
#include <string>

#include "reweld/base/files.h"

// Tells the crashes that a file can cause from those that are bugs. A mapped file that is truncated or rewritten makes
// its readers crash, and so does a damaged database.
namespace reweld {

enum class Culprit : char { reweld = 'r', input = 'i', database = 'd', output = 'o' };

struct Fault {
  int signal;
  Culprit culprit;
  const char* path;  // Empty if the culprit is reweld.
};

// `handler` runs within a signal handler. If it returns, the signal takes its course.
void set_fault_handler(void (*handler)(const Fault&));

// While it lives, a file takes the blame for a fault within `bytes`. One that is only read also takes it for any fault
// once it has lost its stamp, because offsets that were checked may have changed since.
class SuspectFile {
 public:
  SuspectFile(Culprit role, std::string path, const FileStamp& stamp, Bytes bytes);
  SuspectFile(const SuspectFile&) = delete;
  ~SuspectFile();

  // Safe in a signal handler. Null if no file explains the fault.
  static const SuspectFile* find(const void* address);
  [[nodiscard]] Fault fault(int signal) const { return {signal, role_, path_.c_str()}; }

 private:
  [[nodiscard]] bool was_rewritten() const;

  Culprit role_;
  std::string path_;
  FileStamp stamp_;
  Bytes bytes_;
  SuspectFile* previous_ = nullptr;
  SuspectFile* next_ = nullptr;
};

// False if `step` crashed. It is then abandoned without unwinding, so it should own nothing. A step that writes may
// have spoilt the heap by then: naming a `suspect` gives the fault handler the chance to start the process again.
[[nodiscard]] bool survives(const std::function<void()>& step, const SuspectFile* suspect = nullptr);

// What an earlier run of this process left in the environment, before it started again.
struct Restart {
  unsigned count = 0;
  Culprit culprit = Culprit::reweld;
  std::string path;
};
inline constexpr const char* kRestartVariable = "REWELD_RETRY";  // The count's digit, the culprit's letter, the path.
Restart last_restart();

}  // namespace reweld
