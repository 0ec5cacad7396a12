#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "reweld/options/error_script.h"

namespace reweld {

std::string run_error_script(const Options& options, std::string kind, std::string name) {
  std::string program = options.error_script;
  if (program.empty()) return "";
  const std::array<char*, 4> words{program.data(), kind.data(), name.data(), nullptr};
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ))
    return concat("\n>>> cannot run ", program, ": ", std::strerror(error));
  waitpid(child, nullptr, 0);
  return "";
}

}  // namespace reweld
