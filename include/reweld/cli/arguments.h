#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "reweld/base/error.h"

namespace reweld {

// A mistake on a subcommand's command line.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Thrown for --help.
struct HelpWanted {};

// The parsed command line of a subcommand. --help and -h are always accepted, and throw HelpWanted.
class Arguments {
 public:
  // `help` has a line for each option: two spaces, `--flag` or `--name VALUE`, two or more spaces, and what it does.
  // If the operands are a command, options end at the first of them.
  Arguments(std::span<char*> words, std::string_view help, bool operands_are_a_command);

  [[nodiscard]] bool has(const std::string& option) const { return values_.contains(option); }
  [[nodiscard]] std::vector<std::string> values(const std::string& option) const;
  // Empty if the option is absent. It may not be repeated.
  [[nodiscard]] std::string value(const std::string& option) const;
  // As "500ms", "1.5s", "10m", "12h", "7d" or "2w". A bare number counts in `unit`, which is one of these suffixes.
  [[nodiscard]] std::chrono::milliseconds duration(const std::string& option, std::string_view unit) const;
  // As "4096", "300K", "1.5GiB" or "2gb". The factors are powers of 1024.
  [[nodiscard]] u64 size(const std::string& option) const;
  // As "INT", "sigint" or "2".
  [[nodiscard]] int signal(const std::string& option) const;

  // The operands, of which there must be some.
  [[nodiscard]] const std::vector<std::string>& command() const;
  // The only operand, which may be left out if there is a fallback.
  [[nodiscard]] std::string operand(std::string_view meaning, const char* fallback = nullptr) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> operands_;
};

}  // namespace reweld
