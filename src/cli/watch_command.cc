#include <cstdlib>

#include "reweld/base/directories.h"
#include "reweld/base/text.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/watch/watcher.h"

namespace reweld {
namespace {

void require_directory(const std::string& path) {
  if (!status_of(path)) fail_with_errno("watch", path);
  if (!is_directory(path)) fail("cannot watch ", path, ": it is not a directory");
}

// An option that would do nothing is a mistake.
void require_companion(const Arguments& arguments, std::initializer_list<const char*> options, const char* companion) {
  for (const char* option : options) {
    if (arguments.has(option) && arguments.value(companion).empty())
      throw UsageError(concat("--", option, " needs --", companion));
  }
}

SourceSettings source_settings(const Arguments& arguments) {
  SourceSettings sources{.directory = current_directory(),
                         .places = arguments.values("sources"),
                         .ignored = arguments.values("ignore"),
                         .honours_gitignore = !arguments.has("no-vcs-ignore")};
  for (const std::string& list : arguments.values("exts")) {
    for (std::string_view extension : split(list, ',')) {
      extension.remove_prefix(std::min(extension.find_first_not_of(" *."), extension.size()));
      if (!extension.empty()) sources.extensions.emplace_back(extension);
    }
  }
  for (const std::string& place : sources.places) {
    if (is_source_pattern(sources, place)) {
      require_directory(SourceFilter(sources, place).root());
    } else if (!status_of(place)) {
      fail_with_errno("watch", place);
    }
  }
  return sources;
}

}  // namespace

int watch_command(const Arguments& arguments) {
  WatchSettings settings{.build_directory = arguments.operand("BUILD_DIR", arguments.has("build") ? "." : nullptr),
                         .build = arguments.value("build"),
                         .exec = arguments.value("exec"),
                         .start_now = arguments.has("now"),
                         .cancels_builds = arguments.has("cancel-build"),
                         .restarts_only_if_changed = arguments.has("restart-if-changed"),
                         .clears_screen = arguments.has("clear"),
                         .json = arguments.has("json")};
  if (arguments.has("sources") == settings.build.empty()) throw UsageError("--sources and --build need each other");
  require_companion(arguments, {"exts", "ignore", "no-vcs-ignore", "cancel-build"}, "build");
  require_companion(arguments, {"stop-signal", "stop-timeout", "restart-if-changed", "live"}, "exec");
  if (arguments.has("stop-signal")) settings.stop.signal = arguments.signal("stop-signal");
  if (arguments.has("stop-timeout")) settings.stop.grace = arguments.duration("stop-timeout", "s");
  if (arguments.has("live"))
    settings.live_launcher =
        live_words({.restarts = true, .stop_signal = settings.stop.signal, .stop_grace = settings.stop.grace});
  settings.sources = source_settings(arguments);
  // The first build may be the one to make it.
  if (settings.build.empty() || status_of(settings.build_directory)) require_directory(settings.build_directory);

  const BuildLedger ledger;
  if (!settings.build.empty()) settings.build_environment = build_environment(ledger, Tracing::writes);
  // A copy of the executable alone can still relink and restart.
  if (!settings.exec.empty() && has_helpers()) settings.exec_environment = build_environment(ledger);
  watch(settings, ledger);
  return EXIT_SUCCESS;
}

}  // namespace reweld
