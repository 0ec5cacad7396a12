#pragma once

#include <chrono>
#include <string>

#include "reweld/base/types.h"

// The values of options. Each throws a UsageError that names `option`.
namespace reweld {

// As "500ms", "1.5s", "10m", "12h", "7d" or "2w". A bare number counts in `unit`, which is one of these suffixes.
std::chrono::milliseconds parse_duration(std::string_view option, std::string_view text, std::string_view unit);
// As "4096", "300K", "1.5GiB" or "2gb". The factors are powers of 1024.
u64 parse_size(std::string_view option, std::string_view text);
// As "INT", "sigint" or "2".
int parse_signal(std::string_view option, std::string_view text);

}  // namespace reweld
