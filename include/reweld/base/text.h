#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// Empty pieces are kept, so there is always one more piece than there are separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// Lets any bytes be one field of one line: control characters and the backslash become \xHH.
std::string escape_field(std::string_view bytes);
void append_field(std::string& text, std::string_view bytes);
std::optional<std::string> unescape_field(std::string_view field);

// The length of the character that `text` begins with, or 0 if that is not valid UTF-8.
size_t utf8_length(std::string_view text);

// The number that `text` begins with, or else 0.
u64 leading_number(std::string_view text, int base = 10);

std::string two_hex_digits(u8 byte);
// `value` is not negative, and `decimals` is at least 1.
std::string fixed_point(double value, unsigned decimals);
// As "312 B" or "4.5 MiB".
std::string readable_size(u64 bytes);
// As "1 input" or "2 inputs".
std::string counted(u64 count, std::string_view noun);
// As "a, b, c and 2 more".
std::string first_few(const std::vector<std::string>& names);

// Empty if the variable is not set.
std::string_view environment_variable(const char* name);

}  // namespace reweld
