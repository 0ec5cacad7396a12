#include <cstdlib>

#include "reweld/cli/arguments.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/watch/watcher.h"

namespace reweld {
namespace {

void require_directory(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  if (!status) fail_with_errno("watch", path);
  if (!status->directory) fail("cannot watch ", path, ": it is not a directory");
}

}  // namespace

int watch_command(std::span<char*> words) {
  const Arguments arguments(words, {.flags = {"json", "now"}, .valued_options = {"exec", "sources", "build"}});
  WatchSettings settings{.build_directory = arguments.operand("BUILD_DIR"),
                         .source_directories = arguments.values("sources"),
                         .build = arguments.value("build"),
                         .exec = arguments.value("exec"),
                         .start_now = arguments.has("now"),
                         .json = arguments.has("json")};
  if (settings.source_directories.empty() != settings.build.empty()) {
    throw UsageError("--sources and --build need each other");
  }
  for (const std::string& directory : settings.source_directories) require_directory(directory);
  // The first build may be the one to make it.
  if (settings.build.empty() || status_of(settings.build_directory)) require_directory(settings.build_directory);
  if (!settings.build.empty()) settings.build_environment = build_environment();

  watch(settings);
  return EXIT_SUCCESS;
}

}  // namespace reweld
