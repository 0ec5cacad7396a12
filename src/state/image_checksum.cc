#include "reweld/state/image_checksum.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "reweld/base/hash.h"

namespace reweld {

u64 checksum_of(Bytes image, std::span<const Extent> blocks) {
  u64 sum = 0;
  for (const Extent extent : blocks) {
    for (u64 at = extent.offset; at < std::min<u64>(extent.end(), image.size()); at += kChecksumBlockSize)
      sum += combine(hash_bytes(image.subspan(at, std::min(kChecksumBlockSize, image.size() - at))), at).low;
  }
  return sum;
}

u64 checksum_of(Bytes image, const Workers& workers) {
  constexpr u64 kShare = 4 * kMiB;
  std::atomic<u64> sum = 0;
  workers.for_each(align_up(image.size(), kShare) / kShare, [&](size_t i) {
    sum += checksum_of(image, std::array{Extent{i * kShare, kShare}});
  });
  return sum;
}

}  // namespace reweld
