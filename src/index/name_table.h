#pragma once

#include <map>
#include <vector>

#include "reweld/elf/name_index.h"

namespace reweld {

// One input's part of .debug_names, as its record has it. Offsets are those in the output.
struct InputNames {
  struct Name {
    u64 fingerprint;
    u32 hash;
    u32 text;  // In .debug_str.
  };
  std::vector<u32> compile_units;
  std::vector<u32> type_units;
  std::vector<u64> split_type_units;
  std::vector<Name> names;
  std::vector<NameIndex::Entry> entries;

  static void fields(auto& self, auto& visit) {
    visit(self.compile_units, self.type_units, self.split_type_units, self.names, self.entries);
  }
};

// One table of .debug_names with the entries of all parts. Their offsets are not read before `write`.
class NameTable {
 public:
  explicit NameTable(std::vector<const InputNames*> parts);

  [[nodiscard]] u64 size() const;
  void write(MutableBytes zeroed) const;

 private:
  struct Name {
    const InputNames::Name* first;
    u64 size = 1;  // Of its entries and their terminator.
  };
  // Where a part's units begin in the table's lists, and its entries in `placed_`.
  struct Bases {
    u32 compile_unit = 0;
    u32 type_unit = 0;
    u32 split_type_unit = 0;
    size_t entry = 0;
  };
  struct PlacedEntry {
    u32 name;
    u32 code;
    u32 offset;  // Among the name's entries.
  };

  void merge_entries();
  u32 code_for(const NameIndex::Entry& entry);
  [[nodiscard]] u32 bucket_count() const;
  [[nodiscard]] std::vector<u32> names_by_bucket() const;
  void write_entries(u8* pool, const std::vector<u32>& starts) const;

  std::vector<const InputNames*> parts_;
  std::vector<Bases> bases_;  // One for each part, and then the totals.
  u64 unit_number_size_ = 0;
  std::vector<Name> names_;
  std::vector<PlacedEntry> placed_;
  std::map<u32, u32> codes_;        // By shape.
  std::vector<u8> entry_sizes_{0};  // By code.
  std::vector<u8> abbreviations_;
  u64 entries_size_ = 0;
};

}  // namespace reweld
