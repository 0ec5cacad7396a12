#include "reweld/base/json.h"

#include "reweld/base/error.h"
#include "reweld/base/text.h"

namespace reweld {
namespace {

std::string quoted(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const auto first = static_cast<u8>(text[0]);
    if (length == 0) {
      result += "\\ufffd";
    } else if (first < ' ') {
      result += "\\u00" + two_hex_digits(first);
    } else {
      if (first == '"' || first == '\\') result += '\\';
      result += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result + '"';
}

}  // namespace

JsonObject& JsonObject::member(std::string_view key, std::string_view encoded) {
  members_ += concat(members_.empty() ? "" : ", ", quoted(key), ": ", encoded);
  return *this;
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) { return member(key, quoted(value)); }

JsonObject& JsonObject::number(std::string_view key, u64 value) { return member(key, std::to_string(value)); }

JsonObject& JsonObject::decimal(std::string_view key, double value) { return member(key, fixed_point(value, 3)); }

JsonObject& JsonObject::flag(std::string_view key, bool value) { return member(key, value ? "true" : "false"); }

JsonObject& JsonObject::texts(std::string_view key, const std::vector<std::string>& values) {
  std::string list;
  for (const std::string& value : values) list += concat(list.empty() ? "" : ", ", quoted(value));
  return member(key, concat('[', list, ']'));
}

JsonObject& JsonObject::objects(std::string_view key, const std::vector<JsonObject>& values) {
  std::string list;
  for (const JsonObject& value : values) list += concat(list.empty() ? "{" : ", {", value.members_, '}');
  return member(key, concat('[', list, ']'));
}

}  // namespace reweld
