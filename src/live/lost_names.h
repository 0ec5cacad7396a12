#pragma once

#include <sys/types.h>

#include <set>
#include <string>

namespace reweld {

// Once a link has replaced a running executable, the kernel calls it "PATH (deleted)", and gdb gives up on a process
// whose file it cannot open by that name. This keeps a symbolic link there for as long as it lives.
class LostNames {
 public:
  LostNames() = default;
  LostNames(const LostNames&) = delete;
  ~LostNames() { clear(); }

  void restore(pid_t process);
  void clear();

 private:
  std::set<std::string> links_;
};

}  // namespace reweld
