#include "reweld/base/text.h"

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cstdlib>

#include "reweld/base/error.h"

namespace reweld {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    pieces.push_back(text.substr(0, end));
  }
  pieces.push_back(text);
  return pieces;
}

void append_field(std::string& text, std::string_view bytes) {
  auto needs_escape = [](u8 byte) { return byte < ' ' || byte == 0x7f || byte == '\\'; };
  while (true) {
    const size_t plain = std::ranges::find_if(bytes, needs_escape) - bytes.begin();
    text += bytes.substr(0, plain);
    if (plain == bytes.size()) return;
    text += "\\x" + two_hex_digits(bytes[plain]);
    bytes.remove_prefix(plain + 1);
  }
}

std::string escape_field(std::string_view bytes) {
  std::string field;
  append_field(field, bytes);
  return field;
}

std::optional<std::string> unescape_field(std::string_view field) {
  constexpr size_t kEscapeLength = 4;
  std::string bytes;
  for (size_t at = 0; (at = field.find('\\')) != std::string_view::npos; field.remove_prefix(at + kEscapeLength)) {
    const std::string_view escape = field.substr(at, kEscapeLength);
    if (escape.size() < kEscapeLength || escape[1] != 'x') return std::nullopt;
    const char* end = escape.data() + kEscapeLength;
    u8 byte = 0;
    if (std::from_chars(escape.data() + 2, end, byte, 16).ptr != end) return std::nullopt;
    bytes += field.substr(0, at);
    bytes += static_cast<char>(byte);
  }
  return bytes += field;
}

size_t utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.begin();
  return utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, text.end())) ? end - text.begin() : 0;
}

u64 leading_number(std::string_view text, int base) {
  u64 number = 0;
  std::from_chars(text.begin(), text.end(), number, base);
  return number;
}

std::string two_hex_digits(u8 byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return {kDigits[byte / 16], kDigits[byte % 16]};
}

// The library's conversions of floating-point numbers bring in tables that a short link would have to page in.
std::string fixed_point(double value, unsigned decimals) {
  u64 scale = 1;
  for (unsigned i = 0; i < decimals; i++) scale *= 10;
  const u64 scaled = (static_cast<u64>(value * 2 * static_cast<double>(scale)) + 1) / 2;
  return concat(scaled / scale, '.', std::to_string(scale + scaled % scale).substr(1));
}

std::string readable_size(u64 bytes) {
  if (bytes < kKiB) return concat(bytes, " B");
  constexpr std::array kUnits{" KiB", " MiB", " GiB"};
  double size = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; size >= kKiB && unit + 1 < kUnits.size(); unit++) size /= kKiB;
  return fixed_point(size, 1) + kUnits[unit];
}

std::string counted(u64 count, std::string_view noun) { return concat(count, ' ', noun, count == 1 ? "" : "s"); }

std::string first_few(const std::vector<std::string>& names) {
  constexpr size_t kShown = 3;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kShown); i++) text += concat(i == 0 ? "" : ", ", names[i]);
  if (names.size() > kShown) text += concat(" and ", names.size() - kShown, " more");
  return text;
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace reweld
