#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace reweld {

// The parsed command line of a subcommand. --help and -h are always accepted, and throw HelpWanted.
class Arguments {
 public:
  struct Syntax {
    std::vector<const char*> flags;
    std::vector<const char*> valued_options;
    bool operands_are_a_command = false;  // Options then end at the first operand.
  };

  Arguments(std::span<char*> words, const Syntax& syntax);

  [[nodiscard]] bool has(const std::string& option) const { return values_.contains(option); }
  [[nodiscard]] std::vector<std::string> values(const std::string& option) const;
  // Empty if the option is absent. It may not be repeated.
  [[nodiscard]] std::string value(const std::string& option) const;

  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  // The only operand, which may be left out if there is a fallback.
  [[nodiscard]] std::string operand(std::string_view meaning, const char* fallback = nullptr) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> operands_;
};

}  // namespace reweld
