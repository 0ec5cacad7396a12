// Merges equal strings and constants. Pieces are hashed and looked up in parallel; offsets are then given out in link
// order, so the result does not depend on the threads.
#include <mutex>
#include <numeric>

#include "reweld/layout/steps.h"

namespace reweld {
namespace {

constexpr u32 kShards = 32;
constexpr u32 kUnplaced = UINT32_MAX;

// Numbers the distinct pieces whose hashes fall to it.
class alignas(64) Shard {
 public:
  std::mutex mutex;
  std::vector<u32> offsets;  // By number.

  void prefetch(Hash hash) const { __builtin_prefetch(&slots_[hash.low & (slots_.size() - 1)]); }

  u32 number_of(Hash hash) {
    if (2 * offsets.size() >= slots_.size()) grow();
    Slot& slot = probe(hash.low, static_cast<u32>(hash.high));
    if (slot.number_plus_one == 0) {
      offsets.push_back(kUnplaced);
      slot = {hash.low, static_cast<u32>(hash.high), static_cast<u32>(offsets.size())};
    }
    return slot.number_plus_one - 1;
  }

 private:
  struct Slot {
    u64 low;
    u32 high;
    u32 number_plus_one;
  };

  Slot& probe(u64 low, u32 high) {
    for (u64 at = low;; at++) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.number_plus_one == 0 || (slot.low == low && slot.high == high)) return slot;
    }
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number_plus_one != 0) probe(slot.low, slot.high) = slot;
    }
  }

  std::vector<Slot> slots_{16};
};

// Where the piece at `start` ends. A last string without its terminator ends with the section.
u64 end_of_piece(Bytes bytes, u64 start, const Pool& pool) {
  if (!pool.strings) return start + pool.entry_size;
  if (pool.entry_size == 1) return std::min(as_text(bytes).find('\0', start), bytes.size() - 1) + 1;
  auto is_zero = [](u8 byte) { return byte == 0; };
  while (start + pool.entry_size < bytes.size() &&
         !std::ranges::all_of(bytes.subspan(start, pool.entry_size), is_zero)) {
    start += pool.entry_size;
  }
  return start + pool.entry_size;
}

class Merger {
 public:
  explicit Merger(std::vector<Pool>& pools) : pools_(pools) {}

  // Leaves the pieces' numbers in `targets`. In a finished pool, padding lies between the pieces.
  void number_pieces(PooledSection& section, bool is_finished_pool) {
    const Pool& pool = pools_[section.pool];
    std::vector<Hash> batch;
    for (u64 start = 0; start < section.bytes.size();) {
      const u64 end = std::min<u64>(end_of_piece(section.bytes, start, pool), section.bytes.size());
      Hash hash = hash_bytes(section.bytes.subspan(start, end - start));
      hash.low += section.pool;
      batch.push_back(hash);
      section.starts.push_back(start);
      start = is_finished_pool ? align_up(end, pool.alignment) : end;
      if (batch.size() == kBatch) look_up(batch, section.targets);
    }
    look_up(batch, section.targets);
    section.starts.push_back(section.bytes.size());
  }

  void place_pieces(PooledSection& section) {
    Pool& pool = pools_[section.pool];
    for (u32 piece = 0; piece < section.targets.size(); piece++) {
      u32& offset = offset_of(section.targets[piece]);
      if (offset == kUnplaced) {
        const u64 start = align_up(pool.extent.size, pool.alignment);
        pool.extent.size = start + section.starts[piece + 1] - section.starts[piece];
        if (pool.extent.size >= kUnplaced) fail("the merged strings of one section exceed the limit of 4 GiB");
        offset = start;
        section.owned.push_back(piece);
      }
      section.targets[piece] = offset;
    }
  }

  void adopt_pieces(const PooledSection& pool) {
    for (u32 piece = 0; piece < pool.targets.size(); piece++) offset_of(pool.targets[piece]) = pool.starts[piece];
  }

 private:
  static constexpr size_t kBatch = 4096;

  static u32 shard_of(Hash hash) { return (hash.high >> 32) % kShards; }
  u32& offset_of(u32 number) { return shards_[number % kShards].offsets[number / kShards]; }

  // Sorted by shard, so that each lock is taken once.
  void look_up(std::vector<Hash>& batch, std::vector<u32>& numbers) {
    std::array<u32, kShards + 1> ends{};
    for (const Hash hash : batch) ends[shard_of(hash) + 1]++;
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::array<u16, kBatch> order;
    for (u32 i = 0; i < batch.size(); i++) order[ends[shard_of(batch[i])]++] = i;

    const size_t first = numbers.size();
    numbers.resize(first + batch.size());
    for (u32 s = 0, at = 0; s < kShards; s++) {
      if (at == ends[s]) continue;
      Shard& shard = shards_[s];
      const std::lock_guard lock(shard.mutex);
      for (u32 ahead = at; ahead < ends[s]; ahead++) shard.prefetch(batch[order[ahead]]);
      for (; at < ends[s]; at++) numbers[first + order[at]] = shard.number_of(batch[order[at]]) * kShards + s;
    }
    batch.clear();
  }

  std::vector<Pool>& pools_;
  std::array<Shard, kShards> shards_;
};

class PoolChooser {
 public:
  explicit PoolChooser(std::vector<Pool>& pools) : pools_(pools) {
    for (u32 i = 0; i < pools.size(); i++) indices_.emplace(kind_of(pools[i]), i);
  }

  u32 choose(const Contribution& contribution, const SectionHeader& header) {
    const Pool pool{contribution.output, (header.flags & SHF_STRINGS) != 0, header.entry_size,
                    contribution.alignment()};
    const auto [found, is_new] = indices_.try_emplace(kind_of(pool), pools_.size());
    if (is_new) pools_.push_back(pool);
    return found->second;
  }

 private:
  using Kind = std::tuple<SectionId, bool, u64, u64>;
  static Kind kind_of(const Pool& pool) { return {pool.section, pool.strings, pool.entry_size, pool.alignment}; }

  std::vector<Pool>& pools_;
  std::map<Kind, u32> indices_;
};

}  // namespace

void PooledSection::build_index() {
  first_in_block_.resize((bytes.size() + kBlock - 1) / kBlock);
  u32 block = 0;
  for (u32 piece = 0; piece + 1 < starts.size(); piece++) {
    for (; block * kBlock < starts[piece + 1]; block++) first_in_block_[block] = piece;
  }
}

void fill_pools(const Program& program, Placement& placement, std::span<const Bytes> existing) {
  const std::vector<const OpenInput*> inputs = program.rendered();
  PoolChooser chooser(placement.layout.pools);
  for (const OpenInput* input : inputs) {
    InputPlacement& placed = placement[input->id];
    for (const Contribution& contribution : placed.contributions) {
      if (contribution.content != Content::pooled_section) continue;
      placed.pooled[contribution.pooled].pool =
          chooser.choose(contribution, input->object->sections()[contribution.index]);
    }
  }

  Merger merger(placement.layout.pools);
  for (u32 i = 0; i < existing.size(); i++) {
    PooledSection pool;
    pool.pool = i;
    pool.bytes = existing[i];
    merger.number_pieces(pool, true);
    merger.adopt_pieces(pool);
  }
  program.workers.for_each(inputs.size(), [&](size_t i) {
    for (PooledSection& section : placement[inputs[i]->id].pooled) {
      merger.number_pieces(section, false);
      section.build_index();
    }
  });
  for (const OpenInput* input : inputs) {
    for (PooledSection& section : placement[input->id].pooled) merger.place_pieces(section);
  }
}

}  // namespace reweld
