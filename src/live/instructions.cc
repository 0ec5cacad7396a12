#include "instructions.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>

#include "refusal.h"

namespace reweld {
namespace {

constexpr u8 kJumpOpcode = 0xe9;

class Decoded {
 public:
  explicit Decoded(Bytes code)
      : is_valid_(ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &context_, code.data(), code.size(), &raw_))) {
  }

  explicit operator bool() const { return is_valid_; }
  const ZydisDecodedInstruction* operator->() const { return &raw_; }

  std::span<const ZydisDecodedOperand> operands() {
    ZydisDecoderDecodeOperands(&decoder(), &context_, &raw_, operands_.data(), raw_.operand_count_visible);
    return std::span(operands_).first(raw_.operand_count_visible);
  }

  [[nodiscard]] Instruction::Role role() const {
    if (raw_.mnemonic == ZYDIS_MNEMONIC_NOP || raw_.mnemonic == ZYDIS_MNEMONIC_INT3) return Instruction::Role::padding;
    if (raw_.mnemonic == ZYDIS_MNEMONIC_LEA) return Instruction::Role::load_address;
    if (raw_.meta.category == ZYDIS_CATEGORY_CALL) return Instruction::Role::call;
    const bool jumps = raw_.meta.category == ZYDIS_CATEGORY_COND_BR || raw_.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
    return jumps ? Instruction::Role::jump : Instruction::Role::other;
  }

 private:
  static const ZydisDecoder& decoder() {
    static const ZydisDecoder instance = [] {
      ZydisDecoder made;
      ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
      return made;
    }();
    return instance;
  }

  ZydisDecoderContext context_;
  ZydisDecodedInstruction raw_;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_;
  bool is_valid_;
};

bool is_at_fixed_address(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
         (operand.mem.base == ZYDIS_REGISTER_RIP || operand.mem.base == ZYDIS_REGISTER_NONE);
}

// Optimised code may keep any pointer in rbp, but locals lie below it and members above.
bool is_in_frame(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
         (operand.mem.base == ZYDIS_REGISTER_RSP ||
          (operand.mem.base == ZYDIS_REGISTER_RBP && operand.mem.disp.value < 0));
}

ZydisRegister whole_register(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

Instruction describe(Decoded& decoded, u32 offset) {
  Instruction instruction{offset, decoded->length, decoded.role(), decoded->mnemonic};
  const auto note_distance = [&](u32 at, u32 bits, i64 distance) {
    instruction.distance_at = offset + at;
    instruction.distance_size = bits / 8;
    instruction.destination = instruction.end() + distance;
  };
  const auto& displacement = decoded->raw.disp;
  const auto& immediate = decoded->raw.imm[0];
  if (immediate.size != 0 && immediate.is_relative != 0) {
    note_distance(immediate.offset, immediate.size, immediate.value.s);
  } else if (immediate.size != 0) {
    instruction.immediate_at = offset + immediate.offset;
    instruction.immediate = immediate.value.s;
  }
  if (displacement.size == 0) return instruction;
  const std::span<const ZydisDecodedOperand> operands = decoded.operands();
  if (std::ranges::none_of(operands, is_in_frame)) instruction.member_offset = displacement.value;
  if (displacement.size < 32) return instruction;
  instruction.displacement_at = offset + displacement.offset;
  instruction.displacement = displacement.value;
  if (decoded->raw.modrm.mod != 0) return instruction;
  for (const ZydisDecodedOperand& operand : operands) {
    if (!is_at_fixed_address(operand)) continue;
    if (operand.mem.base == ZYDIS_REGISTER_RIP)
      note_distance(displacement.offset, displacement.size, displacement.value);
    if (instruction.role != Instruction::Role::load_address) instruction.access_size = operand.size / 8;
  }
  return instruction;
}

void append_encoded(std::vector<u8>& code, ZydisEncoderRequest& request) {
  std::array<u8, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize length = bytes.size();
  request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
  if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes.data(), &length)))
    refuse("an instruction cannot be encoded");
  code.insert(code.end(), bytes.begin(), bytes.begin() + static_cast<i64>(length));
}

}  // namespace

std::optional<std::vector<Instruction>> decode_instructions(Bytes code) {
  std::vector<Instruction> instructions;
  for (u32 offset = 0; offset < code.size(); offset = instructions.back().end()) {
    Decoded decoded(code.subspan(offset));
    if (!decoded) return std::nullopt;
    instructions.push_back(describe(decoded, offset));
  }
  return instructions;
}

bool is_padding(Bytes code, u64 size) {
  for (u64 offset = 0; offset < size;) {
    const Decoded decoded(code.subspan(offset));
    if (!decoded || decoded.role() != Instruction::Role::padding) return false;
    offset += decoded->length;
  }
  return true;
}

