// .gnu.hash: a Bloom filter, the first symbol of each bucket, and the hashes of the symbols that are defined here.

#include <bit>

#include "sections.h"

namespace reweld {
namespace {

void build_gnu_hash(const Program& program, Placement& placement) {
  if (!program.options.gnu_hash) return;
  constexpr u32 kSecondShift = 26;
  const std::vector<DynamicSymbol>& symbols = placement.new_dynamic_symbols;
  const u64 word = word_size_of(program);
  const u32 word_bits = 8 * word;
  const u32 first = std::ranges::count(symbols, 0U, &DynamicSymbol::bucket);
  const u32 filter_words = std::bit_ceil((symbols.size() - first) * 12 / word_bits);
  std::vector<u8> filter(filter_words * word);
  std::vector<u32> buckets(gnu_hash_bucket_count(symbols));
  std::vector<u32> chain;
  for (size_t i = first; i < symbols.size(); i++) {
    const u32 hash = symbols[i].gnu_hash;
    for (const u32 bit : {hash % word_bits, (hash >> kSecondShift) % word_bits})
      filter[hash / word_bits % filter_words * word + bit / 8] |= 1 << (bit % 8);
    if (buckets[symbols[i].bucket - 1] == 0) buckets[symbols[i].bucket - 1] = i + 1;
    const bool ends_bucket = i + 1 == symbols.size() || symbols[i + 1].bucket != symbols[i].bucket;
    chain.push_back((hash & ~1U) | (ends_bucket ? 1 : 0));
  }
  const std::array<u32, 4> header{static_cast<u32>(buckets.size()), first + 1, filter_words, kSecondShift};
  for (const Bytes part : {bytes_of(header), Bytes(filter), bytes_of_all(buckets), bytes_of_all(chain)})
    append_bytes(placement.tables[SectionId::gnu_hash], part);
}

}  // namespace

u32 gnu_hash_bucket_count(std::span<const DynamicSymbol> symbols) {
  return (symbols.size() - std::ranges::count(symbols, 0U, &DynamicSymbol::bucket)) / 2 + 1;
}

const SyntheticSection kGnuHash{
    .id = SectionId::gnu_hash,
    .header = {".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, kWordSize, {4, 0}, SectionId::dynamic_symbols},
    .is_needed = never_when_empty,
    .build = build_gnu_hash,
    .follows_dynamic_symbols = true,
};

}  // namespace reweld
