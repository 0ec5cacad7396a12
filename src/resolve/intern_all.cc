// Builds the symbol table of a full link. Uses are dealt to shards by their names' hashes, and one thread numbers a
// shard's names, in a table that fits its cache. A symbol then takes its id from its leader: the first use that
// defines it, or else the first of all. So an input's symbols are neighbours, whatever the number of threads.
#include <bit>
#include <numeric>

#include "reweld/resolve/use_list.h"

namespace reweld {
namespace {

constexpr u32 kShardCount = 64;

u32 shard_of(Hash hash) { return (hash.high >> 32) % kShardCount; }

// One use, on its way through a shard.
struct ShardEntry {
  Hash hash;
  u32 use : 31;
  u32 defines : 1;
  u32 number;      // Of its name, in the shard.
  u32 rank;        // Among the xrefs of its name.
  u32 xref_count;  // Only of a leader.
};

struct ShardedInput {
  std::vector<ShardEntry> entries;  // By shard.
  std::array<u32, kShardCount + 1> starts{};
  std::vector<u32> xref_counts;  // By use; 0 unless it leads.
  SymbolTable::Extent extent;    // Of its leaders, and then of those of all inputs before it.

  std::span<ShardEntry> of_shard(u32 shard) {
    return {entries.data() + starts[shard], entries.data() + starts[shard + 1]};
  }
};

ShardedInput sort_into_shards(const UseList& list) {
  ShardedInput sharded;
  for (const UseList::Name& name : list.names) sharded.starts[shard_of(name.hash) + 1]++;
  std::partial_sum(sharded.starts.begin(), sharded.starts.end(), sharded.starts.begin());
  auto next = sharded.starts;
  sharded.entries.resize(list.names.size());
  for (u32 use = 0; use < list.names.size(); use++) {
    const Hash hash = list.names[use].hash;
    sharded.entries[next[shard_of(hash)]++] = {hash, use, list.input->uses[use].roles.has_any(kDefinitions)};
  }
  return sharded;
}

// Returns the number of distinct names.
size_t number_names(std::vector<ShardedInput>& sharded_inputs, u32 shard) {
  struct Name {
    Hash hash;
    ShardEntry* leader;
    u32 xref_count;
    bool is_defined;
  };
  size_t entry_count = 0;
  for (ShardedInput& sharded : sharded_inputs) entry_count += sharded.of_shard(shard).size();
  std::vector<Name> names;
  names.reserve(entry_count);
  std::vector<u32> numbers_plus_one(std::bit_ceil(2 * entry_count));
  const size_t mask = numbers_plus_one.size() - 1;

  for (ShardedInput& sharded : sharded_inputs) {
    for (ShardEntry& entry : sharded.of_shard(shard)) {
      size_t at = entry.hash.low & mask;
      while (numbers_plus_one[at] != 0 && names[numbers_plus_one[at] - 1].hash != entry.hash) at = (at + 1) & mask;
      if (numbers_plus_one[at] == 0) {
        names.push_back({entry.hash, &entry, 0, false});
        numbers_plus_one[at] = names.size();
      }
      entry.number = numbers_plus_one[at] - 1;
      Name& name = names[entry.number];
      entry.rank = name.xref_count++;
      if (entry.defines && !std::exchange(name.is_defined, true)) name.leader = &entry;
    }
  }
  for (const Name& name : names) name.leader->xref_count = name.xref_count;
  return names.size();
}

struct Outcome {
  SymbolId id;
  u32 first_xref;
};

// For now a use holds its name's place in `outcomes` instead of its symbol, and its rank instead of its position.
void collect_from_shards(UseList& list, ShardedInput& sharded, std::span<const size_t> first_numbers) {
  OpenInput& input = *list.input;
  input.xref_positions.resize(input.uses.size());
  sharded.xref_counts.resize(input.uses.size());
  for (const ShardEntry& entry : std::exchange(sharded.entries, {})) {
    input.uses[entry.use].symbol = static_cast<SymbolId>(first_numbers[shard_of(entry.hash)] + entry.number);
    input.xref_positions[entry.use] = entry.rank;
    if (entry.xref_count == 0) continue;
    sharded.xref_counts[entry.use] = entry.xref_count;
    sharded.extent.symbols++;
    sharded.extent.names += list.names[entry.use].text.size();
    sharded.extent.xrefs += entry.xref_count;
  }
}

void create_symbols(const UseList& list, ShardedInput& sharded, std::span<Outcome> outcomes, SymbolTable& symbols) {
  SymbolTable::Extent& next = sharded.extent;
  const std::vector<u32>& xref_counts = sharded.xref_counts;
  const std::vector<UseList::Name>& names = list.names;
  for (u32 use = 0; use < names.size(); use++) {
    if (xref_counts[use] == 0) continue;
    const Outcome outcome{static_cast<SymbolId>(next.symbols++), static_cast<u32>(next.xrefs)};
    outcomes[index_of(list.input->uses[use].symbol)] = outcome;
    symbols.create(outcome.id,
                   {.name_hash = names[use].hash,
                    .name_offset = static_cast<u32>(next.names),
                    .name_size = static_cast<u32>(names[use].text.size()),
                    .first_xref = outcome.first_xref,
                    .xref_count = xref_counts[use]},
                   names[use].text);
    next.names += names[use].text.size();
    next.xrefs += xref_counts[use];
  }
}

void xref_symbols(UseList& list, ShardedInput& sharded, std::span<const Outcome> outcomes, SymbolTable& symbols) {
  OpenInput& input = *list.input;
  const std::vector<u32> xref_counts = std::move(sharded.xref_counts);
  const std::vector<UseList::Name> names = std::move(list.names);
  for (u32 i = 0; i < input.uses.size(); i++) {
    const Outcome outcome = outcomes[index_of(input.uses[i].symbol)];
    input.uses[i].symbol = outcome.id;
    input.xref_positions[i] += outcome.first_xref;
    symbols.prefetch(outcome.id);
  }
  for (u32 i = 0; i < input.uses.size(); i++) {
    const Use& use = input.uses[i];
    // The repeated copies of inline functions are most of a C++ link's names, so those go by their hash alone.
    if (xref_counts[i] == 0 && !use.roles.has_any({Role::weak, Role::signature}))
      symbols.require_name(use.symbol, names[i].text);
    symbols.set_xref(input.xref_positions[i], {input.id, use.roles, use.common});
  }
}

}  // namespace

void intern_all(std::span<UseList> lists, const Workers& workers, SymbolTable& symbols) {
  std::vector<ShardedInput> sharded_inputs(lists.size());
  auto for_each_input = [&](auto step) {
    workers.for_each(lists.size(), [&](size_t i) { step(lists[i], sharded_inputs[i]); });
  };
  for_each_input([](UseList& list, ShardedInput& sharded) { sharded = sort_into_shards(list); });
  std::array<size_t, kShardCount + 1> first_numbers{};
  workers.for_each(kShardCount, [&](size_t shard) { first_numbers[shard + 1] = number_names(sharded_inputs, shard); });
  std::partial_sum(first_numbers.begin(), first_numbers.end(), first_numbers.begin());
  for_each_input([&](UseList& list, ShardedInput& sharded) { collect_from_shards(list, sharded, first_numbers); });

  SymbolTable::Extent total;
  for (ShardedInput& sharded : sharded_inputs) {
    const SymbolTable::Extent own = std::exchange(sharded.extent, total);
    total.symbols += own.symbols;
    total.names += own.names;
    total.xrefs += own.xrefs;
  }
  symbols.make_room(total);
  const auto memory = std::make_unique_for_overwrite<Outcome[]>(total.symbols);  // One thread would have to clear it.
  const std::span outcomes(memory.get(), total.symbols);
  for_each_input([&](UseList& list, ShardedInput& sharded) { create_symbols(list, sharded, outcomes, symbols); });
  for_each_input([&](UseList& list, ShardedInput& sharded) { xref_symbols(list, sharded, outcomes, symbols); });
  symbols.index_all(workers);
}

}  // namespace reweld
