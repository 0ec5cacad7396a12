// `new` for a process that makes one link. With malloc, faults for small pages take a quarter of a small patch, and the
// threads of a full link wait for each other as their heaps grow. Here each thread cuts blocks from pages of its
// own, and uses again those that it frees. Debian has the allocators that would do this only as shared libraries, which
// take too long to load.
#include "reweld/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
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

void reweld::start_link_heap() {}
void reweld::expect_inputs(size_t /*count*/) {}

#else

namespace reweld {
namespace {

constexpr size_t kHugePageSize = 2 * kMiB;
// malloc takes the larger blocks, and gives them back to the kernel.
constexpr size_t kLargestBlock = 4 * kMiB;
// A block begins with the number of its size class, and what follows that is aligned.
constexpr size_t kHeaderSize = sizeof(u64);
constexpr size_t kGranule = alignof(std::max_align_t);

// Each doubling of the size has four classes.
constexpr size_t class_of(size_t size) {
  const size_t last_granule = (size - 1) / kGranule;
  const size_t shift = std::bit_width(last_granule / 8);
  return 4 * shift + (last_granule >> shift);
}

constexpr size_t size_of_class(size_t number) {
  const size_t shift = std::max<size_t>(number / 4, 1) - 1;
  return ((number - 4 * shift + 1) << shift) * kGranule;
}

static_assert(size_of_class(class_of(kLargestBlock)) == kLargestBlock && size_of_class(class_of(129)) == 160);

constexpr size_t kSmallPagesSize = 64 * kMiB;  // At the arena's start.

MutableBytes arena;
size_t small_pages_allowed = 12 * kMiB;
std::atomic<size_t> small_pages_used = 0;
std::atomic<size_t> arena_used = kSmallPagesSize;

// A huge page may first have to be compacted, or fetched from a hypervisor that took it back. Then small ones are
// several times quicker.
void touch_new_page(volatile u8& first_byte) {
  const auto start = std::chrono::steady_clock::now();
  first_byte = 0;
  if (std::chrono::steady_clock::now() - start > std::chrono::milliseconds(1)) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

// Empty once the arena is used up. A small patch cannot afford even one slow huge page, so the first memory comes as
// small ones. Those are far cheaper to ask for together than to fault in.
MutableBytes take_pages(size_t wanted) {
  constexpr size_t kBatch = 128 * kKiB;
  constexpr int kPopulate = 23;  // MADV_POPULATE_WRITE, which an older kernel refuses harmlessly.
  size_t size = align_up(wanted, kBatch);
  size_t start = small_pages_used.fetch_add(size, std::memory_order_relaxed);
  if (start + size > small_pages_allowed) {
    size = align_up(wanted, kHugePageSize);
    start = arena_used.fetch_add(size, std::memory_order_relaxed);
    if (start + size > arena.size()) return {};
    touch_new_page(arena[start]);
  }
  madvise(&arena[start], size, kPopulate);
  return arena.subspan(start, size);
}

struct ThreadHeap {
  MutableBytes unused;
  std::array<u8*, class_of(kLargestBlock) + 4> freed{};  // By class. Each leads to the next.

  // Null once the arena is used up.
  u8* allocate(size_t size) {
    const size_t number = class_of(size + kHeaderSize);
    // A somewhat larger block is better than clearing a new page.
    for (u8*& first : std::span(freed).subspan(number, size < kKiB ? 1 : 4)) {
      if (first != nullptr) return std::exchange(first, load<u8*>(first));
    }
    if (unused.size() < size_of_class(number) && !refill(size_of_class(number))) return nullptr;
    u8* const block = std::exchange(unused, unused.subspan(size_of_class(number))).data();
    store<u64>(block, number);
    return block + kHeaderSize;
  }

  void free(u8* memory) { store(memory, std::exchange(freed[load<u64>(memory - kHeaderSize)], memory)); }

  bool refill(size_t size) {
    const MutableBytes pages = take_pages(size + kGranule);
    if (pages.empty()) return false;
    const bool adjoins = unused.data() + unused.size() == pages.data();
    unused = {adjoins ? unused.data() : &pages[kGranule - kHeaderSize], pages.data() + pages.size()};
    return true;
  }
};

constinit thread_local ThreadHeap thread_heap;

void* allocate(size_t size) {
  if (arena.empty()) return std::malloc(size);
  if (size <= kLargestBlock - kHeaderSize) {
    void* const memory = thread_heap.allocate(size);
    return memory != nullptr ? memory : std::malloc(size);
  }
  const size_t whole_pages = std::max(size, align_up(size, kHugePageSize));
  void* const memory = std::aligned_alloc(kHugePageSize, whole_pages);
  if (memory != nullptr) madvise(memory, whole_pages, MADV_HUGEPAGE);
  return memory;
}

bool is_in_arena(const void* memory) {
  return reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(arena.data()) < arena.size();
}

}  // namespace

void expect_inputs(size_t count) {
  small_pages_allowed = std::min(small_pages_allowed + count * kKiB, kSmallPagesSize);
}

void start_link_heap() {
  // LMDB frees its pages one by one, and giving each back to the kernel would take a tenth of a patch.
  mallopt(M_TRIM_THRESHOLD, 16 * kMiB);
  // Only address space, but `ulimit -v` counts that too.
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const size_t size = std::min<u64>(4096 * kMiB, address_space.rlim_cur / 8 / kHugePageSize * kHugePageSize);
  if (size < kSmallPagesSize) return;
  void* const start =
      mmap(nullptr, size + kHugePageSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  arena = {static_cast<u8*>(start) + -reinterpret_cast<uintptr_t>(start) % kHugePageSize, size};
  madvise(arena.data(), kSmallPagesSize, MADV_NOHUGEPAGE);
  madvise(arena.data() + kSmallPagesSize, size - kSmallPagesSize, MADV_HUGEPAGE);
}

}  // namespace reweld

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return reweld::allocate(size); }

void* operator new(size_t size) {
  void* const memory = reweld::allocate(size);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  reweld::is_in_arena(memory) ? reweld::thread_heap.free(static_cast<reweld::u8*>(memory)) : std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }

#endif
