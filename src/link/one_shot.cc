#include "reweld/link/one_shot.h"

#include <algorithm>
#include <array>

#include "reweld/base/directories.h"
#include "reweld/base/text.h"
#include "reweld/link/packaging.h"
#include "reweld/state/publish.h"

namespace reweld {
namespace {

bool is_configure_probe(const std::string& output) {
  const std::string path = output.starts_with('/') ? output : concat(current_directory(), '/', output);
  constexpr std::array kProbeDirectories{"/meson-private/", "/CMakeScratch/TryCompile-", "/CMakeFiles/CMakeTmp/",
                                         "/CompilerIdC/", "/CompilerIdCXX/"};
  return file_name_of(output).starts_with("conftest") || file_name_of(output).starts_with("libconftest") ||
         std::ranges::any_of(kProbeDirectories,
                             [&](const char* part) { return path.find(part) != std::string::npos; }) ||
         (file_name_of(output) == "a.out" &&
          status_of("conftest.c").has_value() + status_of("conftest.cpp").has_value() != 0);
}

}  // namespace

std::string reason_for_one_shot(const Options& options) {
  if (options.incremental == false) return "--no-incremental was given";
  if (!options.incremental && environment_variable("REWELD_INCREMENTAL") == "0") return "REWELD_INCREMENTAL is 0";
  if (options.kind == OutputKind::relocatable) return "-r makes an object, not a program";
  if (options.flat_binary) return "a flat binary has no room for patches";
  if (options.chooses_addresses()) return "a script or an option chooses addresses";
  if (options.compress_debug_sections != Compression::none) return "compressed debug sections cannot be patched";
  if (must_be_written_through(options.output)) return "the output is not a regular file";
  if (is_configure_probe(options.output)) return "this looks like a build system's probe";
  if (options.incremental || environment_variable("REWELD_INCREMENTAL") == "1") return "";
  const std::string_view package = package_being_built(options.output);
  return package.empty() ? "" : concat("this link is part of ", package);
}

}  // namespace reweld
