#include "reweld/state/image_checksum.h"

#include <algorithm>
#include <array>

#include "reweld/base/hash.h"

namespace reweld {

u64 checksum_of(Bytes image, std::span<const Extent> pages) {
  u64 sum = 0;
  for (const Extent extent : pages) {
    for (u64 at = extent.offset; at < std::min<u64>(extent.end(), image.size()); at += kImagePageSize)
      sum += combine(hash_bytes(image.subspan(at, std::min(kImagePageSize, image.size() - at))), at).low;
  }
  return sum;
}

u64 checksum_of(Bytes image) { return checksum_of(image, std::array{Extent{0, image.size()}}); }

}  // namespace reweld
