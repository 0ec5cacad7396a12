#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <map>

#include "reweld/base/directories.h"
#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/report/inspect.h"
#include "reweld/state/seal.h"
#include "reweld/state/state_directory.h"
#include "reweld/watch/output_names.h"
#include "reweld/watch/relink.h"

namespace reweld {
namespace {

constexpr std::string_view kOneShotRun = "REWELD_INCREMENTAL=0 reweld run --";

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<u8>(letter)) != 0 || std::strchr("_-+./", letter) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + '\'';
}

bool is_from_cargo(const std::string& output, const RecordedCommand& command) {
  const std::string place = directory_of(output);
  return (place.ends_with("/deps") || place.ends_with("/examples") ||
          file_name_of(output).starts_with("build_script_")) &&
         std::ranges::any_of(command.inputs, [](const std::string& input) { return input.ends_with(".rcgu.o"); });
}

// cargo links into TARGET/[TRIPLE/]PROFILE/deps or examples, and again only if the output has gone.
std::string cargo_command(const std::string& output) {
  const std::string profile_directory = directory_of(directory_of(output));
  const std::string profile(file_name_of(profile_directory));
  const std::string triple(file_name_of(directory_of(profile_directory)));
  return concat("cargo build --workspace",
                profile == "debug"     ? ""
                : profile == "release" ? " --release"
                                       : " --profile " + shell_word(profile),
                triple.find("-linux-") == std::string::npos ? "" : " --target " + shell_word(triple),
                file_name_of(directory_of(output)) == "examples" ? " --examples" : "");
}

class Compactor {
 public:
  explicit Compactor(const std::vector<std::string>& outputs) {
    for (const std::string& output : outputs) waiting_.emplace(real_name_of(output), output);
  }

  // Returns whether no padded output is left.
  bool run() {
    while (!waiting_.empty()) compact(waiting_.begin()->first);
    for (const auto& [build, outputs] : left_to_cargo_) {
      std::string files;
      for (const std::string& output : outputs) files += ' ' + shell_word(output);
      refuse(concat("cargo has deleted the objects of ", counted(outputs.size(), "output"), ", so it must link again",
                    "\n>>> cd ", shell_word(build.first), " && rm", files, " && ", kOneShotRun, ' ', build.second));
    }
    Terminal(stdout).print(concat("compacted ", counted(compacted_, "output"), '\n'));
    return succeeded_;
  }

 private:
  void refuse(const std::string& message) {
    print_error(message);
    succeeded_ = false;
  }

  void refuse_with_advice(const std::string& name, const std::string& cause) {
    refuse(concat(name, ": ", cause, "\n>>> rm ", shell_word(name), " && ", kOneShotRun, " YOUR BUILD COMMAND"));
  }

  // Libraries go before their users, as in a build.
  void compact(const std::string& path) {
    const auto entry = waiting_.extract(path);
    if (entry.empty()) return;
    const std::optional<RecordedCommand> command = read_recorded_command(state_directory_of(entry.key()));
    for (const std::string& input : command ? command->inputs : std::vector<std::string>{}) {
      if (!waiting_.empty()) compact(resolved_path(join_path(command->directory, input)));
    }
    try {
      compact_one(entry.key(), entry.mapped(), command);
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

  void compact_one(const std::string& output, const std::string& name, const std::optional<RecordedCommand>& command) {
    if (!status_of(output)) return remove_state(output);
    if (!command) return refuse_with_advice(name, "its link is not recorded");
    const std::optional<StateSummary> state = inspect_state(output);
    if (state ? !state->output_is_image : !is_named_in_state(output))
      return refuse_with_advice(name, "something else has written it since its link, and a new link would undo that");
    for (const std::string& input : command->inputs) {
      if (status_of(join_path(command->directory, input))) continue;
      if (is_from_cargo(output, *command)) return leave_to_cargo(output, *command);
      return refuse_with_advice(name, concat("its input ", input, " is gone"));
    }
    relink(output, name, *command);
  }

  // Nobody ships what cargo made for its own use, so that only loses its state.
  void leave_to_cargo(const std::string& output, const RecordedCommand& command) {
    if (is_cargos_own(output)) return remove_state(output);
    left_to_cargo_[{command.directory, cargo_command(output)}].push_back(path_seen_from(command.directory, output));
  }

  // Without a usable seal, this is all that shows the output to be reweld's: the state has a hard link to it.
  static bool is_named_in_state(const std::string& output) {
    const std::string directory = state_directory_of(output);
    return std::ranges::any_of(list_directory(directory), [&](const DirectoryEntry& entry) {
      return is_same_file(join_path(directory, entry.name), output);
    });
  }

  void relink(const std::string& output, const std::string& name, RecordedCommand command) {
    struct stat before {};
    if (stat(output.c_str(), &before) != 0) fail_with_errno("examine", name);
    const std::string other_name = known_name_of(output);
    const Terminal errors(stderr);
    command.arguments.emplace_back("--no-incremental");
    const RelinkResult result = Relink(output, command, errors.has_colour()).wait();
    errors.print(result.messages);
    if (!result.report) return refuse(concat(name, ": is left as it was"));
    // With its old time, the build tool sees no reason to link its users again, which would pad them.
    const std::array times{before.st_atim, before.st_mtim};
    utimensat(AT_FDCWD, output.c_str(), times.data(), 0);
    if (other_name != output && (unlink(other_name.c_str()) != 0 || ::link(output.c_str(), other_name.c_str()) != 0))
      fail_with_errno("create", other_name);
    compacted_++;
    Terminal(stdout).print(concat(escape_field(name), ": ", readable_size(before.st_size), " to ",
                                  readable_size(stamp_of(output).size), '\n'));
  }

  std::map<std::string, std::string> waiting_;  // The names as they were found, by real name.
  // By the directory to run cargo in, and its command.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> left_to_cargo_;
  u64 compacted_ = 0;
  bool succeeded_ = true;
};

}  // namespace

int compact_command(const Arguments& arguments) {
  const RecordedOutputs found = find_recorded_outputs(arguments.operand("PATH", "."));
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the kernel would discard the links' statuses.
  const bool succeeded = Compactor(found.outputs).run();
  for (const std::string& root : found.roots) remove_root_if_unused(root);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace reweld
