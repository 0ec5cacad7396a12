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
struct Ticket {
  Hash hash;
  u32 use : 31;
  u32 defines : 1;
  u32 number;         // Of its name, in the shard.
  u32 rank;           // Among the mentions of its name.
  u32 mention_count;  // Only of a leader.
};

struct Hand {
  std::vector<Ticket> tickets;  // By shard.
  std::array<u32, kShardCount + 1> starts{};
  std::vector<u32> mention_counts;  // By use; 0 unless it leads.
  SymbolTable::Extent extent;       // Of its leaders, and then of those of all inputs before it.

  std::span<Ticket> of_shard(u32 shard) { return {tickets.data() + starts[shard], tickets.data() + starts[shard + 1]}; }
};

Hand deal(const UseList& list) {
  Hand hand;
  for (const UseList::Name& name : list.names) hand.starts[shard_of(name.hash) + 1]++;
  std::partial_sum(hand.starts.begin(), hand.starts.end(), hand.starts.begin());
  auto next = hand.starts;
  hand.tickets.resize(list.names.size());
  for (u32 use = 0; use < list.names.size(); use++) {
    const Hash hash = list.names[use].hash;
    hand.tickets[next[shard_of(hash)]++] = {hash, use, list.input->uses[use].roles.has_any(kDefinitions)};
  }
  return hand;
}

// Returns the number of distinct names.
size_t number_names(std::vector<Hand>& hands, u32 shard) {
  struct Name {
    Hash hash;
    Ticket* leader;
    u32 mention_count;
    bool is_defined;
  };
  size_t ticket_count = 0;
  for (Hand& hand : hands) ticket_count += hand.of_shard(shard).size();
  std::vector<Name> names;
  names.reserve(ticket_count);
  std::vector<u32> numbers_plus_one(std::bit_ceil(2 * ticket_count));
  const size_t mask = numbers_plus_one.size() - 1;

  for (Hand& hand : hands) {
    for (Ticket& ticket : hand.of_shard(shard)) {
      size_t at = ticket.hash.low & mask;
      while (numbers_plus_one[at] != 0 && names[numbers_plus_one[at] - 1].hash != ticket.hash) at = (at + 1) & mask;
      if (numbers_plus_one[at] == 0) {
        names.push_back({ticket.hash, &ticket, 0, false});
        numbers_plus_one[at] = names.size();
      }
      ticket.number = numbers_plus_one[at] - 1;
      Name& name = names[ticket.number];
      ticket.rank = name.mention_count++;
      if (ticket.defines && !std::exchange(name.is_defined, true)) name.leader = &ticket;
    }
  }
  for (const Name& name : names) name.leader->mention_count = name.mention_count;
  return names.size();
}

class Interner {
 public:
  Interner(Program& program, std::span<UseList> lists) : program_(program), lists_(lists), hands_(lists.size()) {}

  void run() {
    for_each_input([](UseList& list, Hand& hand) { hand = deal(list); });
    program_.workers.for_each(kShardCount,
                              [&](size_t shard) { first_numbers_[shard + 1] = number_names(hands_, shard); });
    std::partial_sum(first_numbers_.begin(), first_numbers_.end(), first_numbers_.begin());
    for_each_input([&](UseList& list, Hand& hand) { collect(list, hand); });

    SymbolTable::Extent total;
    for (Hand& hand : hands_) {
      const SymbolTable::Extent own = std::exchange(hand.extent, total);
      total.symbols += own.symbols;
      total.names += own.names;
      total.mentions += own.mentions;
    }
    program_.symbols.make_room(total);
    outcomes_.resize(total.symbols);
    for_each_input([&](UseList& list, Hand& hand) { create_symbols(list, hand); });
    for_each_input([&](UseList& list, Hand& /*hand*/) { mention_symbols(*list.input); });
  }

 private:
  struct Outcome {
    SymbolId id;
    u32 first_mention;
  };

  template <class Step>
  void for_each_input(Step step) {
    program_.workers.for_each(lists_.size(), [&](size_t i) { step(lists_[i], hands_[i]); });
  }

  // For now a use holds its name's place in `outcomes_` instead of its symbol, and its rank instead of its position.
  void collect(UseList& list, Hand& hand) const {
    OpenInput& input = *list.input;
    input.mention_positions.resize(input.uses.size());
    hand.mention_counts.resize(input.uses.size());
    for (const Ticket& ticket : std::exchange(hand.tickets, {})) {
      input.uses[ticket.use].symbol = static_cast<SymbolId>(first_numbers_[shard_of(ticket.hash)] + ticket.number);
      input.mention_positions[ticket.use] = ticket.rank;
      if (ticket.mention_count == 0) continue;
      hand.mention_counts[ticket.use] = ticket.mention_count;
      hand.extent.symbols++;
      hand.extent.names += list.names[ticket.use].text.size();
      hand.extent.mentions += ticket.mention_count;
    }
  }

  void create_symbols(UseList& list, Hand& hand) {
    SymbolTable::Extent& next = hand.extent;
    const std::vector<u32> mention_counts = std::move(hand.mention_counts);
    const std::vector<UseList::Name> names = std::move(list.names);
    for (u32 use = 0; use < names.size(); use++) {
      if (mention_counts[use] == 0) continue;
      const Outcome outcome{static_cast<SymbolId>(next.symbols++), static_cast<u32>(next.mentions)};
      outcomes_[index_of(list.input->uses[use].symbol)] = outcome;
      program_.symbols.create(outcome.id,
                              {.name_hash = names[use].hash,
                               .name_offset = static_cast<u32>(next.names),
                               .name_size = static_cast<u32>(names[use].text.size()),
                               .first_mention = outcome.first_mention,
                               .mention_count = mention_counts[use]},
                              names[use].text);
      next.names += names[use].text.size();
      next.mentions += mention_counts[use];
    }
  }

  void mention_symbols(OpenInput& input) {
    for (u32 i = 0; i < input.uses.size(); i++) {
      Use& use = input.uses[i];
      const Outcome outcome = outcomes_[index_of(use.symbol)];
      use.symbol = outcome.id;
      input.mention_positions[i] += outcome.first_mention;
      program_.symbols.set_mention(input.mention_positions[i], {input.id, use.roles, use.common});
    }
  }

  Program& program_;
  std::span<UseList> lists_;
  std::vector<Hand> hands_;
  std::array<size_t, kShardCount + 1> first_numbers_{};
  std::vector<Outcome> outcomes_;
};

}  // namespace

void intern_all(Program& program, std::span<UseList> lists) {
  Interner(program, lists).run();
  program.symbols.index_all(program.workers);
}

}  // namespace reweld
