#pragma once

#include <span>
#include <string>

#include "reweld/base/error.h"

namespace reweld {

// A mistake on a subcommand's command line.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Thrown for --help.
struct HelpWanted {};

// Each takes its own name and its arguments, as main() does, and returns the exit status.
int link_command(std::span<char*> words);
int run_command(std::span<char*> words);
int watch_command(std::span<char*> words);
int live_command(std::span<char*> words);
int status_command(std::span<char*> words);
int clean_command(std::span<char*> words);
int compact_command(std::span<char*> words);
int verify_command(std::span<char*> words);
// Its arguments are the path of a program that a build has started, and that program's arguments.
int stand_in_command(std::span<char*> words);

// The part of --help that is about subcommands.
std::string subcommand_summary();

}  // namespace reweld
