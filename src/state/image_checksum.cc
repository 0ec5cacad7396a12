#include "reweld/state/image_checksum.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "reweld/base/hash.h"

namespace reweld {
namespace {

// Of the lines that the range touches.
u64 sum_between(Bytes image, u64 start, u64 end) {
  start -= start % kHashedLineSize;
  end = std::min<u64>(align_up(end, kHashedLineSize), image.size());
  return start < end ? sum_of_line_hashes(image.subspan(start, end - start), start) : 0;
}

u64 sum_between(Bytes image, u64 start, u64 end, const Workers& workers) {
  constexpr u64 kShare = 4 * kMiB;
  end = std::clamp<u64>(image.size(), start, std::max(start, end));
  std::atomic<u64> sum = 0;
  workers.for_each(align_up(end - start, kShare) / kShare, [&](size_t i) {
    sum += sum_between(image, start + i * kShare, std::min(end, start + (i + 1) * kShare));
  });
  return sum;
}

}  // namespace

ImageChecksum::ImageChecksum(Bytes image, u64 loaded_size, const Workers& workers)
    : head_size_(align_up(std::max(loaded_size, 16 * kMiB), kHashedLineSize)),
      head_(sum_between(image, 0, head_size_, workers)),
      tail_(sum_between(image, head_size_, image.size(), workers)) {}

bool ImageChecksum::matches(Bytes image, Coverage coverage, const Workers& workers) const {
  return (coverage < Coverage::head || head_ == sum_between(image, 0, head_size_, workers)) &&
         (coverage < Coverage::everything || tail_ == sum_between(image, head_size_, image.size(), workers));
}

void ImageChecksum::add(Bytes image, Extent part) {
  head_ += sum_between(image, part.offset, std::min(part.end(), head_size_));
  tail_ += sum_between(image, std::max(part.offset, head_size_), part.end());
}

Extent ImageChecksum::replace(u64 offset, Bytes old, Bytes now) {
  Extent differing;
  std::array<u64, 2> gains{};
  for (u64 at = 0; at < now.size(); at += kHashedLineSize) {
    const u64 size = std::min<u64>(kHashedLineSize, now.size() - at);
    // With a constant size the comparison is inlined.
    if (size == kHashedLineSize && std::memcmp(&old[at], &now[at], kHashedLineSize) == 0) continue;
    gains[offset + at < head_size_ ? 0 : 1] +=
        sum_of_line_hashes(now.subspan(at, size), offset + at) - sum_of_line_hashes(old.subspan(at, size), offset + at);
    if (differing.size == 0) differing.offset = offset + at;
    differing.size = offset + at + size - differing.offset;
  }
  std::atomic_ref(head_) += gains[0];
  std::atomic_ref(tail_) += gains[1];
  return differing;
}

void ImageChecksum::subtract(Bytes image, Extent part) {
  head_ -= sum_between(image, part.offset, std::min(part.end(), head_size_));
  tail_ -= sum_between(image, std::max(part.offset, head_size_), part.end());
}

}  // namespace reweld
