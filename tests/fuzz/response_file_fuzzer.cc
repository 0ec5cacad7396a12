#include "reweld/options/command_line.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  Diagnostics diagnostics;
  parse_command_line(expand_response_files({"@" + path_holding(input)}), diagnostics);
}
