#include "reweld/cli/arguments.h"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <optional>

#include "reweld/base/text.h"

namespace reweld {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};
constexpr std::array kTimeUnits{Unit{"MS", 1},     Unit{"S", 1e3},     Unit{"M", 60e3},    Unit{"MIN", 60e3},
                                Unit{"H", 3600e3}, Unit{"D", 86400e3}, Unit{"W", 604800e3}};
constexpr std::array kSizeUnits{Unit{"", 1}, Unit{"K", 0x1p10}, Unit{"M", 0x1p20}, Unit{"G", 0x1p30},
                                Unit{"T", 0x1p40}};

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<u8>(letter)));
  return capitals;
}

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units,
                                     std::string_view default_unit) {
  // std::from_chars would have every link load libm.
  const std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  std::string_view suffix = text.substr(end - digits.c_str());
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  const auto unit = std::ranges::find(units, suffix.empty() ? default_unit : suffix, &Unit::suffix);
  if (end == digits.c_str() || unit == units.end()) return std::nullopt;
  return number * unit->factor;
}

}  // namespace

Arguments::Arguments(std::span<char*> words, std::string_view help, bool operands_are_a_command) {
  constexpr int kLongOption = 256;
  std::vector<option> options{{"help", no_argument, nullptr, 'h'}};
  std::deque<std::string> names;
  for (const std::string_view line : split(help, '\n')) {
    if (line.empty()) continue;
    const std::vector<std::string_view> usage = split(line.substr(std::strlen("  --")), ' ');
    const int takes = usage[1].empty() ? no_argument : required_argument;
    options.push_back({names.emplace_back(usage[0]).c_str(), takes, nullptr, kLongOption});
  }
  options.emplace_back();

  const char* short_options = operands_are_a_command ? "+:h" : ":h";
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

const std::vector<std::string>& Arguments::command() const {
  if (operands_.empty()) throw UsageError("missing COMMAND");
  return operands_;
}

std::string Arguments::operand(std::string_view meaning, const char* fallback) const {
  if (operands_.size() > 1) throw UsageError(concat("unexpected argument ", operands_[1]));
  if (operands_.empty() && fallback != nullptr) return fallback;
  if (operands_.empty() || operands_.front().empty()) throw UsageError(concat("missing ", meaning));
  return operands_.front();
}

std::chrono::milliseconds Arguments::duration(const std::string& option, std::string_view unit) const {
  const std::string text = value(option);
  constexpr double kCentury = 100 * 365 * 86400e3;  // Long enough, and safe to count in nanoseconds.
  const std::optional<double> time = parse_quantity(in_capitals(text), kTimeUnits, in_capitals(unit));
  if (!time) throw UsageError(concat("--", option, ": '", text, "' is not a time, such as 500ms, 10s, 5m, 12h or 7d"));
  return std::chrono::milliseconds(static_cast<i64>(std::min(*time, kCentury)));
}

u64 Arguments::size(const std::string& option) const {
  const std::string text = value(option);
  std::string capitals = in_capitals(text);
  if (capitals.ends_with('B')) capitals.resize(capitals.size() - (capitals.ends_with("IB") ? 2 : 1));
  const std::optional<double> bytes = parse_quantity(capitals, kSizeUnits, "");
  if (!bytes) throw UsageError(concat("--", option, ": '", text, "' is not a size, such as 300K, 500M or 2G"));
  return static_cast<u64>(std::min(*bytes, 0x1p63));
}

int Arguments::signal(const std::string& option) const {
  const std::string text = value(option);
  std::string name = in_capitals(text);
  if (name.starts_with("SIG")) name.erase(0, std::strlen("SIG"));
  for (int number = 1; number < NSIG; number++) {
    const char* known = sigabbrev_np(number);
    if (name == std::to_string(number) || (known != nullptr && name == known)) return number;
  }
  throw UsageError(concat("--", option, ": '", text, "' is not a signal, such as INT, HUP or KILL"));
}

}  // namespace reweld
