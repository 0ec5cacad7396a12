// The options that change which file a name means.

#include <unistd.h>

#include <algorithm>

#include "command_state.h"
#include "reweld/base/directories.h"
#include "reweld/base/files.h"
#include "reweld/base/text.h"
#include "reweld/options/command_line.h"
#include "reweld/options/input_paths.h"
#include "reweld/script/lists.h"

namespace reweld {
namespace {

void add_remapping(CommandState& state, std::string_view from, std::string_view to) {
  if (from.empty() || to.empty()) fail("expected PATTERN=FILE");
  state.options.remappings.push_back({Glob(from), std::string(to), state.options.inputs.size()});
}

void remap(CommandState& state, std::string_view setting) {
  const size_t equals = std::min(setting.find('='), setting.size());
  add_remapping(state, setting.substr(0, equals), setting.substr(std::min(equals + 1, setting.size())));
}

// GNU ld also takes white space in place of the equals sign.
void remap_as_listed(CommandState& state, std::string_view name) {
  for_each_listed_line(find_list(state.options, name), [&](std::string_view line) {
    const size_t cut = line.find_first_of(line.find('=') != std::string_view::npos ? "=" : " \t");
    const std::string_view from = line.substr(0, cut);
    const std::string_view to = line.substr(std::min(line.find_first_not_of("= \t", cut), line.size()));
    add_remapping(state, from.substr(0, from.find_last_not_of(" \t") + 1), to);
  });
}

void enter(CommandState& /*state*/, std::string_view directory) {
  if (chdir(std::string(directory).c_str()) != 0) fail_with_errno("enter", directory);
}

// clang-format off
constexpr OptionSpec kPaths[] = {
  {"-C --directory", "DIR", OptionRole::working, "Link in DIR", enter},
  {"--remap-inputs", "PATTERN=FILE", OptionRole::input, "Read FILE for later inputs that match; /dev/null drops them", remap},
  {"--remap-inputs-file", "FILE", OptionRole::input, "The same, for each line of FILE", remap_as_listed},
  {"--chroot", "DIR", OptionRole::search, "Look under DIR for inputs with absolute paths", keep<&Options::root_directory>},
  {"--reproduce", "FILE", OptionRole::working, "Pack the inputs and the command into a tar file",
   keep<&Explanations::reproduction_file>},
  {"--repro", "", OptionRole::working, "The same, into OUTPUT.repro.tar", set<&CommandState::reproduce, true>},
};
// clang-format on

}  // namespace

std::vector<OptionGroup> path_options() { return {{"Moving inputs", OptionGroup::Syntax::extension, kPaths}}; }

std::vector<std::string> enter_directories(std::vector<std::string> words) {
  const auto may_enter = [](const std::string& word) {
    return word.starts_with("-C") || word.starts_with("-directory") || word.starts_with("--directory");
  };
  if (std::ranges::none_of(words, may_enter)) return words;
  Diagnostics repeated;
  CommandState unused;
  std::vector<std::string> rest;
  const std::string* next = words.data();
  for (const Argument& argument : recognise_arguments(words, repeated)) {
    if (argument.option == nullptr || argument.option->apply != enter) continue;
    enter(unused, argument.value);
    rest.insert(rest.end(), next, argument.words.data());
    next = argument.words.data() + argument.words.size();
  }
  rest.insert(rest.end(), next, std::as_const(words).data() + words.size());
  return rest;
}

std::string actual_path(const Options& options, std::string_view path, size_t input) {
  for (const InputRemapping& remapping : options.remappings) {
    if (input < remapping.first_input || !remapping.from.matches(path)) continue;
    path = remapping.to;
    break;
  }
  const std::string& root = options.root_directory;
  const bool is_outside = !root.empty() && path.starts_with('/') && path != "/dev/null" && !is_within(path, root);
  return is_outside ? concat(root, path) : std::string(path);
}

void add_to_path_list(std::string& list, std::string_view path) {
  const std::vector<std::string_view> known = split(list, ':');
  if (!path.empty() && std::ranges::find(known, path) == known.end()) list += concat(list.empty() ? "" : ":", path);
}

std::string find_list(Options& options, std::string_view name) {
  const std::string path = actual_path(options, name);
  if (!status_of(path)) fail_with_errno("find", path);
  return options.files_read.emplace_back(path);
}

}  // namespace reweld
