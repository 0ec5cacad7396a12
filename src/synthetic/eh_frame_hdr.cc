// .eh_frame_hdr: a table of functions and their unwind records, sorted so that the unwinder can search it.

#include "sections.h"

namespace reweld {
namespace {

constexpr u64 kFrameIndexHeaderSize = 12;

void count_frames(const Program& program, Placement& placement) {
  if (!program.options.eh_frame_header) return;
  u64& count = placement.layout.frame_count;
  if (program.previous == nullptr) count = plt_frame_entries(placement.layout).size();
  for (const InputId id : replaced_inputs(program))
    count -= stored_record<FrameEntry>(program, Table::frames, id).size();
  for (const OpenInput* input : program.rendered()) count += input->live_function_count;
  placement.layout[SectionId::frame_index].size = kFrameIndexHeaderSize + count * sizeof(FrameEntry);
}

void put_frame_index_header(const Output& output) {
  // The version, and the encodings of the pointer to .eh_frame, of the count and of the entries.
  constexpr u32 kFormat = 0x3b031b01;
  const OutputSection& index = output.layout[SectionId::frame_index];
  const u32 distance = output.layout[SectionId::frames].address - (index.address + 4);
  output.image.put(index.offset, bytes_of(std::array{kFormat, distance, static_cast<u32>(output.layout.frame_count)}));
}

void put_frame_entries(const Output& output, size_t position, std::span<const FrameEntry> entries) {
  output.image.put(output.layout[SectionId::frame_index].offset + kFrameIndexHeaderSize + position * sizeof(FrameEntry),
                   bytes_of_all(entries));
}

std::vector<FrameEntry> new_frame_entries(const Output& output) {
  std::vector<FrameEntry> entries;
  if (output.image.is_whole()) {
    entries = plt_frame_entries(output.layout);
    entries.reserve(output.layout.frame_count);
  }
  for (const OpenInput* input : output.program.rendered()) {
    const std::vector<FrameEntry>& frames = output.rendering.inputs[index_of(input->id)].frames;
    entries.insert(entries.end(), frames.begin(), frames.end());
  }
  if (!std::ranges::is_sorted(entries)) std::ranges::stable_sort(entries);  // It profits from what order there is.
  return entries;
}

void write_frame_index(const Output& output) {
  put_frame_index_header(output);
  put_frame_entries(output, 0, new_frame_entries(output));
}

std::vector<FrameEntry> difference(std::span<const FrameEntry> all, std::span<const FrameEntry> except) {
  std::vector<FrameEntry> rest;
  std::ranges::set_difference(all, except, std::back_inserter(rest));
  return rest;
}

// Between two changes the entries shift by as many as were added less those removed, which is often none.
void update_frame_index(const Output& output) {
  put_frame_index_header(output);
  std::vector<FrameEntry> old_entries;
  for (const InputId id : replaced_inputs(output.program))
    std::ranges::copy(stored_record<FrameEntry>(output.program, Table::frames, id), std::back_inserter(old_entries));
  std::ranges::sort(old_entries);
  const std::vector<FrameEntry> new_entries = new_frame_entries(output);
  const std::vector<FrameEntry> removed = difference(old_entries, new_entries);
  const std::vector<FrameEntry> added = difference(new_entries, old_entries);
  const FileOffset start = output.old_layout[SectionId::frame_index].offset + kFrameIndexHeaderSize;
  const std::span table(reinterpret_cast<const FrameEntry*>(&output.old_image[raw(start)]),
                        output.old_layout.frame_count);
  size_t read = 0;
  size_t written = 0;
  auto put = [&](std::span<const FrameEntry> entries) { put_frame_entries(output, written, entries); };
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

}  // namespace

const SyntheticSection kFrameIndex{
    .id = SectionId::frame_index,
    .header = {".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, {4}},
    .is_needed = never_when_empty,
    .build = count_frames,
    .write = write_frame_index,
    .update = update_frame_index,
};

}  // namespace reweld
