#pragma once

#include <span>
#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/options/options.h"

namespace reweld {

// Replaces each @FILE with the words in it. The arguments exclude the program's name.
std::vector<std::string> expand_response_files(std::vector<std::string> arguments);

// Carries out each -C, and returns the other arguments. Those are what is recorded, along with the new directory.
std::vector<std::string> enter_directories(std::vector<std::string> words);

// Takes expanded arguments, and reads the scripts and lists that they name.
Options parse_command_line(std::span<const std::string> arguments, Diagnostics& diagnostics);

// Takes in a script that was found among the inputs, as glibc's libc.so is, and returns the inputs that it names.
// They inherit the positional flags of `named_as`. Its other commands go into `options`.
std::vector<InputArgument> apply_input_script(Options& options, const std::string& path, std::string_view text,
                                              const InputArgument& named_as);

std::string help_text();
std::string version_text();

}  // namespace reweld
