#include "reweld/base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#ifdef REWELD_HAS_LLVM_DEMANGLER
#include <llvm/Demangle/Demangle.h>
#endif

#include <cstdlib>
#include <memory>

namespace reweld {

std::string demangle(std::string_view name, Detail detail) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const int options = DMGL_AUTO | DMGL_ANSI | (detail == Detail::with_parameters ? DMGL_PARAMS : 0);
  const size_t version = std::min(name.find('@'), name.size());
  const std::string mangled(name.substr(0, version));
  std::unique_ptr<char, decltype(&std::free)> plain(cplus_demangle(mangled.c_str(), options), &std::free);
#ifdef REWELD_HAS_LLVM_DEMANGLER
  // Version scripts are written for libiberty's spelling, so this is only for the names that are too new for it. It
  // has no limit on recursion of its own.
  constexpr size_t kLongestName = 8192;
  if (!plain && mangled.size() <= kLongestName)
    plain.reset(llvm::itaniumDemangle(mangled, detail == Detail::with_parameters));
#endif
  return plain ? plain.get() + std::string(name.substr(version)) : std::string(name);
}

}  // namespace reweld
