#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reweld/base/types.h"

namespace reweld {

// Builds one JSON object, on one line. A byte that is no part of valid UTF-8 becomes U+FFFD.
class JsonObject {
 public:
  JsonObject& text(std::string_view key, std::string_view value);
  JsonObject& number(std::string_view key, u64 value);
  JsonObject& decimal(std::string_view key, double value);
  JsonObject& flag(std::string_view key, bool value);
  JsonObject& texts(std::string_view key, const std::vector<std::string>& values);
  JsonObject& objects(std::string_view key, const std::vector<JsonObject>& values);

  [[nodiscard]] std::string line() const { return '{' + members_ + "}\n"; }

 private:
  JsonObject& member(std::string_view key, std::string_view encoded);

  std::string members_;
};

}  // namespace reweld
