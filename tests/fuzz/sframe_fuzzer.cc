// What is read must come back the same from a table of each format that can hold it.
#include "reweld/elf/sframe.h"
#include "target.h"

void reweld::fuzz(Bytes input) {
  const std::unique_ptr<ObjectFile> object = loaded_object(input);
  const SframeAbi abi = x86_64_arch().sframe_abi;
  ObjectSframe sframe;
  for (u32 i = 1; i < object->sections().size(); i++) {
    if (object->section_name(i) == ".sframe") sframe.read(*object, i, abi);
  }
  for (const SframeFormat format : {sframe.format, SframeFormat::version2_from_entry, SframeFormat::version3}) {
    if (sframe.functions.empty() || format < sframe.format) continue;
    SframeTotals totals{.format = format};
    std::vector<SframeEntry> entries;
    for (const auto& [start, function] : sframe.functions) {
      totals.add(function);
      entries.push_back({static_cast<i64>(start.offset), function});
    }
    std::vector<u8> bytes(totals.section_size());
    SframeWriter writer(totals, abi, false, [&](u64 offset, u64 /*size*/) { return bytes.data() + offset; });
    writer.append(entries);
    const SframeReader table("output", bytes);
    if (!writer.is_complete() || table.size() != entries.size()) std::abort();
    for (u32 i = 0; i < table.size(); i++) {
      if (table[i].start != entries[i].start || as_text(table[i].function.rows) != as_text(entries[i].function.rows))
        std::abort();
    }
  }
}
