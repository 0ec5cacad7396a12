#pragma once

#include <algorithm>
#include <initializer_list>

#include "reweld/base/types.h"

namespace reweld {

// The instruction bytes around a relocation's offset.
class CodeAround {
 public:
  CodeAround(Bytes code, u64 offset) : code_(code), offset_(static_cast<i64>(offset)) {}

  [[nodiscard]] bool spans(i64 from, i64 to) const { return offset_ + from >= 0 && offset_ + to <= std::ssize(code_); }
  // -1 outside the section.
  int operator[](i64 distance) const { return spans(distance, distance + 1) ? code_[offset_ + distance] : -1; }
  [[nodiscard]] bool has(i64 distance, std::initializer_list<u8> bytes) const {
    return spans(distance, distance + std::ssize(bytes)) &&
           std::ranges::equal(bytes, code_.subspan(offset_ + distance, bytes.size()));
  }

 private:
  Bytes code_;
  i64 offset_;
};

inline void put_code(u8* to, std::initializer_list<u8> bytes) { std::ranges::copy(bytes, to); }

// A 32-bit displacement that ends its instruction, which starts at `address` in memory and `instruction` in the file.
inline void put_displacement(u8* instruction, u64 address, u64 length, u64 target) {
  store(instruction + length - 4, static_cast<u32>(target - address - length));
}

}  // namespace reweld
