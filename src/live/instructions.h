#pragma once

#include <map>
#include <optional>
#include <vector>

#include "reweld/base/types.h"

// All that live updates know of x86-64's instructions.
namespace reweld {

struct Instruction {
  enum class Role : u8 { other, call, jump, padding, load_address };

  u32 offset = 0;
  u32 length = 0;
  Role role = Role::other;
  u32 mnemonic = 0;
  // Where its fields begin, from the start of the code. 0 if it has none.
  u32 displacement_at = 0;
  u32 immediate_at = 0;
  u32 distance_at = 0;  // Of a branch, or of an operand that is relative to the next instruction.
  u32 distance_size = 0;
  i64 destination = 0;  // Where that leads, from the start of the code.
  i64 displacement = 0;
  i64 immediate = 0;
  i64 member_offset = 0;  // A displacement of any size, unless it is that of a local variable.
  u32 access_size = 0;    // The bytes that it reads or writes at a fixed address.

  [[nodiscard]] u32 end() const { return offset + length; }
  [[nodiscard]] bool is_branch() const { return role == Role::call || role == Role::jump; }
  [[nodiscard]] bool is_direct_branch() const { return is_branch() && distance_at != 0 && displacement_at == 0; }
};

// Empty if it is not all instructions.
std::optional<std::vector<Instruction>> decode_instructions(Bytes code);
// Whether the first `size` bytes belong to instructions that only fill space.
bool is_padding(Bytes code, u64 size);
// Whether the address that the first instruction puts in a register is soon used to reach memory at or behind it.
bool leads_to_access(Bytes code);
// By their offsets, the instructions that fault unless their operand is aligned, and to what. The stack is left aside.
std::map<u32, u64> aligned_accesses(Bytes code);
// Where code that begins by testing a flag goes on if the flag has that value. Empty if that cannot be told.
std::optional<i64> path_for_flag(std::span<const Instruction> code, bool is_set);

inline constexpr u64 kJumpSize = 5;
std::vector<u8> jump_code(u64 from, u64 to);
std::vector<u8> far_jump_code(u64 to);

// An instruction has room for 32 bits of an address, and a library's data may be further away. This is code that does
// what the instruction would with the whole address, if it loads a register with the address or from there. It ends
// with a jump, whose distance is left to fill in. Empty for any other instruction.
std::vector<u8> far_load_code(Bytes instruction, u64 address);

}  // namespace reweld
