#pragma once

#include <doctest/doctest.h>

#include "reweld/base/files.h"
#include "reweld/options/command_line.h"
#include "scratch_directory.h"

namespace reweld {

using Strings = std::vector<std::string>;

// Parses words that are separated by single spaces.
inline Options parse(std::string_view line, Diagnostics& diagnostics) {
  const std::vector<std::string_view> words = split(line, ' ');
  return parse_command_line(Strings(words.begin(), words.end()), diagnostics);
}

inline Options parse(std::string_view line) {
  Diagnostics diagnostics;
  return parse(line, diagnostics);
}

// Parses `line` with one more word: a file called "script" that holds `text`.
inline Options parse_with_file(std::string_view line, std::string_view text) {
  const ScratchDirectory scratch;
  write_file(scratch / "script", text);
  return parse(concat(line, ' ', scratch / "script"));
}

template <class Action>
void check_fails(std::string_view expected, Action action) {
  std::string message = "no error";
  try {
    action();
  } catch (const Error& error) {
    message = error.what();
  }
  CHECK_MESSAGE(message.find(expected) != std::string::npos, message, " does not contain ", std::string(expected));
}

}  // namespace reweld
