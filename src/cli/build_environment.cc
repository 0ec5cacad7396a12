#include "reweld/cli/build_environment.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <tuple>

#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"

// No compiler flag changes, so nothing is rebuilt and the project's own LDFLAGS, RUSTFLAGS and cargo configuration
// hold.
//
// Both compilers look for their linker in COMPILER_PATH, but a project may name another one, and rustc always does.
// gcc's collect2 prefers a program called real-ld to whatever was named. clang has no such name, but it applies the
// edits in CCC_OVERRIDE_OPTIONS to its command line. PATH serves rules that call ld themselves.

namespace reweld {
namespace {

constexpr const char* kTallyVariable = "REWELD_RUN_TALLY";
constexpr std::string_view kClangEdits = "s/^-fuse-ld=.*/-fuse-ld=ld/ s/^--ld-path=.*/-fuse-ld=ld/";

// It holds ld and real-ld. libtool and CMake remember the path, so it cannot be a temporary one.
std::string linker_directory() {
  const std::string home = directory_of(resolved_path("/proc/self/exe"));
  for (const char* libexec : {"libexec", REWELD_LIBEXEC_FROM_BIN}) {  // In the build tree, and installed.
    std::string directory = resolved_path(concat(home, '/', libexec, "/reweld/run"));
    if (!status_of(directory + "/real-ld")) continue;
    if (directory.find(':') != std::string::npos) fail("a search path cannot hold ", directory, ", which has a colon");
    return directory;
  }
  fail("cannot find ", resolved_path(concat(home, '/', REWELD_LIBEXEC_FROM_BIN, "/reweld/run")),
       "\n>>> install reweld with `meson install`, or make a symbolic link to the executable instead of a copy");
}

std::string prepended(const char* variable, const std::string& directory, std::string_view if_unset = "") {
  const std::string_view rest = environment_variable(variable).empty() ? if_unset : environment_variable(variable);
  return concat(variable, '=', directory, rest.empty() ? "" : ":", rest);
}

}  // namespace

std::vector<std::string> build_environment() {
  const std::string directory = linker_directory();
  // A leading # keeps clang from listing its edits.
  const std::string_view edits = environment_variable("CCC_OVERRIDE_OPTIONS");
  return {prepended("COMPILER_PATH", directory), prepended("PATH", directory, "/usr/bin:/bin"),
          concat("CCC_OVERRIDE_OPTIONS=", edits.empty() ? "#" : edits, ' ', kClangEdits)};
}

LinkTally::LinkTally() {
  const std::string_view parent = environment_variable("TMPDIR");
  std::string path = resolved_path(join_path(parent.empty() ? "/tmp" : parent, "reweld-run-XXXXXX"));
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("create", path);
  file_ = File::adopt(std::move(path), descriptor);
}

LinkTally::~LinkTally() {
  if (!is_empty()) count_this_link();  // For an enclosing `reweld run`.
  unlink(file_.path().c_str());
}

std::string LinkTally::setting() const { return concat(kTallyVariable, '=', file_.path()); }

void LinkTally::count_this_link() {
  const std::string path(environment_variable(kTallyVariable));
  if (path.empty()) return;
  if (const std::optional<File> file = File::try_open(path, O_WRONLY | O_APPEND)) {
    std::ignore = write(file->descriptor(), ".", 1);
  }
}

}  // namespace reweld
