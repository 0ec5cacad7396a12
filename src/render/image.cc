#include "reweld/render/image.h"

#include <algorithm>

namespace reweld {

Image Image::whole(u64 size) {
  ZeroedMemory memory(size);
  Image image = over(memory.bytes());
  image.own_memory_ = std::move(memory);
  return image;
}

Image Image::over(MutableBytes zeroed) {
  Image image;
  image.is_whole_ = true;
  image.whole_ = zeroed;
  return image;
}

void Image::append(Image later) {
  std::ranges::move(later.blocks_, std::back_inserter(blocks_));
  writes_.insert(writes_.end(), later.writes_.begin(), later.writes_.end());
}

MutableBytes Image::stage(u64 offset, u64 size) {
  if (size == 0) return {};
  if (size > unused_.size())
    unused_ = blocks_.emplace_back(std::max(size, 4 * kKiB << std::min<size_t>(blocks_.size(), 4)));
  const MutableBytes taken = unused_.first(size);
  unused_ = unused_.subspan(size);
  Write* last = writes_.empty() ? nullptr : &writes_.back();
  if (last != nullptr && last->offset + last->bytes.size() == offset &&
      std::to_address(last->bytes.end()) == taken.data()) {
    last->bytes = {last->bytes.data(), last->bytes.size() + size};
  } else {
    writes_.push_back({offset, taken});
  }
  return taken;
}

}  // namespace reweld
