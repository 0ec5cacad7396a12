// CREL stores each relocation as its differences from the one before, in LEB128. The first number of an entry is the
// step in offset, and its low bits tell which of symbol, type and addend follow.
#include <utility>

#include "reweld/elf/compact_relocations.h"

namespace reweld {
namespace {

class NumberReader {
 public:
  explicit NumberReader(Bytes bytes) : rest_(bytes) {}

  u8 byte() {
    is_cut_short = is_cut_short || rest_.empty();
    return rest_.empty() ? 0 : std::exchange(rest_, rest_.subspan(1))[0];
  }

  u64 number(bool is_signed) {
    u64 value = 0;
    for (u64 shift = 0;; shift += 7) {
      const u8 next = byte();
      if (shift < 64) value |= u64{next & 0x7fU} << shift;
      if (next >= 0x80) continue;
      return is_signed && next >= 0x40 && shift + 7 < 64 ? value | ~u64{0} << (shift + 7) : value;
    }
  }

  bool is_cut_short = false;

 private:
  Bytes rest_;
};

}  // namespace

std::optional<CompactRelocations> decode_compact_relocations(Bytes bytes, ElfClass elf_class) {
  NumberReader reader(bytes);
  const u64 header = reader.number(false);
  if (header / 8 > bytes.size()) return std::nullopt;
  CompactRelocations decoded{std::vector<Relocation>(header / 8), (header & 4) != 0};
  const u32 flag_bits = decoded.has_addends ? 3 : 2;
  Relocation last;
  for (Relocation& relocation : decoded.relocations) {
    const u8 first = reader.byte();
    const u64 step = (first & 0x7fU) >> flag_bits | (first >= 0x80 ? reader.number(false) << (7 - flag_bits) : 0);
    last.offset += step << (header & 3);
    if ((first & 1) != 0) last.symbol += reader.number(true);
    if ((first & 2) != 0) last.type += reader.number(true);
    if ((first & header & 4) != 0) last.addend = static_cast<i64>(last.addend + reader.number(true));
    if (!elf_class.is_wide())
      last = {static_cast<u32>(last.offset), last.type, last.symbol, static_cast<i32>(last.addend)};
    relocation = last;
  }
  return reader.is_cut_short ? std::nullopt : std::optional(std::move(decoded));
}

}  // namespace reweld
