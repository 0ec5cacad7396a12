#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reweld/base/error.h"

// Readers for numbers and keywords, in scripts and options. Their errors leave it to the caller to name the place.
namespace reweld {

template <class Value>
struct Choice {
  std::string_view name;
  Value value;
};

template <class Value, size_t kCount>
std::optional<Value> find_choice(std::string_view name, const Choice<Value> (&choices)[kCount]) {
  for (const Choice<Value>& choice : choices) {
    if (choice.name == name) return choice.value;
  }
  return std::nullopt;
}

template <class Value, size_t kCount>
Value choose(std::string_view name, const Choice<Value> (&choices)[kCount]) {
  if (const std::optional<Value> value = find_choice(name, choices)) return *value;
  std::string names;
  for (const Choice<Value>& choice : choices) {
    if (!choice.name.empty()) names += concat(names.empty() ? "" : ", ", choice.name);
  }
  fail("'", name, "' is not one of: ", names);
}

// In C's notation.
u64 parse_unsigned(std::string_view text);
// Hexadecimal, with or without 0x.
u64 parse_address(std::string_view text);
// The bytes of "0x...", in the order in which they are written.
std::optional<std::string> parse_hex_bytes(std::string_view text);

}  // namespace reweld
