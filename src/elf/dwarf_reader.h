#pragma once

#include "reweld/elf/source_map.h"

namespace reweld {

// Many entries may share one string, so no more of it than this is looked at.
inline constexpr size_t kLongestDwarfPath = 1024;

// clang-format off
// DW_FORM_*
enum class Form : u64 {
  addr = 0x01,
  block2 = 0x03, block4, data2, data4, data8, string, block, block1, data1, flag, sdata, strp, udata,
  ref_addr = 0x10, ref1, ref2, ref4, ref8, ref_udata, indirect, sec_offset, exprloc, flag_present,
  strx = 0x1a, addrx, ref_sup4, strp_sup, data16, line_strp, ref_sig8, implicit_const,
  loclistx = 0x22, rnglistx, ref_sup8, strx1, strx2, strx3, strx4, addrx1, addrx2, addrx3, addrx4,
  gnu_addr_index = 0x1f01, gnu_str_index,
};

// 0 if the size depends on the unit or the value.
constexpr u64 fixed_size_of(Form form) {
  using enum Form;
  switch (form) {
    case data1: case flag: case ref1: case strx1: case addrx1: return 1;
    case data2: case ref2: case strx2: case addrx2: return 2;
    case strx3: case addrx3: return 3;
    case data4: case ref4: case ref_sup4: case strx4: case addrx4: return 4;
    case data8: case ref8: case ref_sig8: case ref_sup8: return 8;
    default: return 0;
  }
}
// clang-format on

// DW_OP_*, as far as they begin the location of a static variable.
enum Operation : u8 { kAddress = 0x03, kConstant4 = 0x0c, kConstant8 = 0x0e, kAddressIndex = 0xa1 };

// The abbreviation has the value of these.
constexpr bool takes_no_room(Form form) { return form == Form::flag_present || form == Form::implicit_const; }
constexpr bool is_section_offset(Form form) {
  return form == Form::strp || form == Form::line_strp || form == Form::sec_offset || form == Form::strp_sup;
}

// 0 if the object has none outside groups.
u32 find_debug_section(const ObjectFile& object, std::string_view name);

// One debug section of a relocatable object, in which addresses and offsets are still relocations.
class DwarfSection {
 public:
  // Section 0 is empty.
  DwarfSection(const ObjectFile& object, u32 index);
  DwarfSection(const ObjectFile& object, std::string_view name)
      : DwarfSection(object, find_debug_section(object, name)) {}
  DwarfSection(const DwarfSection&) = delete;

  // Null if the field at `offset` has none.
  [[nodiscard]] const Relocation* relocation_at(u64 offset) const;
  // What the field at `offset`, which holds `stored`, points to. The section is 0 if it has no relocation.
  [[nodiscard]] SectionPlace relocated(u64 offset, u64 stored) const;

  const ObjectFile& object;
  const u32 index;
  const Bytes bytes;

 private:
  std::span<const Relocation> relocations_;  // By offset.
  std::vector<Relocation> sorted_copy_;
  std::vector<u32> block_starts_;  // The first relocation from each block of bytes on, and then the end.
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
  // A reader like this one that stands at another offset in the section.
  [[nodiscard]] DwarfReader at(u64 offset) const;
  // The same in another section, with this unit's size of offsets.
  [[nodiscard]] DwarfReader at(const DwarfSection& section, u64 offset) const;

  void skip(u64 size) {
    if (size > end_ - at_) section_->object.reject("its DWARF is truncated");
    at_ += size;
  }
  // Passes over `size` bytes and returns a reader for them.
  DwarfReader take(u64 size) {
    skip(size);
    return last(size);
  }
  u64 fixed(u64 size);
  u64 unsigned_leb() { return at_ != end_ && section_->bytes[at_] < 0x80 ? section_->bytes[at_++] : leb(false); }
  i64 signed_leb() { return static_cast<i64>(leb(true)); }
  std::string_view text() { return whole_text().substr(0, kLongestDwarfPath); }
  std::string_view whole_text();
  SectionPlace pointer(u64 size);
  SectionPlace offset_place() { return pointer(offset_size_); }
  u64 offset() { return offset_place().offset; }
  // Not for the two forms that take no room.
  DwarfValue value(u64 form_code);
  void skip_value(Form form) {
    if (const u64 size = is_section_offset(form) ? offset_size_ : fixed_size_of(form)) return skip(size);
    if (form == Form::exprloc) return skip(unsigned_leb());
    if (!takes_no_room(form)) value(index_of(form));
  }

  // Passes over a unit and returns a reader for it that stands after its length and version.
  DwarfReader unit();
  [[nodiscard]] u64 version() const { return version_; }
  [[nodiscard]] u64 offset_size() const { return offset_size_; }
  [[nodiscard]] u64 end() const { return end_; }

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
