#pragma once

#include <span>
#include <string>
#include <vector>

#include "reweld/base/diagnostics.h"
#include "reweld/options/option_table.h"

namespace reweld {

// An option in any of its spellings, with its value; or a file.
struct Argument {
  const OptionSpec* option = nullptr;  // Null for a file.
  std::string_view value;
};

// The result points into `words`. Unknown and refused options are errors, and ignored ones are left out.
std::vector<Argument> recognise_arguments(std::span<const std::string> words, Diagnostics& diagnostics);

// The usual long name, for messages.
std::string name_of(const OptionSpec& option);

}  // namespace reweld
