#include "reweld/cli/release_signs.h"

#include <fnmatch.h>

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

// gcc tells the linker its own options, each in quotes.
bool driver_optimises() {
  const std::string_view options = environment_variable("COLLECT_GCC_OPTIONS");
  const size_t last = options.rfind("'-O");
  return last != std::string_view::npos && !options.substr(last).starts_with("'-O0") &&
         !options.substr(last).starts_with("'-Og");
}

// Only the directories next to the output count. A project may well lie in one that is called "release".
bool is_in_release_directory(const std::string& output) {
  const std::string directory = directory_of(resolved_path(output));
  return std::ranges::any_of(std::array{directory, directory_of(directory)}, [](const std::string& place) {
    return fnmatch("?(*[-_.])@(release|minsizerel|relwithdebinfo)", std::string(file_name_of(place)).c_str(),
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
  });
}

}  // namespace

bool looks_like_release(const Options& options, std::span<const std::string> arguments) {
  // cargo strips whatever has no debug information of its own, such as the macros of a debug build.
  const bool is_stripped =
      options.strip == Strip::all || (options.strip == Strip::debug && environment_variable("CARGO").empty());
  const auto optimises = [](const std::string& word) { return word == "-O1" || word == "-O2" || word == "-O3"; };
  return is_stripped || std::ranges::any_of(arguments, optimises) || driver_optimises() ||
         is_in_release_directory(options.output);
}

}  // namespace reweld
