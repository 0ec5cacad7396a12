// .eh_frame. Each input writes the records of its live functions. Before those come the PLT's, without which a profiler
// or a signal handler could not unwind from within it.

#include "sections.h"

namespace reweld {
namespace {

// Those of the PLT all have one size. Zeros are instructions that do nothing.
constexpr u64 kPltRecordSize = 40;

std::vector<SectionId> plts_with_frames(const LayoutKind& kind) {
  if (!kind.plt_frames) return {};
  if (kind.plt.call_entry_size == 0) return {SectionId::plt};
  return {SectionId::plt, SectionId::plt_calls};
}

void prepare_frames(const Program& program, const LayoutKind& kind, OutputSection& section) {
  // A terminator would hide the frames of the objects that a later link puts behind this one.
  if (program.options.is_relocatable()) section.filler = Filler::zeros;
  const u64 count = plts_with_frames(kind).size();
  section.size = count == 0 ? 0 : (count + 1) * kPltRecordSize;
}

void write_plt_frames(const Output& output) {
  const Arch& arch = output.program.arch;
  const std::vector<SectionId> plts = plts_with_frames(output.layout.kind);
  const std::optional<PltUnwinding> unwinding = arch.plt_unwinding(output.layout.kind.plt);
  if (plts.empty() || !unwinding) return;
  const auto put_record = [&](u32 offset, Bytes fields, Bytes instructions) {
    u8* const record = output.region(SectionId::frames, {SectionOffset{offset}, kPltRecordSize}).data();
    // An FDE's second word leads back to its CIE.
    store(record, std::array<u32, 2>{kPltRecordSize - 4, offset == 0 ? 0 : offset + 4});
    copy_bytes(record + 8, fields);
    copy_bytes(record + 17, instructions);
  };
  const u8 data_alignment = 0x80 - arch.elf_class.word_size();
  constexpr u8 kRelativeWord = 0x1b;  // How the FDEs give addresses.
  put_record(0, std::array<u8, 9>{1, 'z', 'R', 0, 1, data_alignment, arch.return_address_register, 1, kRelativeWord},
             unwinding->after_call);
  for (u32 i = 0; i < plts.size(); i++) {
    const u32 offset = (i + 1) * kPltRecordSize;
    const OutputSection& plt = output.layout[plts[i]];
    const u32 distance = plt.address - (output.layout[SectionId::frames].address + offset + 8);
    put_record(offset, bytes_of(std::array{distance, static_cast<u32>(plt.size)}),
               i == 0 ? unwinding->within_plt : Bytes());
  }
}

}  // namespace

std::vector<FrameEntry> plt_frame_entries(const Layout& layout) {
  std::vector<FrameEntry> entries;
  const Address origin = layout[SectionId::frame_index].address;
  for (const SectionId id : plts_with_frames(layout.kind)) {
    const Address record = layout[SectionId::frames].address + (entries.size() + 1) * kPltRecordSize;
    entries.push_back({static_cast<i32>(layout[id].address - origin), static_cast<i32>(record - origin)});
  }
  return entries;
}

const SyntheticSection kFrames{
    .id = SectionId::frames,
    .header = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, kWordSize},
    .slots = Filler::frame,
    .is_in_objects = true,
    .prepare = prepare_frames,
    .is_needed =
        [](const Program& program, const Layout& layout) {
          return layout.kind.padded || (program.options.eh_frame_header && !program.options.is_relocatable());
        },
    .write = write_plt_frames,
};

}  // namespace reweld
