#include "reweld/state/recorded_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/state/output_file.h"

namespace reweld {
namespace {

constexpr std::string_view kFirstLine = "reweld-command 1\n";
constexpr std::string_view kLastLine = "\nend\n";

// Nothing else of the environment is kept: it may hold secrets.
constexpr std::array kLinkVariables{"LD_RUN_PATH", "LD_LIBRARY_PATH"};

std::string encode(const RecordedCommand& command) {
  std::string text = concat(kFirstLine, "directory ", escape_field(command.directory));
  for (const std::string& argument : command.arguments) append_field(text += "\nargument ", argument);
  for (const std::string& input : command.inputs) append_field(text += "\ninput ", input);
  for (const std::string& setting : command.environment) append_field(text += "\nenvironment ", setting);
  return text += kLastLine;
}

std::optional<RecordedCommand> decode(std::string_view text) {
  if (!text.starts_with(kFirstLine)) return std::nullopt;
  text.remove_prefix(kFirstLine.size());
  if (!text.ends_with(kLastLine)) return std::nullopt;
  text.remove_suffix(kLastLine.size());

  RecordedCommand command;
  for (const std::string_view line : split(text, '\n')) {
    const size_t space = line.find(' ');
    if (space == std::string_view::npos) return std::nullopt;
    const std::string_view key = line.substr(0, space);
    std::optional<std::string> value = unescape_field(line.substr(space + 1));
    if (!value) return std::nullopt;
    if (key == "directory")
      command.directory = std::move(*value);
    else if (key == "argument")
      command.arguments.push_back(std::move(*value));
    else if (key == "input")
      command.inputs.push_back(std::move(*value));
    else if (key == "environment")
      command.environment.push_back(std::move(*value));
  }
  if (!command.directory.starts_with('/')) return std::nullopt;
  return command;
}

// ext4 starts writing a file to disk when it is renamed over another, but not when the two are exchanged.
void replace_file(const std::string& draft, const std::string& path) {
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) == 0) return;
  if (std::rename(draft.c_str(), path.c_str()) != 0) fail_with_errno("replace", path);
}

}  // namespace

std::vector<std::string> link_environment() {
  std::vector<std::string> settings;
  for (const char* name : kLinkVariables) {
    const char* value = std::getenv(name);
    settings.push_back(value == nullptr ? name : concat(name, '=', value));
  }
  return settings;
}

void adopt_environment(const RecordedCommand& command) {
  for (const char* name : kLinkVariables) {
    for (const std::string& setting : command.environment) {
      if (setting == name) unsetenv(name);
      if (const std::string start = concat(name, '='); setting.starts_with(start))
        setenv(name, setting.c_str() + start.size(), 1);
    }
  }
}

std::optional<RecordedCommand> read_recorded_command(const std::string& state_directory) {
  return decode(read_file_if_any(concat(state_directory, '/', kCommandFileName)));
}

void record_command(const std::string& state_directory, const RecordedCommand& command) {
  const std::string path = concat(state_directory, '/', kCommandFileName);
  const std::string text = encode(command);
  if (text == read_file_if_any(path)) return;
  const Draft draft(path + ".new");
  try {
    write_file(draft.path(), text);
    replace_file(draft.path(), path);
  } catch (const Error&) {
    // The disk is full, but the output is right by now. The old record goes too, or a watcher would relink by it.
    unlink(path.c_str());
  }
}

}  // namespace reweld
