#pragma once

#include <string>

#include "reweld/base/text.h"

// Bytes as objdump lists them: "48 8b 05".
namespace reweld {

inline std::string from_hex(std::string_view text) {
  std::string bytes;
  for (const std::string_view pair : split(text, ' ')) bytes += static_cast<char>(std::stoi(std::string(pair), {}, 16));
  return bytes;
}

inline std::string to_hex(Bytes bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const u8 byte : bytes) text += {' ', kDigits[byte >> 4], kDigits[byte & 15]};
  return text.erase(0, 1);
}

}  // namespace reweld
