#include "reweld/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

#include "reweld/base/types.h"

// AddressSanitizer sees overruns and uses after free only in memory that its own operators hand out.
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define REWELD_HEAP_IS_CHECKED
#endif
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(REWELD_HEAP_IS_CHECKED)

void reweld::start_with_huge_pages() {}

#else

namespace reweld {
namespace {

constexpr size_t kHugePageSize = 2 * kMiB;
constexpr size_t kArenaSize = 16 * kMiB;

std::array<u8, kArenaSize + kHugePageSize> arena;
std::atomic<size_t> arena_used = arena.size();

// The largest blocks that this thread has freed. Using them again saves clearing a huge page or two.
constexpr size_t kSmallestReused = 2 * kKiB;
thread_local std::array<MutableBytes, 32> freed;

size_t rounded_size(size_t size) { return align_up(size + 1, alignof(std::max_align_t)); }

void* take_freed(size_t size) {
  MutableBytes* best = nullptr;
  for (MutableBytes& block : freed) {
    if (block.size() >= size && (best == nullptr || block.size() < best->size())) best = &block;
  }
  return best == nullptr ? nullptr : std::exchange(*best, best->subspan(size)).data();
}

void keep_freed(MutableBytes block) {
  MutableBytes& smallest = *std::ranges::min_element(freed, {}, &MutableBytes::size);
  if (smallest.size() < block.size()) smallest = block;
}

// Null once the arena is used up.
void* take_from_arena(size_t size) {
  if (size > kHugePageSize || arena_used.load(std::memory_order_relaxed) >= arena.size()) return nullptr;
  const size_t rounded = rounded_size(size);
  if (void* reused = size >= kSmallestReused ? take_freed(rounded) : nullptr) return reused;
  const size_t start = arena_used.fetch_add(rounded, std::memory_order_relaxed);
  return start + rounded <= arena.size() ? &arena[start] : nullptr;
}

bool is_in_arena(const void* memory) {
  return reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(arena.data()) < arena.size();
}

}  // namespace

void start_with_huge_pages() {
  arena_used = -reinterpret_cast<uintptr_t>(arena.data()) % kHugePageSize;
  madvise(&arena[arena_used], kArenaSize, MADV_HUGEPAGE);
  // LMDB frees its pages one by one, and giving each back to the kernel would take a tenth of a patch.
  mallopt(M_TRIM_THRESHOLD, kArenaSize);
}

}  // namespace reweld

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  void* const memory = reweld::take_from_arena(size);
  return memory != nullptr ? memory : std::malloc(size);
}

void* operator new(size_t size) {
  void* const memory = operator new(size, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  if (!reweld::is_in_arena(memory)) std::free(memory);
}

void operator delete(void* memory, size_t size) noexcept {
  using namespace reweld;
  if (size >= kSmallestReused && is_in_arena(memory)) return keep_freed({static_cast<u8*>(memory), rounded_size(size)});
  operator delete(memory);
}

#endif
