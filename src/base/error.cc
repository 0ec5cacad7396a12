#include "reweld/base/error.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <system_error>

namespace reweld {

std::string hex(u64 value) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), value, 16).ptr;
  return "0x" + std::string(digits.data(), end);
}

void fail_with_errno(std::string_view action, std::string_view path) {
  fail("cannot ", action, " ", path, ": ", std::generic_category().message(errno));
}

}  // namespace reweld
