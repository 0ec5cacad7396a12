#pragma once

#include <vector>

#include "registers.h"

// The only code that reweld runs within a process. It lets a stopped thread call a function and then go on exactly as
// it was, without any help, so that the process comes to no harm if its tracer is killed.
namespace reweld {

// What rbx is to point to, above the stack pointer.
struct DetourFrame {
  u64 function = 0;
  u64 arguments[3] = {};
  u64 find_errno = 0;  // A function. 0 if errno is safe.
  u64 spare_errno = 0;
  u64 blocked_signals = 0;
  u64 general_registers[15] = {};  // In the order of Registers.
  u64 flags = 0;
  u64 resume_at = 0;
};

// The frame ends this far below the thread's own stack pointer.
inline constexpr u64 kRedZoneSize = 128;

// It starts with the detour's entry.
Bytes detour_code();
// Behind the system call that says that the function has returned. Its result is then in r13.
u64 detour_done_offset();

// A function within the code, which takes the address of a *journal*: a word for its state, and then a list of writes,
// each with its address, size and bytes, up to a zero address. If the state is `begun`, one thread makes the writes and
// the others wait for it.
u64 finish_journal_offset();
enum class JournalState : u64 { unused, begun, finishing, done };

}  // namespace reweld
