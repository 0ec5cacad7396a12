#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reweld/report/report.h"

namespace reweld {

inline constexpr std::string_view kHistoryFileName = "history";

struct PastLink {
  i64 time = 0;  // Seconds since the epoch.
  LinkReport report;
};

// One line of tab-separated fields, without the newline.
std::string encode_link(const PastLink& link);
std::optional<PastLink> decode_link(std::string_view line);

// Forgets the oldest links once the file grows large. The caller holds the lock.
void add_to_history(const std::string& state_directory, const LinkReport& report);
// In nanoseconds, by the clock that dates files. Zero if there is no history.
i64 time_of_last_link(const std::string& state_directory);
// Oldest first. Damaged lines are skipped.
std::vector<PastLink> read_history(const std::string& state_directory);

}  // namespace reweld
