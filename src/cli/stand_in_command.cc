// Where the library that `reweld run` preloads sends a linker, or a compiler driver that was told to use a certain one.
#include <unistd.h>

#include <algorithm>

#include "reweld/base/directories.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/link_target.h"
#include "reweld/options/command_line.h"
#include "reweld/preload/protocol.h"
#include "reweld/watch/output_names.h"
#include "reweld/watch/processes.h"

namespace reweld {
namespace {

// Other linkers have their own ways of quoting, so a response file that reweld cannot read is left to the link.
std::vector<std::string> expanded_if_possible(const std::vector<std::string>& arguments) {
  try {
    return expand_response_files(arguments);
  } catch (const Error&) {
    return arguments;
  }
}

// Build tools also ask a linker for its version and its options.
bool makes_output(const std::vector<std::string>& arguments) {
  const auto is_question = [](const std::string& word) {
    return word == "-E" || word == "-S" || word == "-###" || word.starts_with("-print-");
  };
  const auto is_version = [](const std::string& word) { return word.ends_with("--version"); };
  const auto is_file = [](const std::string& word) { return status_of(word).has_value(); };
  const bool is_driver = std::ranges::any_of(arguments, preload::chooses_linker, &std::string::c_str);
  return std::ranges::any_of(arguments, is_file) && std::ranges::none_of(arguments, is_version) &&
         !(is_driver && std::ranges::any_of(arguments, is_question));
}

std::string name_in_summary(const std::string& program) {
  if (!preload::is_linker(program.c_str())) return "the linker that a flag named";
  // For a plain `ld`, only the directory tells a cross linker from the native one.
  if (file_name_of(program) == "ld") return resolved_path(directory_of(program)) + "/ld";
  return std::string(file_name_of(program));
}

int run_program(const std::string& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.find('/') == std::string::npos ? "./" + program : program);
  return become(arguments, {});
}

}  // namespace

int stand_in_command(std::span<char*> words) {
  if (words.size() < 2) throw Error(concat(words[0], " is for `reweld run` alone"));
  const std::string program = words[1];
  std::vector<std::string> arguments(words.begin() + 2, words.end());

  if (const std::vector<std::string> expanded = expanded_if_possible(arguments); !has_target_of(program, expanded)) {
    if (makes_output(expanded)) note_in_journals(JournalKey::foreign, name_in_summary(program));
    preload::remove_libraries(environ);
    return run_program(program, std::move(arguments));
  }
  if (!preload::is_linker(program.c_str())) {
    // The driver then calls plain ld, with the flags that GNU ld takes, and that comes back here.
    std::erase_if(arguments, [](const std::string& argument) { return preload::chooses_linker(argument.c_str()); });
    return run_program(program, std::move(arguments));
  }
  if (const std::string linker = build_linker(); !is_same_file(linker, "/proc/self/exe")) {
    preload::remove_libraries(environ);
    return run_program(linker, std::move(arguments));
  }
  static std::string name = "ld";
  words[1] = name.data();
  return link_command(words.subspan(1));
}

}  // namespace reweld
