#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct SectionUsage {
  std::string name;
  u64 used = 0;
  u64 slack = 0;    // Behind contributions, for them to grow into.
  u64 holes = 0;    // Freed.
  u64 reserve = 0;  // Behind the section.
};

struct StateSummary {
  bool output_is_image = false;             // The output is the file that the last link published.
  std::vector<std::string> changed_inputs;  // Changed or gone since then.
  std::vector<SectionUsage> sections;
};

// Whether the output is the file that its last link published, and untouched. Waits for a link in progress.
bool is_as_linked(const std::string& output);

// Empty if the output has no usable state. Waits for a link in progress.
std::optional<StateSummary> inspect_state(const std::string& output);

}  // namespace reweld
