// Merges changes into .eh_frame_hdr, which is sorted by function.
#include <algorithm>

#include "reweld/layout/contents.h"
#include "reweld/patch/patch.h"

namespace reweld {
namespace {

std::vector<FrameEntry> difference(std::span<const FrameEntry> all, std::span<const FrameEntry> except) {
  std::vector<FrameEntry> rest;
  std::ranges::set_difference(all, except, std::back_inserter(rest));
  return rest;
}

}  // namespace

void patch_frame_index(const Program& program, const Layout& layout, const Layout& before, const Rendering& rendering,
                       Bytes old_image, Image& image) {
  const OutputSection& index = before[SectionId::frame_index];
  if (!index.present) return;
  std::vector<FrameEntry> old_entries;
  std::vector<FrameEntry> new_entries;
  for (u32 id = 0; id < program.inputs.size(); id++) {
    std::ranges::copy(rendering.inputs[id].frames, std::back_inserter(new_entries));
    if (!is_replaced(program, InputId{id})) continue;
    std::ranges::copy(stored_record<FrameEntry>(*program.previous, Table::frames, program.inputs, InputId{id}),
                      std::back_inserter(old_entries));
  }
  std::ranges::sort(old_entries);
  std::ranges::sort(new_entries);
  const std::vector<FrameEntry> removed = difference(old_entries, new_entries);
  const std::vector<FrameEntry> added = difference(new_entries, old_entries);

  // Between two changes the entries shift by as many as were added less those removed, which is often none.
  const std::span table(reinterpret_cast<const FrameEntry*>(&old_image[index.offset + kFrameIndexHeaderSize]),
                        (index.size - kFrameIndexHeaderSize) / kFrameIndexEntrySize);
  size_t read = 0;
  size_t written = 0;
  auto put = [&](std::span<const FrameEntry> entries) {
    image.put(layout[SectionId::frame_index].offset + kFrameIndexHeaderSize + written * kFrameIndexEntrySize,
              bytes_of_all(entries));
  };
  auto keep_until = [&](size_t end) {
    if (read != written) put(table.subspan(read, end - read));
    written += end - read;
    read = end;
  };
  auto next_removed = removed.begin();
  auto next_added = added.begin();
  while (next_removed != removed.end() || next_added != added.end()) {
    const bool removes = next_added == added.end() || (next_removed != removed.end() && *next_removed < *next_added);
    const FrameEntry entry = removes ? *next_removed++ : *next_added++;
    keep_until(std::lower_bound(table.begin() + static_cast<i64>(read), table.end(), entry) - table.begin());
    if (!removes) {
      put({&entry, 1});
      written++;
    } else if (read == table.size() || table[read++] != entry) {
      give_up(".eh_frame_hdr differs from its record");
    }
  }
  keep_until(table.size());
}

}  // namespace reweld
