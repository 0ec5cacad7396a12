#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

struct CommandState;

// What an option bears on. That decides which fingerprint it enters, so that no option can be left out by mistake.
enum class OptionRole : u8 {
  result,   // The output's bytes, or whether the link succeeds or warns: Options::fingerprint.
  exports,  // Options::exports_fingerprint.
  script,   // Names a file, which counts by its content when it is read.
  input,    // Found in Options::inputs, which a patch compares one by one.
  search,   // Counts by what it finds. Applied before all others, wherever it stands.
  working,  // A way of working.
  query,    // Asks for a text instead of a link.
  ignored,
  refused,
};

struct OptionSpec {
  // Separated by spaces, as "-o --output". A last `*` stands for any ending. -z keywords have no dashes.
  std::string_view names;
  // Empty for a flag, "FILE" for a value that must be given, "[=FILE]" for one that may be.
  std::string_view value;
  OptionRole role;
  std::string_view help;  // What it does, or why it is ignored, or what to do since it is refused.
  void (*apply)(CommandState& state, std::string_view value) = nullptr;

  [[nodiscard]] bool may_take_value() const { return !value.empty(); }
  [[nodiscard]] bool needs_value() const { return may_take_value() && !value.starts_with('['); }
};

struct OptionGroup {
  enum class Syntax : u8 {
    gnu,        // May be abbreviated.
    extension,  // Unknown to GNU ld, so it must not make one of that linker's abbreviations ambiguous.
    keyword,    // Follows -z.
  };
  std::string_view title;
  Syntax syntax;
  std::span<const OptionSpec> options;
};

// Every option that reweld knows, in the order of --help.
std::vector<OptionGroup> option_groups();

// The spellings of an option as a manual shows them, such as "-o FILE" and "--output=FILE".
std::vector<std::string> usage_of(const OptionSpec& option);

}  // namespace reweld
