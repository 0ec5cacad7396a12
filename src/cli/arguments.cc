#include "reweld/cli/arguments.h"

#include <getopt.h>

#include "reweld/cli/commands.h"

namespace reweld {

Arguments::Arguments(std::span<char*> words, const Syntax& syntax) {
  constexpr int kLongOption = 256;
  std::vector<option> options{{"help", no_argument, nullptr, 'h'}};
  for (const char* name : syntax.flags) options.push_back({name, no_argument, nullptr, kLongOption});
  for (const char* name : syntax.valued_options) options.push_back({name, required_argument, nullptr, kLongOption});
  options.emplace_back();

  const char* short_options = syntax.operands_are_a_command ? "+:h" : ":h";
  const int count = static_cast<int>(words.size());
  for (int found = 0, index = 0;
       (found = getopt_long(count, words.data(), short_options, options.data(), &index)) != -1;) {
    if (found == 'h') throw HelpWanted{};
    if (found == ':') throw UsageError(concat(words[optind - 1], " needs a value"));
    if (found != kLongOption) {
      const bool is_short = optopt != 0 && optopt != kLongOption;
      throw UsageError("unknown option " + (is_short ? concat('-', static_cast<char>(optopt)) : words[optind - 1]));
    }
    values_[options[index].name].emplace_back(optarg == nullptr ? "" : optarg);
  }
  operands_.assign(words.begin() + optind, words.end());
}

std::vector<std::string> Arguments::values(const std::string& option) const {
  return has(option) ? values_.at(option) : std::vector<std::string>{};
}

std::string Arguments::value(const std::string& option) const {
  const std::vector<std::string> all = values(option);
  if (all.size() > 1) throw UsageError(concat("--", option, " is given more than once"));
  return all.empty() ? "" : all.front();
}

std::string Arguments::operand(std::string_view meaning, const char* fallback) const {
  if (operands_.size() > 1) throw UsageError(concat("unexpected argument ", operands_[1]));
  if (operands_.empty() && fallback != nullptr) return fallback;
  if (operands_.empty() || operands_.front().empty()) throw UsageError(concat("missing ", meaning));
  return operands_.front();
}

}  // namespace reweld
