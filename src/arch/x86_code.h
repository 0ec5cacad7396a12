#pragma once

#include "reweld/arch/arch.h"
#include "reweld/arch/code_patterns.h"

// The instructions and rewrites that are the same in 32-bit and 64-bit code.
namespace reweld {

inline constexpr Reference kUnexpectedCode{.fault = Reference::Fault::unexpected_code};
// The addend of a displacement that ends its instruction.
inline constexpr i64 kPcBias = -4;

inline constexpr u8 kMove = 0x8b;
inline constexpr u8 kLoadAddress = 0x8d;
inline constexpr u8 kAdd = 0x03;
inline constexpr u8 kSubtract = 0x2b;

// Code that is not position-independent, and that of old assemblers, does not mark its calls as going to the PLT.
inline bool is_branch_to_import(CodeAround code, Reach reach) {
  const bool is_branch = code[-1] == 0xe8 || code[-1] == 0xe9 || (code[-2] == 0x0f && (code[-1] & 0xf0) == 0x80);
  return reach.in_code && reach.preemptible && reach.executable && is_branch;
}

// Fills up to `end` with one long no-op.
inline void put_nop(u8* to, u8* end) {
  std::fill(to, end, 0x66);
  end[-1] = 0x90;
}

// mov slot -> lea; call *slot -> addr32 call; jmp *slot -> nop; jmp
inline void load_address_instead(u8* place) { place[-2] = kLoadAddress; }
inline void call_directly(u8* place) { put_code(place - 2, {0x67, 0xe8}); }
inline void jump_directly(u8* place) { put_code(place - 2, {0x90, 0xe9}); }

inline Reference remove_descriptor_call(CodeAround code) {
  if (!code.has(0, {0xff, 0x10})) return kUnexpectedCode;
  return {.rewrite = [](u8* place) { put_nop(place, place + 2); }};
}

}  // namespace reweld
