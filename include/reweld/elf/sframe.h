#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "reweld/elf/object_file.h"

// .sframe lets a profiler or the kernel walk a stack without DWARF. Behind a header comes an index with an entry for
// each function, and then the functions' *rows*, each of which locates the caller's frame for some instructions. Rows
// hold no address and are alike in all versions, so a linker copies them and only writes the index anew.
namespace reweld {

inline constexpr u32 kSegmentSframe = 0x6474e554;

// From old to new; each can hold what those before it do. The last two count a function's address from its entry, and
// the others from the section.
enum class SframeFormat : u8 { none, version1, version2, version2_from_entry, version3 };

// What the header says of the target. An id of 0 stands for one without .sframe.
struct SframeAbi {
  u8 id = 0;
  i8 frame_pointer_offset = 0;
  i8 return_address_offset = 0;

  bool operator==(const SframeAbi&) const = default;
};

// All about a function but where it is.
struct SframeFunction {
  // In `info`: the rows describe one block of instructions, of which the function is many.
  static constexpr u8 kRepeats = 0x10;

  Bytes rows;
  u32 size = 0;
  u32 row_count = 0;
  u8 info = 0;
  u8 more_info = 0;
  u8 block_size = 0;
};

struct SframeEntry {
  i64 start;  // From the section.
  SframeFunction function;
};

// All that the size and the header of a table depend on.
struct SframeTotals {
  u32 functions = 0;
  u32 rows = 0;
  u32 row_bytes = 0;
  SframeFormat format = SframeFormat::none;

  void add(const SframeTotals& other);
  void add(const SframeFunction& function) { add({1, function.row_count, static_cast<u32>(function.rows.size())}); }
  [[nodiscard]] u64 entry_offset(u64 index) const;
  [[nodiscard]] u64 section_size() const;
  [[nodiscard]] u32 section_type() const;

  bool operator==(const SframeTotals&) const = default;
};

// Reads a table in place. Damage is an Error that begins with `file`.
class SframeReader {
 public:
  SframeReader() = default;
  SframeReader(std::string_view file, Bytes bytes);

  // `none` for a version that is not known, which has no entries.
  [[nodiscard]] SframeFormat format() const { return format_; }
  [[nodiscard]] SframeAbi abi() const { return abi_; }
  [[nodiscard]] u32 size() const { return count_; }

  [[nodiscard]] u64 entry_offset(u32 index) const;
  [[nodiscard]] i64 start_of(u32 index) const;
  // Among the rows. Past the last entry it is their end.
  [[nodiscard]] u32 row_offset(u32 index) const;
  SframeEntry operator[](u32 index) const;

 private:
  void require(bool is_sound) const;
  [[nodiscard]] Bytes measure_rows(Bytes from, const SframeFunction& function) const;

  std::string_view file_;
  Bytes bytes_;
  Bytes rows_;
  u64 index_offset_ = 0;
  u32 count_ = 0;
  SframeFormat format_ = SframeFormat::none;
  SframeAbi abi_;
};

// Writes a table from front to back, with the rows in the order of the entries.
class SframeWriter {
 public:
  // Gives zeroed bytes of the section.
  using Region = std::function<u8*(u64 offset, u64 size)>;

  SframeWriter(const SframeTotals& totals, SframeAbi abi, bool is_sorted, Region region);

  void append(std::span<const SframeEntry> entries);
  // The entries [first, end) of the table that is being overwritten. Those that stay in their places cost nothing.
  void keep(const SframeReader& old, u32 first, u32 end);

  [[nodiscard]] bool is_complete() const {
    return count_ == totals_.functions && totals_.entry_offset(count_) + row_offset_ == totals_.section_size();
  }

 private:
  void write_entry(const SframeEntry& entry, u8* to, u8* rows);

  SframeTotals totals_;
  Region region_;
  u32 count_ = 0;
  u64 row_offset_ = 0;
};

// What the .sframe sections of one object say.
struct ObjectSframe {
  struct Function {
    SectionPlace start;
    SframeFunction function;
  };

  std::vector<Function> functions;
  SframeFormat format = SframeFormat::none;
  u32 relocation_type = 0;  // Of the entries in that format.
  std::string objection;    // Why a section was left out, if one was.

  // Leaves out the functions that have no size, or more rows than version 3 can count.
  void read(const ObjectFile& object, u32 section, SframeAbi abi);
};

}  // namespace reweld
