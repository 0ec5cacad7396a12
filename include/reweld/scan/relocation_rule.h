#pragma once

#include <array>

#include "reweld/resolve/problems.h"

// What a relocation in an allocated section comes to. Scanning asks so as to count table entries, and rendering asks
// again so as to write bytes.
namespace reweld {

// `resolving` is symbolic too, but may run a resolver of the output, and so has to come after all others.
// `thread_relative` adds the distance from the thread pointer to the output's own thread-locals.
enum class AtLoad : u8 { nothing, relative, packed_relative, thread_relative, symbolic, resolving };

struct Action {
  Reference reference;
  Roles needs;
  AtLoad at_load = AtLoad::nothing;
  RelocationFault fault = RelocationFault::none;
};

class RelocationRule {
 public:
  RelocationRule(const Program& program, const OpenInput& input, u32 section)
      : options_(program.options),
        arch_(program.arch),
        near_symbols_(program.near_symbols),
        input_(input),
        section_(section),
        header_(input.object->sections()[section]),
        code_(input.object->contents(section)),
        relocations_(input.object->relocations(section)) {}

  // Calls `visit(relocation, action)` for the relocations in [first, end).
  template <class Visit>
  [[gnu::flatten]] void for_each(size_t first, size_t end, Visit visit) const {
    for (size_t i = first; i < end; i++) {
      if (is_plain_displacement(relocations_[i])) [[likely]] {
        constexpr Formula kDisplacement{Term::address, Base::place, Field::signed32};
        visit(relocations_[i], Action{{.formula = kDisplacement, .addend = relocations_[i].addend}, Role::used});
        continue;
      }
      const Action action = classify(i);
      visit(relocations_[i], action);
      if (action.reference.absorbs_next) i++;
    }
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for_each(0, relocations_.size(), visit);
  }

  [[nodiscard]] bool is_writable() const { return (header_.flags & SHF_WRITE) != 0; }

 private:
  // Nine in ten relocations are the distance to an ordinary symbol of the output, and leave nothing to decide.
  [[nodiscard]] bool is_plain_displacement(const Relocation& relocation) const {
    constexpr Traits kUnusual{Trait::preemptible, Trait::absolute, Trait::indirect, Trait::thread_local_storage,
                              Trait::discarded};
    if (relocation.type >= arch_.plain_formulas.size() || relocation.symbol >= input_.symbols.size()) return false;
    const Formula formula = arch_.plain_formulas[relocation.type];
    const Traits traits = input_.symbols[relocation.symbol].traits;
    return formula.term <= Term::plt && formula.base == Base::place && formula.field == Field::signed32 &&
           traits.has(Trait::defined) && !traits.has_any(kUnusual) && code_.size() >= 4 &&
           relocation.offset <= code_.size() - 4;
  }

  [[nodiscard]] Reference decode(size_t index) const;
  [[nodiscard, gnu::noinline]] Action classify(size_t index) const;
  void choose_needs(Action& action, Traits traits) const;
  void refer_to_address(Action& action, Traits traits) const;
  void refer_from_thread_pointer(Action& action, Traits traits) const;
  void refer_to_import(Action& action, Traits traits) const;
  [[nodiscard]] bool has_no_fixed_distance(Traits traits) const;
  [[nodiscard]] bool can_pack(u64 offset) const;

  const Options& options_;
  const Arch& arch_;
  NearSymbols near_symbols_;
  const OpenInput& input_;
  u32 section_;
  const SectionHeader& header_;
  Bytes code_;
  std::span<const Relocation> relocations_;
};

// The link has to start again with these.
struct NeedsFewerNearSymbols {
  NearSymbols near_symbols;
};
// Throws that if a load from the GOT has overflowed because it was relaxed.
void retry_if_relaxed_too_far(const Program& program, const Problems& problems);

bool may_refer_to_discarded(const OpenInput& input, u32 section);

// One word of a GOT entry: its content, which is also the addend of its dynamic relocation if it has one.
struct GotWord {
  enum class Value : u8 { zero, one, address, thread_offset, module_offset };
  Value value = Value::zero;
  bool negated = false;
  u32 relocation = 0;  // A type, or 0.
  bool symbolic = false;
};

struct GotEntry {
  std::array<GotWord, 2> words;
  [[nodiscard]] u32 relocation_count() const {
    return (words[0].relocation != 0 ? 1 : 0) + (words[1].relocation != 0 ? 1 : 0);
  }
};

constexpr u32 got_word_count(Term term) { return term >= Term::got_module_and_offset ? 2 : 1; }
// Whether the loader calls a resolver of the output when it binds the symbol by name.
constexpr bool is_resolved_by_name(Traits traits) {
  return traits.has(Trait::indirect) && traits.has(Trait::preemptible);
}
GotEntry got_entry(const Program& program, Term term, Traits traits);

// Calls `visit(term)` for the GOT entries among `needs`, in the order in which they lie.
template <class Visit>
void for_each_got_entry(Roles needs, Visit visit) {
  for (size_t term = index_of(Term::got_address); term < index_of(Term::got_module); term++) {
    if (needs.has(got_need(static_cast<Term>(term)))) visit(static_cast<Term>(term));
  }
}

inline u32 got_word_count(Roles needs) {
  u32 words = 0;
  for_each_got_entry(needs, [&](Term term) { words += got_word_count(term); });
  return words;
}

}  // namespace reweld
