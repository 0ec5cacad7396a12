#pragma once

#include <functional>

#include "reweld/layout/placement.h"
#include "reweld/scan/relocation_rule.h"

namespace reweld {

// Everything that a formula can ask about a symbol.
struct Target {
  Address address{};
  Address plt{};  // The address, if it has no PLT entry.
  Address got{};  // Of its first GOT entry.
  u64 size = 0;
  Roles got_entries;
};

// A field that holds something about another input's symbol. The image no longer has the bytes that it came from,
// so this is what a patch needs in order to store it again.
struct Site {
  SymbolId symbol{};
  ShortOffset offset;
  i32 addend = 0;
  ShortSectionId section;  // None stands for a site that does not fit this record.
  u8 term_and_base = 0;
  Field field = Field::none;

  static Site of(SymbolId symbol, SectionId section, SectionOffset offset, Formula formula, i64 addend) {
    const u8 packed = index_of(formula.term) << 4 | index_of(formula.base);
    if (raw(offset) > UINT32_MAX || addend != static_cast<i32>(addend))
      return {.symbol = symbol, .term_and_base = packed};
    return {symbol, ShortOffset(offset), static_cast<i32>(addend), section, packed, formula.field};
  }
  [[nodiscard]] Formula formula() const {
    return {static_cast<Term>(term_and_base >> 4), static_cast<Base>(term_and_base & 15), field};
  }
};
static_assert(index_of(Term::got_module) < 16);

// In a patch: the sites in closed inputs whose symbols have moved.
void for_each_moved_site(const Program& program, const Placement& placement,
                         const std::function<void(InputId user, const Site& site)>& visit);

class Evaluator {
 public:
  Evaluator(const Program& program, const Layout& layout);

  [[nodiscard]] Target target_of(SymbolId id) const {
    const SymbolPlace& place = layout_[id];
    return {place.address, place.plt != 0 ? layout_.plt_address(place.plt) : place.address, got_ + *place.got, 0,
            place.got_entries};
  }
  [[nodiscard]] Target target_of(SymbolId id, Term term) const {
    Target target = target_of(id);
    if (term == Term::size) target.size = program_.symbols[id].definition.size;
    return target;
  }

  // `place` is the field's address.
  [[nodiscard]] u64 evaluate(Formula formula, const Target& target, i64 addend, Address place) const {
    const u64 value =
        formula.term == Term::address ? raw(target.address) + addend : evaluate_term(formula.term, target, addend);
    return relative_to(formula.base, value, place, got_base_);
  }

  // Whether a field that the loader overwrites holds the addend too. `usually` is what no option has said.
  [[nodiscard]] bool stores_addend(bool usually) const {
    return program_.options.store_dynamic_addends.value_or(usually) || !program_.arch.elf_class.has_addends();
  }
  // Writes a GOT entry at `address`, and its dynamic relocations, past which it moves `relocations`.
  void write_got_entry(Term term, Traits traits, Address target, u32 dynamic_index, Address address, u8* entry,
                       u8*& relocations) const;
  // As the symbol tables give it.
  [[nodiscard]] u64 symbol_value(Address address, bool is_thread_local) const {
    return is_thread_local ? from(thread_block_, address) : raw(address);
  }

 private:
  // A thread-local that is not in the output has the address 0, and so gets the offset 0.
  static u64 from(Address origin, Address address) { return address == Address{} ? 0 : address - origin; }
  [[nodiscard]] u64 evaluate_term(Term term, const Target& target, i64 addend) const;

  const Program& program_;
  const Layout& layout_;
  Address got_;
  Address got_base_;
  Address thread_block_;
  Address thread_pointer_;
};

}  // namespace reweld
