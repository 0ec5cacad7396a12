#pragma once

#include "x86_code.h"

// The three forms of x86-64's PLT: the usual one, that with landing pads, and that with retpolines.
namespace reweld::x86_64 {

inline constexpr u32 kRetpolineHeaderSize = 32;
inline constexpr u32 kRetpolineEntrySize = 24;

inline PltShape plt_shape(const GnuProperties& properties, Protections asked) {
  PltShape shape = x86_plt_shape(properties, asked);
  if (asked.plt_retpolines) {
    return {.header_size = kRetpolineHeaderSize,
            .entry_size = kRetpolineEntrySize,
            .reserved_slots = shape.reserved_slots,
            .retpolines = 1};
  }
  shape.is_marked = asked.marked_plt ? 1 : 0;
  shape.jump_offset = shape.landing_pads != 0 ? 4 : 0;
  return shape;
}

// Behind the header's two pushes. It returns to the address on top of the stack.
inline constexpr u64 kRetpolineOffset = 12;

inline void write_plt_header(u8* to, const PltEntry& plt) {
  // push link_map(%rip); jmp *resolver(%rip); nop
  put_code(to, {0xff, 0x35, 0, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0, 0x0f, 0x1f, 0x40, 0});
  put_displacement(to, plt.header, 6, plt.got_base + 8);
  put_displacement(to, plt.header, 12, plt.got_base + 16);
  if (!plt.retpolines) return;
  to[7] = 0x35;  // push resolver(%rip)
  // call 2f; 1: pause; lfence; jmp 1b; 2: lea 8(%rsp), %rsp; ret
  put_code(to + kRetpolineOffset,
           {0xe8, 7, 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9, 0x48, 0x8d, 0x64, 0x24, 8, 0xc3, 0xcc, 0xcc});
}

inline u64 write_plt_entry(u8* entry, u8* call_entry, const PltEntry& plt) {
  if (plt.landing_pads) {
    put_code(entry, {0xf3, 0x0f, 0x1e, 0xfa});  // endbr64
    put_nop(entry + 14, entry + kPltEntrySize);
    put_lazy_half(entry, 4, plt.index, plt);
    // endbr64; jmp *slot(%rip); nop
    put_code(call_entry, {0xf3, 0x0f, 0x1e, 0xfa, 0xff, 0x25, 0, 0, 0, 0, 0x66, 0x0f, 0x1f, 0x44, 0, 0});
    put_displacement(call_entry, plt.call_entry, 10, plt.got_slot);
    return plt.entry;
  }
  put_code(entry, {0xff, 0x25});  // jmp *slot(%rip)
  put_displacement(entry, plt.entry, 6, plt.got_slot);
  if (!plt.retpolines) return put_lazy_half(entry, 6, plt.index, plt);
  entry[1] = 0x35;  // push slot(%rip)
  entry[6] = 0xe9;  // jmp retpoline
  put_displacement(entry, plt.entry, 11, plt.header + kRetpolineOffset);
  return put_lazy_half(entry, 11, plt.index, plt);
}

inline std::vector<DynamicEntry> plt_tags(const PltShape& shape, AddressRange called, bool /*has_variant_calls*/) {
  if (shape.is_marked == 0) return {};
  // DT_X86_64_PLT, DT_X86_64_PLTSZ and DT_X86_64_PLTENT
  return {{DT_LOPROC, raw(called.start)}, {DT_LOPROC + 1, called.size}, {DT_LOPROC + 3, kPltEntrySize}};
}

// `kPushEnd` is the offset in an entry from which its index is on the stack.
template <u8 kPushEnd>
PltUnwinding unwinding_with_push() {
  // Each row is an offset, 3 for "the caller's frame is this far from %rsp", and that distance, which a push adds to.
  static constexpr std::array<u8, 6> kHeader{0, 3, 16, 6, 3, 24};
  static constexpr std::array<u8, 6> kEntry{0, 3, 8, kPushEnd, 3, 16};
  static constexpr std::array<u8, 3> kCallEntry{0, 3, 8};
  // The frame is at %rsp + 8, and the return address just below it.
  static constexpr std::array<u8, 5> kAfterCall{0x0c, 7, 8, 0x90, 1};
  // The header's two rows, and then for all entries: %rsp + 8 + (((%rip & 15) >= kPushEnd) << 3).
  static constexpr std::array<u8, 19> kWithin{
      0x0e, 16, 0x46, 0x0e, 24, 0x4a, 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x30 + kPushEnd, 0x2a, 0x33, 0x24, 0x22};
  const auto repeated = [](Bytes rows) {
    return SframeFunction{.rows = rows,
                          .row_count = static_cast<u32>(rows.size() / 3),
                          .info = SframeFunction::kRepeats,
                          .block_size = kPltEntrySize};
  };
  return {{.rows = kHeader, .row_count = 2}, repeated(kEntry), repeated(kCallEntry), kAfterCall, kWithin};
}

// Within the retpoline the depth of the stack depends on the way there, so no table can describe it.
inline std::optional<PltUnwinding> plt_unwinding(const PltShape& shape) {
  if (shape.retpolines != 0) return std::nullopt;
  return shape.landing_pads != 0 ? unwinding_with_push<9>() : unwinding_with_push<11>();
}

}  // namespace reweld::x86_64
