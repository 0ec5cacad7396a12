#pragma once

#include <vector>

#include "reweld/base/mapped_file.h"
#include "reweld/base/positions.h"

namespace reweld {

// What rendering writes into: the whole file in memory, or for a patch a list of writes that has touched nothing yet.
class Image {
 public:
  struct Write {
    u64 offset;
    Bytes bytes;
  };

  // In zeroed memory of its own, or in the caller's.
  static Image whole(u64 size);
  static Image over(MutableBytes zeroed);
  static Image staged() { return {}; }

  // A staged region begins as zeros, and of two the later one counts. A whole image keeps what was written there
  // before, and only it serves several threads.
  MutableBytes region(FileOffset offset, u64 size) {
    return is_whole_ ? whole_.subspan(raw(offset), size) : stage(raw(offset), size);
  }
  void put(FileOffset offset, Bytes bytes) { copy_bytes(region(offset, bytes.size()).data(), bytes); }

  // Takes over the writes that another thread has staged, as later ones.
  void append(Image later);

  [[nodiscard]] bool is_whole() const { return is_whole_; }
  [[nodiscard]] MutableBytes bytes() const { return whole_; }
  [[nodiscard]] const std::vector<Write>& writes() const { return writes_; }

 private:
  MutableBytes stage(u64 offset, u64 size);

  bool is_whole_ = false;
  MutableBytes whole_;
  ZeroedMemory own_memory_;
  std::vector<std::vector<u8>> blocks_;
  MutableBytes unused_;
  std::vector<Write> writes_;
};

}  // namespace reweld
