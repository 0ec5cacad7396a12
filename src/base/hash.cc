#include "reweld/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace reweld {

#ifdef __x86_64__
Hash hash_bytes_with_avx2(Bytes bytes);
#endif

Hash hash_bytes(Bytes bytes) {
#ifdef __x86_64__
  if (bytes.size() > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx2")) return hash_bytes_with_avx2(bytes);
#endif
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

[[gnu::flatten]] u64 sum_of_line_hashes(Bytes bytes, u64 start) {
  // Seeds that are close would give lines that are alike related hashes.
  constexpr u64 kSpread = 0x9e3779b97f4a7c15;
  const u8* const data = bytes.data();
  const size_t size = bytes.size();
  u64 sum = 0;
  size_t at = 0;
  for (; at + kHashedLineSize <= size; at += kHashedLineSize)
    sum += XXH3_64bits_withSeed(data + at, kHashedLineSize, (start + at) * kSpread);
  return at == size ? sum : sum + XXH3_64bits_withSeed(data + at, size - at, (start + at) * kSpread);
}

Hash combine(Hash first, Hash second) { return hash_bytes(bytes_of(std::array{first, second})); }

}  // namespace reweld
