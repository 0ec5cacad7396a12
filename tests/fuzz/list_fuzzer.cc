#include "reweld/options/command_line.h"
#include "reweld/options/input_paths.h"
#include "reweld/script/lists.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  // The first byte chooses the kind of list.
  if (input.empty()) return;
  const std::string path = path_holding(input.subspan(1));
  const u8 kind = input[0] % 4;
  if (kind == 0) std::ignore = read_call_graph(path);
  if (kind == 1) std::ignore = read_section_order(path);
  if (kind < 2) return;
  Diagnostics diagnostics;
  const std::vector<std::string> arguments{kind == 2 ? "--remap-inputs-file" : "--retain-symbols-file", path};
  touch(actual_path(parse_command_line(arguments, diagnostics), "lib/main.o"));
}
