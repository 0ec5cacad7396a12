#pragma once

#include "gdb_inputs.h"

namespace reweld {

// What the index does not say of itself, and a patch needs.
struct GdbTableFacts {
  u64 used_slots = 0;  // Vacated ones too.
  u64 waste = 0;       // Bytes of the pool that patches have left behind.
  bool has_room = false;
};

// Makes a whole index, from the open inputs and from what stays of an old one.
class GdbIndexBuilder {
 public:
  // Takes over the entries of the units that have a new number. It comes first.
  void keep(const GdbIndexView& old, const Renumbering& numbers);
  void add(const NamedListing& listing, u32 unit);

  // Returns the size.
  u64 lay_out(std::span<const IndexedUnit> units, bool padded);
  [[nodiscard]] const GdbTableFacts& facts() const { return facts_; }
  // Into zeroed bytes. `numbers` leads from the numbers that were given so far to those in `units` and `ranges`.
  void write(MutableBytes bytes, std::span<const IndexedUnit> units, std::span<const GdbRange> ranges,
             const Renumbering& numbers) const;

 private:
  struct Name {
    std::string_view text;
    u32 hash = 0;
    u32 count = 0;
    GdbSlot place;
  };
  struct Entry {
    u32 name;
    u32 entry;
  };

  u64 lay_out_as(std::span<const IndexedUnit> units, bool has_room);

  const GdbIndexView* old_ = nullptr;
  std::vector<Name> names_;  // The old index's come first, by slot. One without entries is left out.
  std::vector<Entry> entries_;
  GdbTableFacts facts_;
  u64 slots_ = 0;
  u64 pool_ = 0;
};

}  // namespace reweld
