#pragma once

#include "reweld/base/types.h"

namespace reweld {

// As x86-64's kernel hands them to a tracer.
struct Registers {
  u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
  i64 system_call;  // Negative outside one.
  u64 rip, cs, flags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};

}  // namespace reweld
