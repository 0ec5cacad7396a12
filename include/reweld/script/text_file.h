#pragma once

#include <string>
#include <string_view>

#include "reweld/base/types.h"

namespace reweld {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Limits for response files and scripts, far above what real builds bring.
inline constexpr size_t kMaxTextSize = 256 * kMiB;  // Of all the files that one of them brings in.
inline constexpr size_t kMaxFileNesting = 64;
inline constexpr size_t kMaxFilesIncluded = 10'000;

// Reads a file or a pipe, and gives up on one that is endless. A link that starts again gets a pipe's text again.
std::string read_text_file(const std::string& path);
// A new process could not repeat such a link.
bool has_read_from_pipe();

// Drops a byte order mark, and refuses what cannot be text in an encoding that extends ASCII.
std::string_view checked_text(std::string_view path, std::string_view content);

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace reweld
