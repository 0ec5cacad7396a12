#pragma once

#include <initializer_list>

#include "reweld/arch/code_patterns.h"
#include "x86_code.h"

// The two ways in which -fsplit-stack code begins. A function with a small frame compares the stack pointer with the
// limit, which the thread keeps, and skips its call of __morestack unless that sets the carry flag. A function with a
// large frame first subtracts the frame's size.
namespace reweld {

inline MutableBytes behind_landing_pad(MutableBytes function) {
  return CodeAround(function, 0).has(0, {0xf3, 0x0f, 0x1e}) && function.size() >= 4 ? function.subspan(4) : function;
}

// cmp limit, %sp -> stc; nop
inline bool always_ask_for_stack(MutableBytes code, std::initializer_list<u8> comparison) {
  if (!CodeAround(code, 0).has(0, comparison)) return false;
  code[0] = 0xf9;
  put_nop(code.data() + 1, code.data() + comparison.size());
  return true;
}

// lea -size(%sp), %scratch
inline bool ask_for_more_stack(MutableBytes code, std::initializer_list<u8> subtraction, u32 extra) {
  if (!CodeAround(code, 0).has(0, subtraction) || code.size() < subtraction.size() + 4) return false;
  u8* const field = code.data() + subtraction.size();
  const i64 distance = i64{load<i32>(field)} - extra;
  if (distance < INT32_MIN) return false;
  store(field, static_cast<i32>(distance));
  return true;
}

inline bool enlarge_x86_64_stack_check(MutableBytes function, u32 extra) {
  const MutableBytes code = behind_landing_pad(function);
  return always_ask_for_stack(code, {0x64, 0x48, 0x3b, 0x24, 0x25, 0x70, 0, 0, 0}) ||  // %fs:0x70
         ask_for_more_stack(code, {0x4c, 0x8d, 0x94, 0x24}, extra) ||                  // %r10
         ask_for_more_stack(code, {0x4c, 0x8d, 0x9c, 0x24}, extra);                    // %r11
}

inline bool enlarge_i386_stack_check(MutableBytes function, u32 extra) {
  const MutableBytes code = behind_landing_pad(function);
  return always_ask_for_stack(code, {0x65, 0x3b, 0x25, 0x30, 0, 0, 0}) ||  // %gs:0x30
         ask_for_more_stack(code, {0x8d, 0x84, 0x24}, extra) ||            // %eax
         ask_for_more_stack(code, {0x8d, 0x8c, 0x24}, extra) ||            // %ecx
         ask_for_more_stack(code, {0x8d, 0x94, 0x24}, extra);              // %edx
}

}  // namespace reweld
