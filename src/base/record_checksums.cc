#include "reweld/base/record_checksums.h"

#include <algorithm>

#include "reweld/base/hash.h"

namespace reweld {
namespace {

constexpr size_t kPartCount = PartChecksums().size();

u64 checksum_of_part(Bytes record, size_t part) {
  const size_t size = std::max(kSmallestPart, align_up(record.size(), kPartCount) / kPartCount);
  if (part * size >= record.size()) return 0;
  return hash_bytes(record.subspan(part * size, std::min(size, record.size() - part * size))).low;
}

}  // namespace

PartChecksums checksums_of_parts(Bytes record) {
  PartChecksums checksums;
  for (size_t part = 0; part < kPartCount; part++) checksums[part] = checksum_of_part(record, part);
  return checksums;
}

void check_parts(Bytes record, const u8* checksums, PartSet parts) {
  for (size_t part = 0; part < kPartCount; part++) {
    if ((parts >> part & 1) != 0 && checksum_of_part(record, part) != load<u64>(checksums + part * sizeof(u64)))
      throw UnusableState(kDamagedState);
  }
}

}  // namespace reweld
