#pragma once

#include <set>

#include "gdb_builder.h"
#include "reweld/render/render.h"

namespace reweld {

// Changes an index with room where it differs. It reads and writes only the names that come or go, unless units get
// other numbers.
class GdbIndexEditor {
 public:
  GdbIndexEditor(const GdbIndexView& old, GdbTableFacts facts, Renumbering numbers);

  void remove(const Listing& listing, u32 old_unit);
  void add(const NamedListing& listing, u32 unit);

  // Returns the size, or nothing if the index has to be made anew.
  std::optional<u64> plan(std::span<const IndexedUnit> units);
  [[nodiscard]] const GdbTableFacts& facts() const { return facts_; }
  // `new_ranges` take the place of those of the old units that are `replaced`.
  void write(const Output& output, std::span<const IndexedUnit> units, const std::vector<bool>& replaced,
             std::vector<GdbRange> new_ranges) const;

 private:
  // A listing with its unit's number. It has a name only if it is added.
  using Change = NamedListing;
  struct Write {
    u64 offset;
    std::vector<u8> bytes;
  };

  bool apply(std::span<const Change> changes_of_one_name);
  std::optional<u32> take_slot(u32 hash);
  u32 grow_pool(u64 size, u64 alignment);
  void put(u64 offset, Bytes bytes, u64 size);
  void put_entries(u32 place, std::span<const u32> entries, u64 size);
  void put_slot(u32 slot, GdbSlot value);
  void abandon(u32 place, u64 size);
  void renumber_other_names();
  void write_ranges(const Output& output, u32 start, const std::vector<bool>& replaced,
                    std::vector<GdbRange> homeless) const;

  const GdbIndexView& old_;
  GdbTableFacts facts_;
  const Renumbering numbers_;
  bool renumbers_ = false;
  u64 size_;
  std::vector<Change> changes_;
  std::set<u32> touched_slots_;
  std::vector<Write> writes_;
};

}  // namespace reweld
