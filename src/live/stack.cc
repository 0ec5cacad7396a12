// libdwfl's unwinder wants every module opened first, which would take longer than the whole pause. So this takes only
// the rules for each frame from libdw.
#include "stack.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <cstdlib>

namespace reweld {
namespace {

// DWARF's numbers.
constexpr size_t kStackPointer = 7;
constexpr size_t kReturnAddress = 16;
using RegisterValues = std::array<u64, kReturnAddress + 1>;

constexpr size_t kMostFrames = 1'000'000;
constexpr u64 kLargestScan = 64 * kMiB;

class Unwinder {
 public:
  Unwinder(const Process& process, const Registers& from)
      : process_(process), values_{from.rax, from.rdx, from.rcx, from.rbx, from.rsi, from.rdi,
                                   from.rbp, from.rsp, from.r8,  from.r9,  from.r10, from.r11,
                                   from.r12, from.r13, from.r14, from.r15, from.rip} {}

  Stack run() {
    while (values_[kReturnAddress] != 0) {
      stack_.frames.push_back({values_[kReturnAddress] - (is_in_call_ ? 1 : 0), values_[kStackPointer], is_in_call_});
      stack_.certain_frames++;
      if (stack_.frames.size() < kMostFrames && step()) continue;
      scan();
      break;
    }
    return std::move(stack_);
  }

 private:
  std::optional<u64> word_at(u64 address) {
    constexpr u64 kBlockSize = 4 * kKiB;
    if (address < block_start_ || address + sizeof(u64) > block_start_ + block_.size()) {
      block_start_ = address - address % kBlockSize;
      block_ = process_.read(block_start_, 2 * kBlockSize);
    }
    if (address - block_start_ + sizeof(u64) > block_.size()) return std::nullopt;
    return load<u64>(&block_[address - block_start_]);
  }

  // Compilers and the C library use no more than sums and loads.
  std::optional<u64> evaluate(std::span<const Dwarf_Op> operations, u64 frame_address) {
    std::optional<u64> value = frame_address;
    for (const Dwarf_Op& operation : operations) {
      const u64 numbered = operation.atom - u64{DW_OP_breg0};
      if (!value) break;
      if (numbered < values_.size()) {
        value = values_[numbered] + operation.number;
      } else if ((operation.atom == DW_OP_bregx || operation.atom == DW_OP_regx) && operation.number < values_.size()) {
        value = values_[operation.number] + (operation.atom == DW_OP_bregx ? operation.number2 : 0);
      } else if (operation.atom == DW_OP_plus_uconst) {
        *value += operation.number;
      } else if (operation.atom == DW_OP_deref) {
        value = word_at(*value);
      } else if (operation.atom != DW_OP_call_frame_cfa && operation.atom != DW_OP_stack_value) {
        value.reset();
      }
    }
    return value;
  }

  // False if the caller cannot be found.
  bool step() {
    const u64 address = stack_.frames.back().address;
    const LoadedImage home = process_.image_at(address);
    Dwarf_Frame* rules = nullptr;
    if (!home.image || dwarf_cfi_addrframe(home.image->unwind_tables(), address - home.bias, &rules) != 0) return false;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(rules, std::free);
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(rules, &operations, &count) != 0 || count == 0) return false;
    const std::optional<u64> frame_address = evaluate({operations, count}, 0);
    if (!frame_address) return false;

    RegisterValues caller = values_;
    caller[kStackPointer] = *frame_address;
    caller[kReturnAddress] = 0;  // The outermost frame has no rule for it.
    for (size_t number = 0; number < caller.size(); number++) {
      std::array<Dwarf_Op, 3> room{};
      if (dwarf_frame_register(rules, static_cast<int>(number), room.data(), &operations, &count) != 0) return false;
      if (count == 0) continue;
      std::optional<u64> value = evaluate({operations, count}, *frame_address);
      const u8 last = operations[count - 1].atom;
      if (value && last != DW_OP_stack_value && last != DW_OP_regx) value = word_at(*value);
      if (!value) return false;
      caller[number] = *value;
    }
    bool is_signal_frame = false;
    dwarf_frame_info(rules, nullptr, nullptr, &is_signal_frame);
    stack_.is_in_signal_handler |= is_signal_frame;
    is_in_call_ = !is_signal_frame;
    values_ = caller;
    return true;
  }

  void scan() {
    const u64 start = values_[kStackPointer];
    const Mapping* mapping = process_.mapping_at(start);
    const std::vector<u8> words =
        process_.read(start, mapping != nullptr ? std::min(mapping->end - start, kLargestScan) : kMiB);
    for (size_t at = 0; at + sizeof(u64) <= words.size(); at += sizeof(u64)) {
      const u64 word = load<u64>(&words[at]);
      const Mapping* target = process_.mapping_at(word);
      if (target != nullptr && target->is_code) stack_.frames.push_back({word - 1});
    }
  }

  const Process& process_;
  RegisterValues values_;
  bool is_in_call_ = false;
  Stack stack_;
  u64 block_start_ = 0;
  std::vector<u8> block_;
};

}  // namespace

Stack unwind_stack(const Process& process, const Registers& registers) { return Unwinder(process, registers).run(); }

}  // namespace reweld
