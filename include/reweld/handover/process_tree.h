#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct Mapping {
  u64 start = 0;
  u64 end = 0;
  u64 offset = 0;
  u64 device = 0;  // Only for comparing mappings: stat numbers devices in another way.
  u64 inode = 0;
  bool is_code = false;
  std::string path;  // As it was when the file still had a name.
};

// A file of /proc/PROCESS. Empty if the process has ended, or belongs to another user.
std::string process_file(pid_t process, std::string_view name);

// Those that have not ended. The first thread of a process may end before the others.
std::vector<pid_t> threads_of(pid_t process);
std::vector<pid_t> children_of(pid_t process);
std::vector<pid_t> descendants_of(pid_t process);
// By address.
std::vector<Mapping> mappings_of(pid_t process);

}  // namespace reweld
