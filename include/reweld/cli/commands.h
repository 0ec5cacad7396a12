#pragma once

#include <span>
#include <string>

#include "reweld/cli/arguments.h"

namespace reweld {

// Each returns the exit status.
int run_command(const Arguments& arguments);
int watch_command(const Arguments& arguments);
int live_command(const Arguments& arguments);
int status_command(const Arguments& arguments);
int clean_command(const Arguments& arguments);
int compact_command(const Arguments& arguments);
int verify_command(const Arguments& arguments);

// These two take their own name and their arguments, as main() does.
int link_command(std::span<char*> words);
// Its arguments are the path of a program that a build has started, and that program's arguments.
int stand_in_command(std::span<char*> words);

// The part of --help that is about subcommands.
std::string subcommand_summary();

}  // namespace reweld
