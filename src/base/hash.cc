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

Hash combine(Hash first, Hash second) { return hash_bytes(bytes_of(std::array{first, second})); }

}  // namespace reweld
