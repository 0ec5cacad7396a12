#pragma once

#include <array>

#include "reweld/base/error.h"

// A record has a checksum for each of its sixteen parts, because a patch reads a few bytes of a great many pages, and
// fetching the rest of them from memory would take a tenth of its time.
namespace reweld {

// The message is the reason for the full link that follows.
class UnusableState : public Error {
 public:
  using Error::Error;
};
inline constexpr const char* kDamagedState = "the state is damaged";

using PartChecksums = std::array<u64, 16>;
using PartSet = u16;  // A bit for each.
inline constexpr PartSet kAllParts = 0xffff;
inline constexpr size_t kSmallestPart = 240;  // The most that XXH3 takes on its short path.

// In a record of the smallest parts. `size` is not zero.
constexpr PartSet parts_covering(size_t offset, size_t size) {
  return (2U << (offset + size - 1) / kSmallestPart) - (1U << offset / kSmallestPart);
}

PartChecksums checksums_of_parts(Bytes record);
// Throws UnusableState. `checksums` points to the record's PartChecksums, aligned or not.
void check_parts(Bytes record, const u8* checksums, PartSet parts);

}  // namespace reweld
