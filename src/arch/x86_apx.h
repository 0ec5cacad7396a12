#pragma once

#include "reweld/arch/code_patterns.h"
#include "x86_code.h"

// APX adds sixteen registers, and two prefixes that can name them. The number in a relocation's name says how many
// bytes of its instruction come before the field:
//   CODE_4  REX2: d5, a byte of bits, the opcode and ModRM;
//   CODE_5  a legacy prefix or escape beside REX, the opcode and ModRM;
//   CODE_6  EVEX: 62, three bytes of bits, the opcode and ModRM.
// A register's number is spread over ModRM and the prefix. When a memory operand becomes a constant, the register moves
// from ModRM's `reg` field to its `rm` field, and so its high bits from the prefix's R bits to its B bits.
namespace reweld {

// Newer than some C libraries' <elf.h>.
enum ApxRelocation : u32 {
  kCode4GotLoad = 43,
  kCode4InitialExec,
  kCode4Descriptor,
  kCode5GotLoad,
  kCode5InitialExec,
  kCode5Descriptor,
  kCode6GotLoad,
  kCode6InitialExec,
  kCode6Descriptor,
};

inline constexpr u8 kRex2 = 0xd5;
inline constexpr u8 kAddToOperand = 0x01;
inline constexpr u8 kAddConstant = 0x81;
inline constexpr u8 kMoveConstant = 0xc7;

inline bool is_rip_relative(CodeAround code) { return (code[-1] & 0xc7) == 0x05; }

// op slot(%rip), %reg -> op $constant, %reg, all but the prefix.
inline void use_constant_operand(u8* place) {
  place[-2] = place[-2] == kAdd || place[-2] == kAddToOperand ? kAddConstant : kMoveConstant;
  place[-1] = 0xc0 | ((place[-1] >> 3) & 7);
}

// The bits of REX2, from the top: another opcode map, R4, X4, B4, 64 bits wide, R3, X3, B3.
inline bool has_rex2(CodeAround code) { return code[-4] == kRex2 && (code[-3] & 0x80) == 0 && is_rip_relative(code); }
inline bool has_wide_rex2(CodeAround code) { return has_rex2(code) && (code[-3] & 0x08) != 0; }

inline void use_constant_with_rex2(u8* place) {
  place[-3] = 0x08 | (place[-3] & 0x44) >> 2;
  use_constant_operand(place);
}

// An `add` of 64 bits that writes to a register: a third one, or else that of ModRM.
inline bool is_evex_addition(CodeAround code) {
  constexpr int kLegacyMap = 4;
  const bool has_third_register = (code[-3] & 0x10) != 0;
  return code[-6] == 0x62 && (code[-5] & 7) == kLegacyMap && (code[-4] & 0x83) == 0x80 && is_rip_relative(code) &&
         (code[-2] == kAdd || (code[-2] == kAddToOperand && has_third_register));
}

// The first bits of EVEX, from the top: R3, X3, B3 and R4, all inverted, then B4 and the map.
inline void use_constant_with_evex(u8* place) {
  const u8 bits = place[-5];
  place[-5] = 0xd0 | (bits & 0x80) >> 2 | (~bits & 0x10) >> 1 | (bits & 7);
  use_constant_operand(place);
}

}  // namespace reweld
