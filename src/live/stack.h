#pragma once

#include "process.h"
#include "registers.h"

namespace reweld {

struct Frame {
  u64 address = 0;  // Within the instruction that it is at.
  u64 stack_pointer = 0;
  bool is_in_call = false;  // Otherwise it was stopped, or interrupted by a signal.
};

struct Stack {
  // Innermost first. From code without unwind tables on, every word of the stack counts as a frame that is in no call.
  std::vector<Frame> frames;
  size_t certain_frames = 0;
  bool is_in_signal_handler = false;
};

// Of a thread that is stopped.
Stack unwind_stack(const Process& process, const Registers& registers);

}  // namespace reweld
