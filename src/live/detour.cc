#include "detour.h"

#include <cstddef>

// On other hosts the labels mark no code. No link gets as far as to need it.
asm(R"(
  .pushsection .rodata
reweld_detour:
)"
#if defined(__x86_64__)
    R"(
  cld
  xor %edi, %edi               # A stack of its own, since a fiber's may be small and have no guard below it.
  mov $0x800000, %esi
  mov $3, %edx                 # PROT_READ | PROT_WRITE
  mov $0x24022, %r10d          # MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK
  or $-1, %r8
  xor %r9d, %r9d
  mov $9, %eax                 # mmap
  syscall
  mov %rax, %r15
  add %rsi, %rax
  test %r15, %r15
  cmovns %rax, %rsp
  sub $4096, %rsp              # x87, SSE, AVX and AVX-512, behind a header that must be clear.
  and $-64, %rsp
  lea 512(%rsp), %rdi
  mov $8, %ecx
  xor %eax, %eax
  rep stosq
  mov $0xe7, %eax
  xor %edx, %edx
  xsave64 (%rsp)
  fninit

  lea 40(%rbx), %rax           # spare_errno
  cmpq $0, 32(%rbx)
  je 1f
  call *32(%rbx)
1:mov %rax, %r12
  mov (%r12), %r14d
  mov 8(%rbx), %rdi
  mov 16(%rbx), %rsi
  mov 24(%rbx), %rdx
  call *(%rbx)
  mov %rax, %r13
  mov %r14d, (%r12)

  mov $0xe7, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  mov %r15, %rdi
  mov $0x800000, %esi
  mov $11, %eax                # munmap
  syscall
)"
#endif
    "reweld_detour_done:"
#if defined(__x86_64__)
    R"(
  lea 48(%rbx), %rsp
  mov $2, %edi                 # rt_sigprocmask(SIG_SETMASK, &blocked_signals, 0, 8)
  mov %rsp, %rsi
  xor %edx, %edx
  mov $8, %r10d
  mov $14, %eax
  syscall
  .irp register, rax, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
  pop %\register
  .endr
  popfq
  ret $128
)"
#endif
    "reweld_finish_journal:"
#if defined(__x86_64__)
    R"(
  mov %rdi, %r8
  mov $1, %eax                 # From begun to finishing.
  mov $2, %ecx
  lock cmpxchg %rcx, (%r8)
  jne 4f
  lea 6f(%rip), %rdi           # open(path, O_WRONLY)
  mov $1, %esi
  mov $2, %eax
  syscall
  mov %rax, %rdi
  lea 8(%r8), %r9
2:mov (%r9), %r10
  test %r10, %r10
  jz 3f
  mov 8(%r9), %rdx
  lea 16(%r9), %rsi
  mov $18, %eax                # pwrite64
  syscall
  lea 16(%r9, %rdx), %r9
  jmp 2b
3:mov $3, %eax                 # close
  syscall
  movq $3, (%r8)
4:cmpq $2, (%r8)
  jne 5f
  mov $24, %eax                # sched_yield
  syscall
  jmp 4b
5:ret
6:.asciz "/proc/thread-self/mem"
)"
#endif
    R"(
reweld_detour_end:
  .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const reweld::u8 reweld_detour[], reweld_detour_done[], reweld_finish_journal[],
    reweld_detour_end[];
}

namespace reweld {
namespace {

static_assert(offsetof(DetourFrame, find_errno) == 32 && offsetof(DetourFrame, blocked_signals) == 48);

u64 offset_in_detour(const u8* label) {
  return reinterpret_cast<uintptr_t>(label) - reinterpret_cast<uintptr_t>(reweld_detour);
}

}  // namespace

Bytes detour_code() { return {reweld_detour, offset_in_detour(reweld_detour_end)}; }
u64 detour_done_offset() { return offset_in_detour(reweld_detour_done); }
u64 finish_journal_offset() { return offset_in_detour(reweld_finish_journal); }

}  // namespace reweld
