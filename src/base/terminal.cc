#include "reweld/base/terminal.h"

#include <unistd.h>

#include "reweld/base/diagnostics.h"
#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {

Terminal::Terminal(std::FILE* stream)
    : stream_(stream),
      has_colour_(environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb" &&
                  isatty(fileno(stream)) != 0) {}

std::string Terminal::paint(Colour colour, std::string_view text) const {
  if (!has_colour_ || text.empty()) return std::string(text);
  return concat("\033[", index_of(colour), 'm', text, "\033[0m");
}

void Terminal::print(std::string_view text) const {
  std::fwrite(text.data(), 1, text.size(), stream_);
  std::fflush(stream_);
}

std::string error_message(std::string_view text, bool colour) {
  Diagnostics diagnostics;
  diagnostics.error(std::string(text));
  return diagnostics.format(colour, 0);
}

void print_error(std::string_view text) {
  const Terminal terminal(stderr);
  terminal.print(error_message(text, terminal.has_colour()));
}

void print_note(std::string_view text) { Terminal(stderr).print(concat("reweld: ", text, '\n')); }

}  // namespace reweld
