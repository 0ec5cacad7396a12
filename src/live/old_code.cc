#include "old_code.h"

#include <dwarf.h>

#include <algorithm>

#include "refusal.h"

namespace reweld {
namespace {

constexpr u64 kLargestExceptionTable = 16 * kMiB;

// Past the end, it reads zeros.
class TableReader {
 public:
  explicit TableReader(Bytes bytes) : bytes_(bytes) {}

  [[nodiscard]] u64 position() const { return position_; }
  u8 byte() { return position_++ < bytes_.size() ? bytes_[position_ - 1] : 0; }
  u64 number(u8 encoding = DW_EH_PE_uleb128) {
    const bool is_fixed = encoding != DW_EH_PE_uleb128;
    u64 value = 0;
    for (u32 shift = 0; shift < (is_fixed ? 32 : 64); shift += is_fixed ? 8 : 7) {
      const u64 part = byte();
      value |= (is_fixed ? part : part & 0x7f) << shift;
      if (!is_fixed && part < 0x80) break;
    }
    return value;
  }

 private:
  Bytes bytes_;
  u64 position_ = 0;
};

template <class Predicate>
bool any_instruction(const Entity& function, Predicate predicate) {
  return std::ranges::any_of(std::array{Extent{function.current, function.size}, function.cold_part}, [&](Extent part) {
    return std::ranges::any_of(instructions_of(function.home, part),
                               [&](const Instruction& instruction) { return predicate(instruction, part.offset); });
  });
}

}  // namespace

std::vector<Instruction> instructions_of(const LoadedImage& home, Extent code) {
  std::optional<std::vector<Instruction>> instructions = decode_instructions(home.bytes_at(code.offset, code.size));
  if (!instructions) refuse("the code at ", hex(code.offset), " holds bytes that are not instructions");
  return std::move(*instructions);
}

bool mentions(const Instruction& instruction, u64 start, u64 address) {
  if (instruction.distance_at != 0 && start + instruction.destination == address) return true;
  return static_cast<u64>(instruction.immediate) == address || static_cast<u64>(instruction.displacement) == address;
}

bool takes_address(const Entity& entity, u64 address) {
  if (entity.kind == PieceKind::function) {
    return any_instruction(entity, [&](const Instruction& instruction, u64 start) {
      return !instruction.is_branch() && instruction.access_size == 0 && mentions(instruction, start, address);
    });
  }
  const u64 size = entity.home.bytes_at(entity.current, entity.size).size();
  for (u64 at = 0; at + sizeof(u64) <= size; at += sizeof(u64)) {
    if (entity.home.word_at(entity.current + at).number == address) return true;
  }
  return false;
}

std::vector<Call> calls_of(const Entity& function) {
  std::vector<Call> calls;
  any_instruction(function, [&](const Instruction& instruction, u64 start) {
    const u64 destination = start + instruction.destination;
    const bool is_within =
        holds({function.current, function.size}, destination) || holds(function.cold_part, destination);
    if (instruction.is_direct_branch() && (!is_within || instruction.role == Instruction::Role::call)) {
      const u64 table = function.home.unwind_entry(start).exception_table;
      calls.push_back(
          {destination, has_landing_pad(function.home.bytes_at(table, kLargestExceptionTable), instruction.offset)});
    }
    return false;
  });
  return calls;
}

bool has_room_for_jump(const Entity& function) {
  // One that has a jump had room.
  if (function.size >= kJumpSize || function.current != function.address) return true;
  constexpr u64 kLongestPadding = 32;
  return function.size != 0 && is_padding(function.home.bytes_at(function.address + function.size, kLongestPadding),
                                          kJumpSize - function.size);
}

bool loops_to_start(const Entity& function) {
  return any_instruction(function, [&](const Instruction& instruction, u64 start) {
    return instruction.role == Instruction::Role::jump && instruction.is_direct_branch() &&
           holds({function.current, kJumpSize}, start + instruction.destination) &&
           holds({function.current, function.size}, start + instruction.destination);
  });
}

// A header is followed by the calls, each with its start, its size, its landing pad and its action.
bool has_landing_pad(Bytes table, u64 offset) {
  TableReader reader(table);
  if (reader.byte() != DW_EH_PE_omit) return false;
  if (reader.byte() != DW_EH_PE_omit) reader.number();
  const u8 encoding = reader.byte();
  const u64 size = reader.number();
  for (const u64 end = std::min<u64>(reader.position() + size, table.size()); reader.position() < end;) {
    const u64 start = reader.number(encoding);
    const u64 length = reader.number(encoding);
    const u64 landing_pad = reader.number(encoding);
    reader.number();
    if (holds({start, length}, offset)) return landing_pad != 0;
  }
  return false;
}

}  // namespace reweld
