#pragma once

#include <initializer_list>
#include <utility>

#include "reweld/arch/arch.h"

// The AArch64 instructions that the linker writes or has to recognise. Each is one little-endian word.
namespace reweld {

namespace aarch64 {

inline constexpr u64 kInstructionSize = 4;

inline constexpr u32 kNop = 0xd503201f;
inline constexpr u32 kBranch = 0x14000000;
inline constexpr u32 kLandingPad = 0xd503245f;  // bti c
inline constexpr u32 kAdrpX16 = 0x90000010;
inline constexpr u32 kAddToX16 = 0x91000210;  // add x16, x16, 0

constexpr u32 destination_of(u32 instruction) { return instruction & 31; }
constexpr u32 base_of(u32 instruction) { return instruction >> 5 & 31; }

inline void put_instructions(u8* to, std::initializer_list<u32> instructions) {
  for (const u32 instruction : instructions) store(std::exchange(to, to + kInstructionSize), instruction);
}

// False if the distance is out of reach.
inline bool put_branch(u8* to, u64 distance) {
  store(to, kBranch);
  return store_field(to, Field::branch26, distance);
}

extern const ErrataFixes kErrataFixes;

}  // namespace aarch64

}  // namespace reweld
