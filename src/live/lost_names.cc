#include "lost_names.h"

#include <unistd.h>

#include <climits>

#include "reweld/base/error.h"

namespace reweld {
namespace {

std::string target_of_link(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(std::max<ssize_t>(readlink(path.c_str(), target.data(), target.size()), 0));
  return target;
}

}  // namespace

void LostNames::restore(pid_t process) {
  const std::string executable = concat("/proc/", process, "/exe");
  const std::string name = target_of_link(executable);
  if (!name.ends_with(" (deleted)") || access(name.c_str(), F_OK) == 0) return;
  if (target_of_link(name).starts_with("/proc/")) unlink(name.c_str());  // Its process has ended.
  if (symlink(executable.c_str(), name.c_str()) == 0) links_.insert(name);
}

void LostNames::clear() {
  for (const std::string& link : links_) unlink(link.c_str());
  links_.clear();
}

}  // namespace reweld