bool leads_to_access(Bytes code) {
  constexpr int kLookAhead = 6;
  std::vector<ZydisRegister> holders;
  const auto is_held = [&](ZydisRegister part) { return std::ranges::count(holders, whole_register(part)) != 0; };
  for (int count = 0; count < kLookAhead; count++) {
    Decoded decoded(code);
    if (!decoded || decoded.role() == Instruction::Role::call || decoded.role() == Instruction::Role::jump) break;
    code = code.subspan(decoded->length);
    const std::span<const ZydisDecodedOperand> operands = decoded.operands();
    bool derives = count == 0;
    for (const ZydisDecodedOperand& operand : operands) {
      if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
        derives |= decoded->mnemonic == ZYDIS_MNEMONIC_ADD && is_held(operand.reg.value);
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || !(is_held(operand.mem.base) || is_held(operand.mem.index)))
        continue;
      if (operand.mem.disp.value < 0 || decoded.role() != Instruction::Role::load_address)
        return operand.mem.disp.value >= 0;
      derives = true;
    }
    if (operands.empty() || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
      continue;
    std::erase(holders, whole_register(operands[0].reg.value));
    if (derives && whole_register(operands[0].reg.value) != ZYDIS_REGISTER_NONE)
      holders.push_back(whole_register(operands[0].reg.value));
  }
  return false;
}

std::map<u32, u64> aligned_accesses(Bytes code) {
  std::map<u32, u64> accesses;
  for (u32 at = 0; at < code.size();) {
    Decoded decoded(code.subspan(at));
    if (!decoded) break;
    const std::string_view name = ZydisMnemonicGetString(decoded->mnemonic);
    const auto is_any_of = [&](std::initializer_list<const char*> starts) {
      return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
    };
    const bool insists = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
                             ? !is_any_of({"movu", "movdqu", "lddqu", "pcmpestr", "pcmpistr"})
                             : is_any_of({"vmova", "vmovdqa", "vmovnt"});
    for (const ZydisDecodedOperand& operand : decoded.operands()) {
      const bool is_vector = operand.size == 128 || operand.size == 256 || operand.size == 512;
      if (insists && is_vector && operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base != ZYDIS_REGISTER_RSP)
        accesses[at] = operand.size / 8;
    }
    at += decoded->length;
  }
  return accesses;
}

std::optional<i64> path_for_flag(std::span<const Instruction> code, bool is_set) {
  bool compares_with_one = false;
  for (const Instruction& instruction : code) {
    if (instruction.mnemonic == ZYDIS_MNEMONIC_CMP) compares_with_one = instruction.immediate == 1;
    if (instruction.role != Instruction::Role::jump) continue;
    if (instruction.mnemonic != ZYDIS_MNEMONIC_JZ && instruction.mnemonic != ZYDIS_MNEMONIC_JNZ) break;
    const bool is_taken = (instruction.mnemonic == ZYDIS_MNEMONIC_JZ) == (is_set == compares_with_one);
    return is_taken ? instruction.destination : instruction.end();
  }
  return std::nullopt;
}

std::vector<u8> jump_code(u64 from, u64 to) {
  const auto distance = static_cast<i64>(to - from - kJumpSize);
  if (distance != static_cast<i32>(distance)) refuse("the new code is out of a jump's reach");
  std::vector<u8> code(kJumpSize, kJumpOpcode);
  store(&code[1], static_cast<i32>(distance));
  return code;
}

std::vector<u8> far_jump_code(u64 to) {
  std::vector<u8> code{0xff, 0x25, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};  // jmp *0(%rip)
  store(&code[code.size() - sizeof to], to);
  return code;
}

std::vector<u8> far_load_code(Bytes instruction, u64 address) {
  Decoded decoded(instruction);
  const std::span<const ZydisDecodedOperand> operands = decoded.operands();
  if (operands.size() != 2 || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || operands[0].size < 32) return {};
  const ZydisMnemonic mnemonic = decoded->mnemonic;
  const bool moves = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX ||
                     mnemonic == ZYDIS_MNEMONIC_MOVSX || mnemonic == ZYDIS_MNEMONIC_MOVSXD;
  const bool reads = moves && is_at_fixed_address(operands[1]);
  const bool takes_address = mnemonic == ZYDIS_MNEMONIC_LEA ? is_at_fixed_address(operands[1])
                                                            : moves && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (!reads && !takes_address) return {};

  std::vector<u8> code;
  ZydisEncoderRequest request{};
  request.mnemonic = ZYDIS_MNEMONIC_MOV;
  request.operand_count = 2;
  request.operands[0].type = ZYDIS_OPERAND_TYPE_REGISTER;
  request.operands[0].reg.value = whole_register(operands[0].reg.value);
  request.operands[1].type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
  request.operands[1].imm.u = address;
  append_encoded(code, request);
  if (reads) {
    request.mnemonic = mnemonic;
    request.operands[1] = {};
    request.operands[1].type = ZYDIS_OPERAND_TYPE_MEMORY;
    request.operands[1].mem.base = request.operands[0].reg.value;
    request.operands[1].mem.size = operands[1].size / 8;
    request.operands[0].reg.value = operands[0].reg.value;
    append_encoded(code, request);
  }
  code.insert(code.end(), {kJumpOpcode, 0, 0, 0, 0});
  return code;
}

}  // namespace reweld
