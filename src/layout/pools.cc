// Merges equal strings and constants. A piece belongs to the first section in link order that has it, and each
// section's own pieces lie together. So all steps but one sum run in parallel, and no result depends on the threads.
//
// A finished pool never changes. A patch that merges puts the pieces that it lacks in a further pool of the same kind,
// behind it, and all pieces of a kind count their offsets from its first pool.
#include <mutex>
#include <numeric>

#include "reweld/layout/steps.h"

namespace reweld {
namespace {

constexpr u32 kShards = 64;
constexpr u32 kNoOwner = UINT32_MAX;

// Numbers the distinct pieces whose hashes fall to it.
class alignas(64) Shard {
 public:
  std::mutex mutex;
  std::vector<u32> values;  // By number: first the rank of the piece's owner, and later its offset.

  void prefetch(Hash hash) const { __builtin_prefetch(&slots_[hash.low & (slots_.size() - 1)]); }

  u32 number_of(Hash hash) {
    if (2 * values.size() >= slots_.size()) grow();
    Slot& slot = probe(hash.low, static_cast<u32>(hash.high));
    if (slot.number_plus_one == 0) {
      values.push_back(kNoOwner);
      slot = {hash.low, static_cast<u32>(hash.high), static_cast<u32>(values.size())};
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

// Holds the distinct pieces of all pools. A section's rank is its place in link order.
class PieceTable {
 public:
  // Leaves the pieces' numbers in `targets`, and in `owned` those that no lower rank has had so far. In a finished
  // pool, padding lies between the pieces.
  void enter(PooledSection& section, const Pool& pool, u32 rank, bool is_finished_pool) {
    std::vector<Hash> batch;
    for (u64 start = 0; start < section.bytes.size();) {
      const u64 end = std::min<u64>(end_of_piece(section.bytes, start, pool), section.bytes.size());
      Hash hash = hash_bytes(section.bytes.subspan(start, end - start));
      hash.low += section.pool;
      batch.push_back(hash);
      section.starts.push_back(start);
      start = is_finished_pool ? align_up(end, pool.alignment) : end;
      if (batch.size() == kBatch) look_up(batch, section, rank);
    }
    look_up(batch, section, rank);
    section.starts.push_back(section.bytes.size());
  }

  u32& value_of(u32 number) { return shards_[number % kShards].values[number / kShards]; }

 private:
  static constexpr size_t kBatch = 4096;

  static u32 shard_of(Hash hash) { return (hash.high >> 32) % kShards; }

  // Sorted by shard, so that each lock is taken once.
  void look_up(std::vector<Hash>& batch, PooledSection& section, u32 rank) {
    std::array<u32, kShards + 1> starts{};
    for (const Hash hash : batch) starts[shard_of(hash)]++;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::array<u16, kBatch> order;
    for (u32 i = batch.size(); i-- != 0;) order[--starts[shard_of(batch[i])]] = i;
    const size_t first = section.targets.size();
    section.targets.resize(first + batch.size());
    std::array<bool, kBatch> is_claimed;
    const auto enter_into = [&](u32 s) {
      Shard& shard = shards_[s];
      const std::span<const u16> pieces(order.data() + starts[s], order.data() + starts[s + 1]);
      for (const u16 piece : pieces) shard.prefetch(batch[piece]);
      for (const u16 piece : pieces) {
        const u32 number = shard.number_of(batch[piece]);
        section.targets[first + piece] = number * kShards + s;
        is_claimed[piece] = rank < shard.values[number];
        if (is_claimed[piece]) shard.values[number] = rank;
      }
    };
    // A thread that waited for each lock would trail another through all the shards.
    std::vector<u32> busy;
    for (u32 s = 0; s < kShards; s++) {
      if (starts[s] == starts[s + 1]) continue;
      const std::unique_lock lock(shards_[s].mutex, std::try_to_lock);
      lock ? enter_into(s) : busy.push_back(s);
    }
    for (const u32 s : busy) {
      const std::lock_guard lock(shards_[s].mutex);
      enter_into(s);
    }
    for (u32 i = 0; i < batch.size(); i++) {
      if (is_claimed[i]) section.owned.push_back(first + i);
    }
    batch.clear();
  }

  std::array<Shard, kShards> shards_;
};

class Merger {
 public:
  Merger(const Program& program, Placement& placement)
      : workers_(program.workers),
        inputs_(program.rendered()),
        placement_(placement),
        pools_(placement.layout.pools),
        merges_tails_(program.options.arrangement.merge_string_tails && !placement.layout.kind.padded) {
    for (u32 i = 0; i < pools_.size(); i++) pool_indices_.emplace(kind_of(pools_[i]), i);
    for (const OpenInput* input : inputs_)
      first_ranks_.push_back(first_ranks_.back() + placement[input->id].pooled.size());
    shares_.resize(first_ranks_.back());
  }

  void merge(std::span<const Bytes> existing, const PlacePool& place) {
    choose_pools();
    std::vector<PooledSection> finished(existing.size());
    const auto enter_finished = [&] {
      workers_.for_each(existing.size(), [&](size_t i) {
        finished[i].pool = pool_indices_.at(kind_of(pools_[i]));
        finished[i].bytes = existing[i];
        table_.enter(finished[i], pools_[i], 0, true);
      });
    };
    const auto enter_sections = [&] {
      for_each_section([&](PooledSection& section, u32 rank) {
        section.pool = shares_[rank].pool;
        table_.enter(section, pools_[section.pool], rank, false);
      });
    };
    workers_.side_by_side({enter_finished, enter_sections});
    keep_owned_pieces();
    const std::vector<Tail> tails = merges_tails_ ? remove_tails() : std::vector<Tail>();
    append_shares(existing.size());
    if (place) finish_new_pools(existing.size(), place);
    for (u32 i = 0; i < finished.size(); i++) {
      const u64 start = start_of(i);
      for (const u32 piece : finished[i].owned)
        table_.value_of(finished[i].targets[piece]) = start + finished[i].starts[piece];
    }
    for_each_section([&](PooledSection& section, u32 rank) {
      lay_out_owned(section, start_of(shares_[rank].pool) + shares_[rank].extent.offset,
                    [&](u32 piece, u64 offset) { table_.value_of(section.targets[piece]) = offset; });
    });
    for (const Tail& tail : tails) table_.value_of(tail.number) = table_.value_of(tail.host) + tail.offset;
    for_each_section([&](PooledSection& section, u32 /*rank*/) {
      for (u32& target : section.targets) target = table_.value_of(target);
    });
  }

 private:
  using Kind = std::tuple<SectionId, bool, u64, u64>;

  // A section's part of its pool.
  struct Share {
    Kind kind;
    u32 pool = 0;
    Extent extent;
  };

  // A string that is found at the end of another.
  struct Tail {
    u32 number;
    u32 host;
    u32 offset;
  };

  static Kind kind_of(const Pool& pool) { return {pool.section, pool.strings, pool.entry_size, pool.alignment}; }

  void add_pool(const Kind& kind) {
    pools_.push_back(std::apply([](auto... fields) { return Pool{fields...}; }, kind));
  }

  template <class Step>
  void for_each_section(Step step) {
    workers_.for_each(inputs_.size(), [&](size_t i) {
      u32 rank = first_ranks_[i];
      for (PooledSection& section : placement_[inputs_[i]->id].pooled) step(section, rank++);
    });
  }

  void choose_pools() {
    workers_.for_each(inputs_.size(), [&](size_t i) {
      for (const Contribution& part : placement_[inputs_[i]->id].contributions) {
        if (part.content != Content::pooled_section) continue;
        const SectionHeader& header = inputs_[i]->object->sections()[part.index];
        shares_[first_ranks_[i] + part.pooled].kind =
            kind_of({part.output, (header.flags & SHF_STRINGS) != 0, header.entry_size, part.alignment()});
      }
    });
    for (Share& share : std::span(shares_).subspan(1)) {
      const auto [found, is_new] = pool_indices_.try_emplace(share.kind, pools_.size());
      if (is_new) add_pool(share.kind);
      share.pool = found->second;
    }
  }

  // Sorted by their last letters, a string comes just behind those that end with it. So a host precedes its tails.
  std::vector<Tail> remove_tails() {
    std::vector<std::vector<std::pair<Bytes, u32>>> by_pool(pools_.size());
    for (const OpenInput* input : inputs_) {
      for (const PooledSection& section : placement_[input->id].pooled) {
        if (!pools_[section.pool].strings) continue;
        for (const u32 piece : section.owned)
          by_pool[section.pool].emplace_back(section.piece(piece), section.targets[piece]);
      }
    }
    workers_.for_each(by_pool.size(), [&](size_t pool) {
      std::ranges::sort(by_pool[pool], [](const auto& a, const auto& b) {
        return std::lexicographical_compare(b.first.rbegin(), b.first.rend(), a.first.rbegin(), a.first.rend());
      });
    });
    std::vector<Tail> tails;
    for (u32 pool = 0; pool < by_pool.size(); pool++) {
      for (size_t i = 1; i < by_pool[pool].size(); i++) {
        const auto& [host, host_number] = by_pool[pool][i - 1];
        const auto& [text, number] = by_pool[pool][i];
        const u32 offset = host.size() - text.size();
        if (!as_text(host).ends_with(as_text(text)) || offset % pools_[pool].alignment != 0) continue;
        tails.push_back({number, host_number, offset});
        table_.value_of(number) = kNoOwner;
      }
    }
    keep_owned_pieces();
    return tails;
  }

  void keep_owned_pieces() {
    for_each_section([&](PooledSection& section, u32 rank) {
      std::erase_if(section.owned, [&](u32 piece) { return table_.value_of(section.targets[piece]) != rank; });
      shares_[rank].extent.size = lay_out_owned(section, 0, [](u32, u64) {});
    });
  }

  // Returns the end of the last piece.
  template <class Visit>
  u64 lay_out_owned(const PooledSection& section, u64 offset, Visit visit) const {
    for (const u32 piece : section.owned) {
      offset = align_up(offset, pools_[section.pool].alignment);
      visit(piece, offset);
      offset += section.piece(piece).size();
    }
    return offset;
  }

  // From the first pool of its kind.
  [[nodiscard]] u64 start_of(u32 pool) const {
    return pools_[pool].extent.offset - pools_[pool_indices_.at(kind_of(pools_[pool]))].extent.offset;
  }

  // A patch never has the whole image in hand, so it hashes a pool as it is going to be.
  void finish_new_pools(size_t first, const PlacePool& place) {
    std::vector<std::vector<u8>> contents(pools_.size());
    for (u32 i = first; i < pools_.size(); i++) contents[i].resize(pools_[i].extent.size);
    for_each_section([&](const PooledSection& section, u32 rank) {
      lay_out_owned(section, shares_[rank].extent.offset, [&](u32 piece, u64 offset) {
        copy_bytes(&contents[shares_[rank].pool][offset], section.piece(piece));
      });
    });
    for (u32 i = first; i < pools_.size(); i++) {
      pools_[i].content = hash_bytes(contents[i]);
      pools_[i].extent.offset = place(pools_[i]);
      if (start_of(i) + pools_[i].extent.size > UINT32_MAX) give_up("merged strings would lie over 4 GiB apart");
    }
  }

  void append_shares(size_t finished_count) {
    std::map<u32, u32> further_pools;
    for (Share& share : shares_) {
      if (share.extent.size == 0) continue;
      if (share.pool < finished_count) {
        const auto [further, is_new] = further_pools.try_emplace(share.pool, pools_.size());
        if (is_new) add_pool(share.kind);
        share.pool = further->second;
      }
      Pool& pool = pools_[share.pool];
      share.extent.offset = align_up(pool.extent.size, pool.alignment);
      pool.extent.size = share.extent.end();
      if (pool.extent.size > UINT32_MAX) fail("the merged strings of one section exceed the limit of 4 GiB");
    }
  }

  const Workers& workers_;
  const std::vector<const OpenInput*> inputs_;
  Placement& placement_;
  std::vector<Pool>& pools_;
  const bool merges_tails_;
  std::map<Kind, u32> pool_indices_;
  std::vector<u32> first_ranks_{1};  // By input. Rank 0 is that of finished pools.
  std::vector<Share> shares_;        // By rank.
  PieceTable table_;
};

}  // namespace

void fill_pools(const Program& program, Placement& placement, std::span<const Bytes> existing, const PlacePool& place) {
  Merger(program, placement).merge(existing, place);
}

}  // namespace reweld
