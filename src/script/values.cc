#include "reweld/script/values.h"

#include <charconv>

namespace reweld {
namespace {

bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

std::optional<u64> parse_digits(std::string_view digits, int base) {
  u64 value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (problem != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

}  // namespace

u64 parse_unsigned(std::string_view text) {
  if (has_hex_prefix(text)) return parse_address(text);
  const std::optional<u64> value = parse_digits(text, text.starts_with('0') ? 8 : 10);
  if (!value) fail("'", text, "' is not a number of at most 64 bits");
  return *value;
}

u64 parse_address(std::string_view text) {
  const std::optional<u64> value = parse_digits(text.substr(has_hex_prefix(text) ? 2 : 0), 16);
  if (!value) fail("'", text, "' is not a hexadecimal number of at most 64 bits");
  return *value;
}

std::optional<std::string> parse_hex_bytes(std::string_view text) {
  if (!has_hex_prefix(text) || text.size() == 2) return std::nullopt;
  std::string bytes;
  for (text.remove_prefix(2); !text.empty();) {
    const size_t digits = 2 - text.size() % 2;
    const std::optional<u64> byte = parse_digits(text.substr(0, digits), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
    text.remove_prefix(digits);
  }
  return bytes;
}

}  // namespace reweld
