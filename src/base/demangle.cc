#include "reweld/base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace reweld {

std::string demangle(std::string_view name, Detail detail) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const int options = DMGL_AUTO | DMGL_ANSI | (detail == Detail::with_parameters ? DMGL_PARAMS : 0);
  const size_t version = std::min(name.find('@'), name.size());
  const std::unique_ptr<char, decltype(&std::free)> plain(
      cplus_demangle(std::string(name.substr(0, version)).c_str(), options), &std::free);
  return plain ? plain.get() + std::string(name.substr(version)) : std::string(name);
}

}  // namespace reweld
