#pragma once

#include "reweld/layout/placement.h"

namespace reweld {

// `PooledSection::offset_in_pool` without a search, since debug information asks it of every name.
class PieceIndex {
 public:
  explicit PieceIndex(const PooledSection& section) : section_(section), blocks_(section.bytes.size() / kBlock + 1) {
    for (const u32 start : std::span(section.starts).first(section.targets.size()))
      blocks_[start / kBlock].starts |= u64{1} << start % kBlock;
    for (size_t i = 1; i < blocks_.size(); i++)
      blocks_[i].pieces_before = blocks_[i - 1].pieces_before + count_bits(blocks_[i - 1].starts);
    // The lookups come in no order, and memory is far quicker to read in order.
    for (size_t i = 0; i < section.targets.size(); i += 16) __builtin_prefetch(&section.targets[i]);
  }

  [[nodiscard]] u64 offset_in_pool(u64 offset) const {
    const u64 within = std::min<u64>(offset, section_.bytes.size());
    const Block& block = blocks_[within / kBlock];
    const u32 piece = block.pieces_before + count_bits(block.starts << (kBlock - 1 - within % kBlock)) - 1;
    return section_.targets[piece] + (offset - section_.starts[piece]);
  }

 private:
  static constexpr u64 kBlock = 64;
  struct Block {
    u64 starts = 0;  // A bit for each byte at which a piece begins.
    u32 pieces_before = 0;
  };

  // Where the instruction may be missing, as on x86-64, std::popcount is a call.
  static u32 count_bits(u64 bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
  }

  const PooledSection& section_;
  std::vector<Block> blocks_;
};

}  // namespace reweld
