#pragma once

#include "module.h"

// What can be learnt of the process's code and data from their bytes, since their relocations are gone.
namespace reweld {

std::vector<Instruction> instructions_of(const LoadedImage& home, Extent code);
// `start` is the address of the code that the instruction's offsets count from.
bool mentions(const Instruction& instruction, u64 start, u64 address);
// Whether its code or value has the address in it, other than to call it, jump there, or read or write there.
bool takes_address(const Entity& entity, u64 address);
// Those that name their destination, jumps to other functions included.
std::vector<Call> calls_of(const Entity& function);
// Whether a jump fits at its start.
bool has_room_for_jump(const Entity& function);
// Whether its code jumps back into the bytes that such a jump would take.
bool loops_to_start(const Entity& function);
// Whether an exception table has a handler or a clean-up for the instruction at `offset` in its function.
bool has_landing_pad(Bytes table, u64 offset);

}  // namespace reweld
