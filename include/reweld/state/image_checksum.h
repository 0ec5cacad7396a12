#pragma once

#include "reweld/base/parallel.h"
#include "reweld/layout/output_section.h"

namespace reweld {

enum class Coverage : u8 { nothing, head, everything };

// Sums over an image's cache lines, so that a patch brings them up to date from the lines that it writes anyway.
// The head, which has a sum of its own, is all that is loaded, and at least 16 MiB.
class ImageChecksum {
 public:
  ImageChecksum() = default;
  ImageChecksum(Bytes image, u64 loaded_size, const Workers& workers);

  [[nodiscard]] bool matches(Bytes image, Coverage coverage, const Workers& workers) const;
  // Before and after `part` changes. What lies past the image's end counts for nothing.
  void subtract(Bytes image, Extent part);
  // For whole lines at `offset`. Returns the stretch from the first that differs to the last. Safe from many threads.
  Extent replace(u64 offset, Bytes old, Bytes now);
  void add(Bytes image, Extent part);

 private:
  u64 head_size_ = 0;
  u64 head_ = 0;
  u64 tail_ = 0;
};

}  // namespace reweld
