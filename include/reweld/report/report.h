#pragma once

#include <string>
#include <vector>

#include "reweld/base/json.h"
#include "reweld/base/types.h"

namespace reweld {

enum class LinkMode : u8 { full, patched, unchanged, one_shot };

struct LinkReport {
  std::string output;
  LinkMode mode = LinkMode::full;
  std::string reason;
  double milliseconds = 0;
  u64 inputs_read = 0;
  u64 bytes_written = 0;
  u64 bytes_loaded = 0;              // The size of all objects in the program.
  u64 bytes_changed = 0;             // How much of that is new since the previous link.
  std::vector<std::string> changed;  // The inputs that were changed or added.
  std::string restarted;             // Why the link had to start again, if it had to.
};

JsonObject to_json(const LinkReport& report);
// As "patched in 4.1 ms; changed main.o", or "full in 620.0 ms: <the reason>".
std::string summary_of(const LinkReport& report);

// To the file that $REWELD_REPORT names, if it is set.
void append_to_report_file(const JsonObject& report);
// Appends the report to $REWELD_REPORT, prints it if an explanation was asked for, and adds it to the history in
// `state_directory` unless that is empty.
void deliver_report(const LinkReport& report, bool explain, const std::string& state_directory);

}  // namespace reweld
