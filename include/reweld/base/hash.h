#pragma once

#include <compare>

#include "reweld/base/types.h"

namespace reweld {

// XXH3-128. Contents with equal hashes are taken to be equal.
struct Hash {
  u64 low = 0;
  u64 high = 0;
  auto operator<=>(const Hash&) const = default;
};

Hash hash_bytes(Bytes bytes);
inline Hash hash_text(std::string_view text) { return hash_bytes(as_bytes(text)); }

// The sum of a 64-bit hash of each cache line and its position. `start` is the position of the first.
inline constexpr u64 kHashedLineSize = 64;
u64 sum_of_line_hashes(Bytes bytes, u64 start);

// Order matters: combine(a, b) differs from combine(b, a).
Hash combine(Hash first, Hash second);
inline Hash combine(Hash first, u64 number) { return combine(first, Hash{number, 0}); }
inline Hash combine(Hash first, std::string_view text) { return combine(first, hash_text(text)); }

}  // namespace reweld
