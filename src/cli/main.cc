#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "reweld/base/terminal.h"
#include "reweld/cli/commands.h"
#include "reweld/preload/protocol.h"

namespace reweld {
namespace {

constexpr int kUsageStatus = 2;

struct Subcommand {
  std::string_view name;
  int (*run)(const Arguments&);
  std::string_view synopsis;
  std::string_view purpose;
  std::string_view options;  // Arguments learns them from this text.
};

constexpr std::array kSubcommands{
    Subcommand{"run", run_command, "[--] COMMAND...", "Run a build with reweld as its linker.", ""},
    Subcommand{
        "watch", watch_command, "[OPTION]... BUILD_DIR", "Relink outputs whenever their inputs change.",
        "  --exec CMD            run or restart CMD after each successful relink or build\n"
        "  --build CMD           run CMD when a source is saved; BUILD_DIR then defaults to .\n"
        "  --sources PATH        a directory of sources, a file, or a quoted glob; may be repeated\n"
        "  --now                 build and run once at the start\n"
        "  --exts LIST           more extensions of sources, with commas between them\n"
        "  --ignore PATTERN      leave out what this .gitignore pattern matches; may be repeated\n"
        "  --no-vcs-ignore       do not honour .gitignore\n"
        "  --cancel-build        a save stops the running build and starts it again\n"
        "  --live                update the running --exec command, and restart it only when that cannot be done\n"
        "  --restart-if-changed  restart only if a link changed an output\n"
        "  --stop-signal SIGNAL  what stops the --exec command (default TERM)\n"
        "  --stop-timeout TIME   how long it has until it is killed (default 2s)\n"
        "  --clear               clear the screen before each round\n"
        "  --json                print one JSON object per link\n"},
    Subcommand{"live", live_command, "[--restart] [--] COMMAND...",
               "Run a program, and update it as it runs after each link.",
               "  --restart             restart the command when an update cannot be made\n"},
    Subcommand{"status", status_command, "[OPTION]... [PATH]", "Show recorded outputs and the space that they take.",
               "  --verbose             add each output's last links and sections, as for a single output\n"
               "  --json                print one JSON object per output\n"},
    Subcommand{"compact", compact_command, "[PATH]", "Relink outputs without padding, for shipping.", ""},
    Subcommand{"clean", clean_command, "[OPTION]... [PATH]", "Remove incremental state, and nothing else.",
               "  --older-than TIME     only of outputs last linked longer ago, such as 12h or 7d\n"
               "  --max-size SIZE       only the oldest, until at most SIZE is left, such as 500M\n"},
    Subcommand{"verify", verify_command, "[--map FILE] OUTPUT", "Check an output against a fresh link of its inputs.",
               "  --map FILE            also write the output's link map\n"},
};

// Under a linker's name, an input file may be called "run" or "status".
bool is_linker_name(const char* path) { return preload::is_named(path, "ld.*") || preload::is_linker(path); }

int run_subcommand(const Subcommand& subcommand, std::span<char*> words) {
  const std::string usage = concat("Usage: reweld ", subcommand.name, ' ', subcommand.synopsis, '\n');
  try {
    return subcommand.run(Arguments(words, subcommand.options, subcommand.synopsis.ends_with("COMMAND...")));
  } catch (const HelpWanted&) {
    Terminal(stdout).print(concat(usage, subcommand.purpose, '\n', subcommand.options));
    return EXIT_SUCCESS;
  } catch (const UsageError& error) {
    print_error(error.what());
    Terminal(stderr).print(usage);
    return kUsageStatus;
  }
}

int dispatch(std::span<char*> words) {
  const std::string_view first = words.size() > 1 ? words[1] : "";
  const auto* subcommand = std::ranges::find(kSubcommands, first, &Subcommand::name);
  try {
    if (first == preload::kStandInArgument) return stand_in_command(words.subspan(1));
    if (subcommand != kSubcommands.end() && !is_linker_name(words[0]))
      return run_subcommand(*subcommand, words.subspan(1));
  } catch (const std::exception& error) {
    print_error(error.what());
    return EXIT_FAILURE;
  }
  return link_command(words);
}

}  // namespace

std::string subcommand_summary() {
  constexpr size_t kColumn = 43;
  std::string text = "Subcommands (each takes --help):\n";
  for (const Subcommand& subcommand : kSubcommands) {
    std::string line = concat("  reweld ", subcommand.name, ' ', subcommand.synopsis);
    line.resize(kColumn, ' ');
    text += concat(line, subcommand.purpose, '\n');
  }
  return text;
}

}  // namespace reweld

int main(int argc, char** argv) {
  // A lease's holder gets SIGIO when anyone opens the file. A write past the size limit should fail, not kill.
  std::signal(SIGIO, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return reweld::dispatch({argv, static_cast<size_t>(argc)});
}
