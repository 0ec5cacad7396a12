#pragma once

#include "reweld/arch/arch.h"
#include "reweld/arch/code_patterns.h"

// What is the same in 32-bit and 64-bit code.
//
// A compiler does not know where a symbol will end up, so it emits the most general code: a load from the GOT, or a
// call of __tls_get_addr. When the linker knows better it relaxes that code, which means rewriting it to something
// faster of the same length: `mov sym@GOTPCREL(%rip)` becomes `lea sym(%rip)`. The ABI fixes the bytes around such a
// relocation, so that they can be recognised.
namespace reweld {

// The addend of a displacement that ends its instruction.
inline constexpr i64 kPcBias = -4;

inline constexpr u8 kMove = 0x8b;
inline constexpr u8 kLoadAddress = 0x8d;
inline constexpr u8 kAdd = 0x03;
inline constexpr u8 kSubtract = 0x2b;

inline constexpr u32 kPltEntrySize = 16;
inline constexpr u64 kSectionLarge = 0x10000000;  // SHF_X86_64_LARGE
inline constexpr u16 kLargeCommon = 0xff02;       // SHN_X86_64_LCOMMON

inline constexpr auto kX86Properties = [] {
  using enum PropertyType::Merging;
  return std::array<PropertyType, 6>{{kNeededFeatures,
                                      {GNU_PROPERTY_X86_FEATURE_1_AND, common_bits},
                                      {0xc0008001, any_bits},                   // GNU_PROPERTY_X86_FEATURE_2_NEEDED
                                      {0xc0008002, any_bits},                   // GNU_PROPERTY_X86_ISA_1_NEEDED
                                      {0xc0010001, any_bits_if_all_have_it},    // GNU_PROPERTY_X86_FEATURE_2_USED
                                      {0xc0010002, any_bits_if_all_have_it}}};  // GNU_PROPERTY_X86_ISA_1_USED
}();
inline constexpr size_t kX86Features = 1;  // Its position among those.
inline constexpr size_t kX86NeededLevels = 3;
inline constexpr size_t kX86UsedLevels = 5;
inline constexpr u32 kControlFlowFeatures = GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK;
inline constexpr u32 kAddressMasking48 = 4;  // GNU_PROPERTY_X86_FEATURE_1_LAM_U48
inline constexpr u32 kAddressMasking57 = 8;

inline void force_x86_protections(Protections asked, GnuProperties& properties) {
  if (asked.landing_pads) properties.add(kX86Features, GNU_PROPERTY_X86_FEATURE_1_IBT);
  if (asked.shadow_stack) properties.add(kX86Features, GNU_PROPERTY_X86_FEATURE_1_SHSTK);
  if (asked.address_masking48) properties.add(kX86Features, kAddressMasking48 | kAddressMasking57);
  if (asked.address_masking57) properties.add(kX86Features, kAddressMasking57);
  if (asked.plt_retpolines) properties.values[kX86Features] &= ~kControlFlowFeatures;  // They would trip both.
  if (asked.instruction_level != 0) properties.add(kX86NeededLevels, 1U << (asked.instruction_level - 1));
}

inline std::string x86_instruction_levels(const GnuProperties& properties, bool needed) {
  constexpr std::array kNames{"baseline", "v2", "v3", "v4"};
  const u32 levels = properties.values[needed ? kX86NeededLevels : kX86UsedLevels];
  std::string text;
  for (size_t i = 0; i < kNames.size(); i++) {
    if ((levels >> i & 1) != 0) text += concat(text.empty() ? "" : ", ", "x86-64-", kNames[i]);
  }
  // In GNU ld's words, for the scripts that read them.
  return text.empty() ? "" : concat("x86 ISA ", needed ? "needed: " : "used: ", text);
}

inline std::string_view missing_x86_mark(const GnuProperties& properties, Mark mark) {
  const auto has = [&](u32 bits) { return (properties.values[kX86Features] & bits) == bits; };
  if (mark == Mark::address_masking48) return has(kAddressMasking48) ? "" : "is missing the LAM_U48 property";
  if (mark == Mark::address_masking57) return has(kAddressMasking57) ? "" : "is missing the LAM_U57 property";
  return has(kControlFlowFeatures) ? "" : "is missing the IBT or SHSTK property; compile it with -fcf-protection";
}

// With indirect branch tracking (IBT) an entry has to begin with `endbr`, and then no longer has room for both its
// halves. So calls go to .plt.sec, and .plt keeps the half that binds lazily.
inline PltShape x86_plt_shape(const GnuProperties& properties, Protections asked) {
  const bool has_ibt =
      asked.plt_landing_pads || (properties.values[kX86Features] & GNU_PROPERTY_X86_FEATURE_1_IBT) != 0;
  return {kPltEntrySize, kPltEntrySize, has_ibt ? kPltEntrySize : 0, 3, has_ibt ? 1U : 0U};
}

// push $argument; jmp header. Returns the address of this, the half of a PLT entry that binds lazily.
inline u64 put_lazy_half(u8* entry, u64 at, u32 argument, const PltEntry& plt) {
  put_code(entry + at, {0x68, 0, 0, 0, 0, 0xe9});
  store(entry + at + 1, argument);
  put_displacement(entry, plt.entry, at + 10, plt.header);
  return plt.entry + at;
}

// TLS variant II: the executable's block ends at the thread pointer, so its offsets are negative.
inline Address thread_pointer_behind(AddressRange block, u64 alignment) { return align_up(block.end(), alignment); }

// That of the call or jump which ends with the displacement, or 0 if it belongs to none.
inline u8 branch_opcode_size(CodeAround code) {
  if (code[-1] == 0xe8 || code[-1] == 0xe9) return 1;
  return code[-2] == 0x0f && (code[-1] & 0xf0) == 0x80 ? 2 : 0;
}

// Code that is not position-independent, and that of old assemblers, does not mark its calls as going to the PLT.
inline bool is_branch_to_import(CodeAround code, Reach reach) {
  return reach.in_code && reach.preemptible && reach.executable && branch_opcode_size(code) != 0;
}

template <Field kField>
std::optional<DirectBranch> x86_direct_branch(const Relocation& relocation, Bytes code) {
  static_assert(R_386_PC32 == R_X86_64_PC32 && R_386_PLT32 == R_X86_64_PLT32);
  if (relocation.type != R_386_PC32 && relocation.type != R_386_PLT32) return std::nullopt;
  const CodeAround around(code, relocation.offset);
  if (branch_opcode_size(around) == 0) return std::nullopt;
  return DirectBranch{around[-1] == 0xe9, kField, branch_opcode_size(around), kPcBias};
}

// Fills up to `end` with one long no-op.
inline void put_nop(u8* to, u8* end) {
  std::fill(to, end, 0x66);
  end[-1] = 0x90;
}

// mov slot -> lea; jmp *slot -> nop; jmp
inline void load_address_instead(u8* place) { place[-2] = kLoadAddress; }
inline void jump_directly(u8* place) { put_code(place - 2, {0x90, 0xe9}); }

// call *slot -> call, and a byte that does nothing.
inline Reference call_directly(Formula formula, CallPadding padding) {
  Reference call{.formula = formula, .padding_at = -2, .padding = padding.byte, .addend = kPcBias};
  call.rewrite = [](u8* place) { place[-1] = 0xe8; };
  if (!padding.is_behind) return call;
  call.shift = -1;
  call.padding_at = 3;
  call.rewrite = [](u8* place) { place[-2] = 0xe8; };
  return call;
}

inline Reference remove_descriptor_call(CodeAround code) {
  if (!code.has(0, {0xff, 0x10})) return kUnexpectedCode;
  return {.rewrite = [](u8* place) { put_nop(place, place + 2); }};
}

}  // namespace reweld
