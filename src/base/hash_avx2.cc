// XXH3 compiled a second time, for processors with AVX2. The results are the same.
#include "reweld/base/hash.h"

#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC target("avx2")
#endif

#define XXH_INLINE_ALL
#define XXH_VECTOR XXH_AVX2
#include <xxhash.h>

namespace reweld {

Hash hash_bytes_with_avx2(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace reweld

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
