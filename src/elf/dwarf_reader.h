#pragma once

#include "reweld/elf/source_map.h"

namespace reweld {

// Many entries may share one string, so no more of it than this is looked at.
inline constexpr size_t kLongestDwarfPath = 1024;

// One debug section of a relocatable object, in which addresses and offsets are still relocations.
struct DwarfSection {
  // Empty if the object has none outside groups.
  DwarfSection(const ObjectFile& object, std::string_view name);
  // What the field at `offset`, which holds `stored`, points to. The section is 0 if it has no relocation.
  [[nodiscard]] SectionPlace relocated(u64 offset, u64 stored) const;

  const ObjectFile& object;
  Bytes bytes;
  std::vector<Relocation> relocations;  // By offset.
};

// An attribute's value. Only the member that suits its form is set.
struct DwarfValue {
  u64 number = 0;
  std::string_view text;
  u64 block_size = 0;  // The block ends where the reader stands.
};

// Reads a part of a DwarfSection from front to back. Throws Error rather than leave that part.
class DwarfReader {
 public:
  explicit DwarfReader(const DwarfSection& section) : section_(&section), end_(section.bytes.size()) {}

  [[nodiscard]] u64 position() const { return at_; }
  [[nodiscard]] bool at_end() const { return at_ == end_; }
  // The `size` bytes that were read last.
  [[nodiscard]] DwarfReader last(u64 size) const;

  void skip(u64 size);
  u64 fixed(u64 size);
  u64 unsigned_leb() { return leb(false); }
  i64 signed_leb() { return static_cast<i64>(leb(true)); }
  std::string_view text();
  SectionPlace pointer(u64 size);
  u64 offset() { return pointer(offset_size_).offset; }
  // Not for the two forms that take no room.
  DwarfValue value(u64 form_code);

  // Passes over a unit and returns a reader for it that stands after its length and version.
  DwarfReader unit();
  [[nodiscard]] u64 version() const { return version_; }

 private:
  u64 leb(bool is_signed);
  DwarfValue block(u64 size);
  std::string_view pointed_text();

  const DwarfSection* section_;
  u64 at_ = 0;
  u64 end_;
  u64 offset_size_ = 4;
  u64 version_ = 0;
};

// Both add to `lines` as they go, so what precedes any damage is kept. Variables need the line tables' file names.
void read_line_tables(const ObjectFile& object, SourceLines& lines);
void read_variable_lines(const ObjectFile& object, SourceLines& lines);

}  // namespace reweld
