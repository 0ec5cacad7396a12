#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "reweld/base/types.h"

namespace reweld {

enum class Colour : u8 { red = 31, green = 32, yellow = 33, cyan = 36, grey = 90 };

// Standard output or standard error, which shows colour if it is a terminal and NO_COLOR is not set.
class Terminal {
 public:
  explicit Terminal(std::FILE* stream);

  [[nodiscard]] bool has_colour() const { return has_colour_; }
  [[nodiscard]] std::string paint(Colour colour, std::string_view text) const;
  // Unbuffered, so that lines keep their order among those of other processes.
  void print(std::string_view text) const;

 private:
  std::FILE* stream_;
  bool has_colour_;
};

// An error as the linker prints it, with its newline.
std::string error_message(std::string_view text, bool colour);

// Each prints a line on standard error, after the program's name.
void print_note(std::string_view text);
void print_error(std::string_view text);

}  // namespace reweld
