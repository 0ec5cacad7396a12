#include "reweld/options/option_table.h"

#include <boost/algorithm/string/join.hpp>

#include "command_state.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"
#include "reweld/options/command_line.h"

namespace reweld {
namespace {

std::string help_line(const OptionSpec& option) {
  constexpr size_t kHelpColumn = 34;
  std::string line = "  " + boost::join(usage_of(option), ", ");
  line +=
      line.size() < kHelpColumn ? std::string(kHelpColumn - line.size(), ' ') : '\n' + std::string(kHelpColumn, ' ');
  return concat(line, option.help, '\n');
}

}  // namespace

std::vector<OptionGroup> option_groups() {
  std::vector<OptionGroup> groups = supported_options();
  for (const auto& more :
       {path_options(), arrangement_options(), llvm_options(), keyword_options(), unsupported_options()})
    groups.insert(groups.end(), more.begin(), more.end());
  return groups;
}

std::vector<std::string> usage_of(const OptionSpec& option) {
  std::vector<std::string> usages;
  for (const std::string_view name : split(option.names, ' ')) {
    const bool keyword = !name.starts_with('-');
    const std::string_view separator = !option.needs_value() ? "" : keyword || name.starts_with("--") ? "=" : " ";
    usages.push_back(concat(keyword ? "-z " : "", name, separator, option.value));
  }
  return usages;
}

// Build tools search this text for the options that they would like to use, so it lists only those that work.
std::string help_text() {
  std::string text = "Usage: ld.reweld [options] file... [@response-file]\n";
  for (const OptionGroup& group : option_groups()) {
    const OptionRole role = group.options.front().role;
    if (role == OptionRole::ignored || role == OptionRole::refused) continue;
    text += concat('\n', group.title, ":\n");
    for (const OptionSpec& option : group.options) text += help_line(option);
  }
  // Without the first of these lines, libtool builds no shared libraries.
  return concat(text, "\nreweld: supported targets: ", list_archs(&Arch::format, " "),
                "\nreweld: supported emulations: ", list_archs(&Arch::emulation, " "), '\n');
}

// Linux, glibc, CMake and GHC want the line to begin with "GNU ld", and take its last word for the release of GNU ld
// whose features they may use. Without the "v", libtool would take reweld's own number for that of a very old one.
std::string version_text() { return "GNU ld (compatible: reweld v" REWELD_VERSION ") 2.44\n"; }

}  // namespace reweld
