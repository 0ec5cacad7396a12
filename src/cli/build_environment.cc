#include "reweld/cli/build_environment.h"

#include <unistd.h>

#include <cerrno>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/hash.h"
#include "reweld/base/text.h"
#include "reweld/preload/protocol.h"

namespace reweld {
namespace {

std::string own_executable() { return resolved_path("/proc/self/exe"); }

std::optional<std::string> find_helpers() {
  const std::string home = directory_of(own_executable());
  for (const char* libexec : {"libexec", REWELD_LIBEXEC_FROM_BIN}) {  // In the build tree, and installed.
    std::string directory = resolved_path(concat(home, '/', libexec, "/reweld"));
    if (status_of(directory + "/preload/libreweld-run.so")) return directory;
  }
  return std::nullopt;
}

std::string helper_directory() {
  if (std::optional<std::string> directory = find_helpers()) return *directory;
  fail("cannot find ",
       resolved_path(concat(directory_of(own_executable()), '/', REWELD_LIBEXEC_FROM_BIN, "/reweld/preload")),
       "\n>>> install reweld with `meson install`, or make a symbolic link to the executable instead of a copy");
}

// LD_PRELOAD has no way to quote, so a directory with an awkward name is reached through a symbolic link.
std::string preload_directory(const BuildLedger& ledger) {
  constexpr const char* kAwkward = " :$";
  std::string directory = helper_directory() + "/preload";
  if (directory.find_first_of(kAwkward) == std::string::npos) return directory;
  std::string link = concat(ledger.directory(), "/preload-", hex(hash_text(directory).low));
  if (link.find_first_of(kAwkward) != std::string::npos) fail("LD_PRELOAD cannot hold the name ", directory);
  if (symlink(directory.c_str(), link.c_str()) != 0 && errno != EEXIST) fail_with_errno("create", link);
  return link;
}

}  // namespace

std::vector<std::string> build_environment(const BuildLedger& ledger, Tracing tracing) {
  const std::string start = preload_directory(ledger) + "/$PLATFORM/libreweld-";
  const std::string tracer = start + "writes.so";
  std::string libraries;
  // An enclosing build may have another reweld, but still needs to know what is written.
  preload::for_each_path(std::string(environment_variable("LD_PRELOAD")).c_str(), ": ", [&](const char* path) {
    if (preload::is_named(path, "libreweld-writes.so")) tracing = Tracing::writes;
    if (!preload::is_named(path, "libreweld-*")) libraries += concat(path, ':');
  });
  return {
      concat("LD_PRELOAD=", libraries, start, "run-before-libasan.so", tracing == Tracing::writes ? ':' + tracer : ""),
      concat(preload::kExecutableVariable, '=', own_executable())};
}

bool has_helpers() { return find_helpers().has_value(); }

std::string build_linker() { return helper_directory() + "/run/ld"; }

std::vector<std::string> live_words(LiveSettings settings) {
  settings.linker = own_executable();
  return settings.to_words(helper_directory() + "/reweld-live");
}

}  // namespace reweld
