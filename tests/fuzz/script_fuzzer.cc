#include "reweld/options/command_line.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  // The first byte chooses the kind of script.
  constexpr std::array kOptions{"-T", "--version-script", "--dynamic-list"};
  if (input.empty()) return;
  Diagnostics diagnostics;
  const std::vector<std::string> arguments{kOptions[input[0] % kOptions.size()], path_holding(input.subspan(1))};
  const Options options = parse_command_line(arguments, diagnostics);
  std::ignore = options.version_script.version_of("_ZN3app3runEv");
  std::ignore = options.dynamic_list.matches("main");
}
