#include "reweld/elf/eh_frame.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  const std::unique_ptr<ObjectFile> object = loaded_object(input);
  std::vector<FrameRecord> records;
  for (u32 i = 1; i < object->sections().size(); i++) {
    if (object->section_name(i) == ".eh_frame") read_frame_records(*object, i, records);
  }
  for (const FrameRecord& record : records) {
    const bool is_sound =
        u64{record.offset} + record.size <= object->contents(record.section).size() &&
        record.first_relocation + record.relocation_count <= object->relocations(record.section).size() &&
        records.at(record.cie).cie == record.cie && record.function < object->sections().size();
    if (!is_sound) std::abort();
  }
}
