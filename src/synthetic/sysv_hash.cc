// .hash, for old loaders: as many buckets as symbols, and a chain through each.

#include "sections.h"

namespace reweld {
namespace {

void build_sysv_hash(const Program& program, Placement& placement) {
  if (!program.options.sysv_hash) return;
  const u32 count = placement.new_dynamic_symbols.size() + 1;
  std::vector<u32> words(2 + 2 * size_t{count});
  words[0] = words[1] = count;
  for (u32 i = 1; i < count; i++)
    words[2 + count + i] = std::exchange(words[2 + sysv_hash(placement.new_dynamic_symbols[i - 1].name) % count], i);
  append_bytes(placement.tables[SectionId::sysv_hash], bytes_of_all(words));
}

}  // namespace

const SyntheticSection kSysvHash{
    .id = SectionId::sysv_hash,
    .header = {".hash", SHT_HASH, SHF_ALLOC, kWordSize, {4}, SectionId::dynamic_symbols},
    .is_needed = never_when_empty,
    .build = build_sysv_hash,
    .follows_dynamic_symbols = true,
};

}  // namespace reweld
