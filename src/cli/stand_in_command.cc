// Where the library that `reweld run` preloads sends a linker, or a compiler driver that was told to use a certain one.
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "reweld/arch/arch.h"
#include "reweld/base/directories.h"
#include "reweld/base/error.h"
#include "reweld/base/files.h"
#include "reweld/base/mapped_file.h"
#include "reweld/cli/build_environment.h"
#include "reweld/cli/commands.h"
#include "reweld/elf/archive.h"
#include "reweld/elf/elf_file.h"
#include "reweld/options/command_line.h"
#include "reweld/preload/protocol.h"
#include "reweld/watch/output_names.h"
#include "reweld/watch/processes.h"

namespace reweld {
namespace {

// Empty if this clue says nothing.
using Clue = std::optional<bool>;

bool has_triple(std::string_view triple) {
  const std::string processor(triple.substr(0, triple.find('-')));
  return triple.find("-linux") != std::string_view::npos && std::ranges::any_of(all_archs(), [&](const Arch* arch) {
           return fnmatch(std::string(arch->processors).c_str(), processor.c_str(), FNM_EXTMATCH) == 0;
         });
}

// `joined` is the spelling that has the value in the same word.
std::optional<std::string> last_value(std::span<const std::string> arguments, std::string_view option,
                                      std::string_view joined) {
  std::optional<std::string> value;
  for (size_t i = 0; i < arguments.size(); i++) {
    if (arguments[i] == option && i + 1 < arguments.size()) {
      value = arguments[++i];
    } else if (!joined.empty() && arguments[i].starts_with(joined)) {
      value = arguments[i].substr(joined.size());
    }
  }
  return value;
}

Clue from_emulation(std::span<const std::string> arguments) {
  std::optional<std::string> emulation = last_value(arguments, "-m", "");
  for (const std::string& argument : arguments) {
    if (fnmatch("-m@(elf|i386|arm|aarch64|avr|wasm)*", argument.c_str(), FNM_EXTMATCH) == 0)
      emulation = argument.substr(2);
  }
  return emulation ? Clue(find_arch(&Arch::emulation, *emulation) != nullptr) : std::nullopt;
}

Clue from_content(const std::string& path, Bytes content) {
  const FileFormat format = format_of(content);
  if (format == FileFormat::archive) {
    for (const ArchiveMember& member : read_archive(path, content)) {
      if (const Clue clue = from_content(path, content.subspan(member.offset, member.size))) return clue;
    }
  }
  // Without a plugin, only the linker that was called can read intermediate code.
  if (format == FileFormat::bitcode) return false;
  if (format != FileFormat::object && format != FileFormat::shared_library && format != FileFormat::other_elf)
    return std::nullopt;
  return find_arch(elf_machine_of(content)) != nullptr;
}

Clue from_inputs(std::span<const std::string> arguments) {
  if (last_value(arguments, "-plugin", "-plugin=") || last_value(arguments, "--plugin", "--plugin="))
    return std::nullopt;
  const std::optional<std::string> output = last_value(arguments, "-o", "--output=");
  for (const std::string& argument : arguments) {
    if (argument == output || !is_regular_file(argument)) continue;
    try {
      if (const Clue clue = from_content(argument, MappedFile(argument).bytes())) return clue;
    } catch (const Error&) {
      // The link will say what is wrong with it.
    }
  }
  return std::nullopt;
}

// Whether reweld has the target that a linker, gcc's collect2 or clang was called for. `program` is its path.
// The command line is another linker's, so reweld's parser may not understand it. Only the few words that tell the
// target are looked for.
bool has_target_of(const std::string& program, std::span<const std::string> arguments) {
  const std::string_view name = file_name_of(program);
  if (const size_t clang = name.rfind("clang");
      clang != std::string_view::npos && !preload::is_linker(program.c_str())) {
    const std::optional<std::string> triple = last_value(arguments, "-target", "--target=");
    return triple ? has_triple(*triple) : clang == 0 || has_triple(name.substr(0, clang));
  }
  // Any other name is that of a cross linker, or of a linker for another format.
  if (!preload::is_named(program.c_str(), "@(ld|ld.*|collect2)") && !has_triple(name)) return false;
  // gcc calls a cross linker as PREFIX/TRIPLE/bin/ld, and often does not tell it the target.
  const std::string above = directory_of(directory_of(program));
  if (preload::is_named(above.c_str(), "*-@(elf|eabi|eabihf|mingw32|cygwin|*bsd*)")) return false;
  if (const Clue clue = from_emulation(arguments)) return *clue;
  if (const Clue clue = from_inputs(arguments)) return *clue;
  return name != "collect2";
}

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
