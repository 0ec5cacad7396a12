#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// Names and globs, mangled or `extern "C++"`. Matching is safe from many threads.
class SymbolPatterns {
 public:
  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool matches(std::string_view name) const;
};

struct VersionDefinition {
  std::string name;
  std::vector<std::string> parents;
};

class VersionScript {
 public:
  // The named versions, in order. The one at position i has the ELF version index i + 2.
  [[nodiscard]] const std::vector<VersionDefinition>& versions() const;
  // The ELF version index for a defined symbol: 0 makes it local, and 1 is global without a version.
  // Empty if no pattern matches.
  [[nodiscard]] std::optional<u16> version_of(std::string_view name) const;
  // The mangled names that `global:` lists without a wildcard.
  [[nodiscard]] std::vector<std::string> exact_global_names() const;
};

}  // namespace reweld
