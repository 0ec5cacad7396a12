#include "reweld/elf/eh_frame.h"

#include <algorithm>

namespace reweld {
namespace {

// GNU ld -r turns the relocations of a record that it drops into ones that do nothing, and leaves them anywhere.
std::span<const Relocation> sorted_relocations(ObjectFile& object, u32 section) {
  auto by_offset = [](const Relocation& a, const Relocation& b) { return a.offset < b.offset; };
  auto does_nothing = [](const Relocation& relocation) { return relocation.type == 0; };
  const std::span<const Relocation> relocations = object.relocations(section);
  if (!std::ranges::is_sorted(relocations, by_offset) || std::ranges::any_of(relocations, does_nothing))
    object.replace_relocations(section, object.effective_relocations(section));
  return object.relocations(section);
}

u32 find_cie(const ObjectFile& object, const std::vector<FrameRecord>& records, size_t first, u32 offset) {
  const auto found = std::ranges::lower_bound(std::span(records).subspan(first), offset, {}, &FrameRecord::offset);
  const size_t index = std::to_address(found) - records.data();
  if (index == records.size() || found->offset != offset || found->cie != index) {
    object.reject(".eh_frame: a record points to no CIE");
  }
  return index;
}

}  // namespace

void read_frame_records(ObjectFile& object, u32 section, std::vector<FrameRecord>& records) {
  const Bytes bytes = object.contents(section);
  if (bytes.size() > INT32_MAX) object.reject(".eh_frame is larger than 2 GiB");
  const std::span<const Relocation> relocations = sorted_relocations(object, section);
  const size_t first = records.size();
  u32 next = 0;
  for (u32 at = 0; at + 4 <= bytes.size();) {
    const u32 length = load<u32>(&bytes[at]);
    if (length == 0) {  // A terminator. The output gets one of its own.
      at += 4;
      continue;
    }
    if (length < 8 || length > bytes.size() - at - 4)
      object.reject(".eh_frame: the record at ", hex(at), " is truncated");
    FrameRecord record{section, at, length + 4, next, 0, static_cast<u32>(records.size()), 0};
    for (; next < relocations.size() && relocations[next].offset < at + record.size; next++) {
      if (relocations[next].symbol >= object.symbols().size() || relocations[next].offset < at + kFrameFunctionOffset) {
        object.reject(".eh_frame: the record at ", hex(at), " has an invalid relocation");
      }
      record.relocation_count++;
    }
    if (const u32 distance = load<u32>(&bytes[at + 4])) {
      record.cie = find_cie(object, records, first, at + 4 - distance);
      if (record.relocation_count != 0 && relocations[record.first_relocation].offset == at + kFrameFunctionOffset) {
        record.function = object.section_of(relocations[record.first_relocation].symbol);
      }
    }
    records.push_back(record);
    at += record.size;
  }
}

}  // namespace reweld
