#include "dwarf_reader.h"

#include <algorithm>
#include <numeric>

namespace reweld {
namespace {

bool is_unsigned_leb(Form form) {
  using enum Form;
  return form == udata || form == ref_udata || form == strx || form == addrx || form == loclistx || form == rnglistx ||
         form == gnu_addr_index || form == gnu_str_index;
}

constexpr u64 kBlockSize = 64;

u64 offset_of(const Relocation& relocation) { return relocation.offset; }

}  // namespace

u32 find_debug_section(const ObjectFile& object, std::string_view name) {
  for (u32 i = 1; i < object.sections().size(); i++) {
    const SectionHeader& header = object.sections()[i];
    if ((header.flags & (SHF_GROUP | SHF_ALLOC)) == 0 && header.type != SHT_GROUP && object.section_name(i) == name)
      return i;
  }
  return 0;
}

DwarfSection::DwarfSection(const ObjectFile& object, u32 index)
    : object(object), index(index), bytes(object.contents(index)) {
  if (index != 0) relocations_ = object.relocations(index);
  if (!std::ranges::is_sorted(relocations_, {}, offset_of)) {
    sorted_copy_.assign(relocations_.begin(), relocations_.end());
    std::ranges::sort(sorted_copy_, {}, offset_of);
    relocations_ = sorted_copy_;
  }
  if (relocations_.empty()) return;
  block_starts_.resize(bytes.size() / kBlockSize + 2);
  for (const Relocation& relocation : relocations_) {
    if (relocation.offset < bytes.size()) block_starts_[relocation.offset / kBlockSize + 1]++;
  }
  std::partial_sum(block_starts_.begin(), block_starts_.end(), block_starts_.begin());
}

const Relocation* DwarfSection::relocation_at(u64 offset) const {
  if (relocations_.empty() || offset >= bytes.size()) return nullptr;
  const auto end = relocations_.begin() + block_starts_[offset / kBlockSize + 1];
  const auto found =
      std::ranges::lower_bound(relocations_.begin() + block_starts_[offset / kBlockSize], end, offset, {}, offset_of);
  const bool is_there = found != end && found->offset == offset && found->symbol < object.symbols().size();
  return is_there ? &*found : nullptr;
}

SectionPlace DwarfSection::relocated(u64 offset, u64 stored) const {
  const Relocation* found = relocation_at(offset);
  if (found == nullptr) return {0, stored};
  return {object.section_of(found->symbol), object.symbols()[found->symbol].value + found->addend};
}

DwarfReader DwarfReader::last(u64 size) const {
  DwarfReader part = *this;
  part.at_ = at_ - size;
  part.end_ = at_;
  return part;
}

DwarfReader DwarfReader::at(u64 offset) const {
  DwarfReader moved = *this;
  moved.at_ = 0;
  moved.skip(offset);
  return moved;
}

DwarfReader DwarfReader::at(const DwarfSection& section, u64 offset) const {
  DwarfReader moved = *this;
  moved.section_ = &section;
  moved.end_ = section.bytes.size();
  return moved.at(offset);
}

u64 DwarfReader::fixed(u64 size) {
  skip(size);
  u64 value = 0;
  copy_bytes(reinterpret_cast<u8*>(&value), section_->bytes.subspan(at_ - size, std::min<u64>(size, sizeof value)));
  return value;
}

u64 DwarfReader::leb(bool is_signed) {
  u64 value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const u64 byte = fixed(1);
    value |= (byte & 0x7f) << shift;
    if ((byte & 0x80) == 0) return is_signed && (byte & 0x40) != 0 ? value | ~u64{0x7f} << shift : value;
  }
  section_->object.reject("its DWARF has a number of more than 64 bits");
}

std::string_view DwarfReader::whole_text() {
  const std::string_view rest = as_text(section_->bytes.subspan(at_, end_ - at_));
  const std::string_view text = rest.substr(0, rest.find('\0'));
  skip(text.size() + 1);
  return text;
}

SectionPlace DwarfReader::pointer(u64 size) {
  const u64 field = at_;
  return section_->relocated(field, fixed(size));
}

std::string_view DwarfReader::pointed_text() {
  const SectionPlace target = pointer(offset_size_);
  const std::string_view strings = as_text(section_->object.contents(target.section));
  const std::string_view rest = strings.substr(std::min<u64>(target.offset, strings.size()), kLongestDwarfPath);
  return rest.substr(0, rest.find('\0'));
}

DwarfValue DwarfReader::block(u64 size) {
  skip(size);
  return {.block_size = size};
}

DwarfValue DwarfReader::value(u64 form_code) {
  auto form = static_cast<Form>(form_code);
  while (form == Form::indirect) form = static_cast<Form>(unsigned_leb());
  if (const u64 size = fixed_size_of(form)) return {pointer(size).offset};
  if (is_unsigned_leb(form)) return {unsigned_leb()};
  const u64 address_size = section_->object.elf_class().word_size();
  switch (form) {
    case Form::addr: return {fixed(address_size)};
    case Form::ref_addr: return {fixed(version_ == 2 ? address_size : offset_size_)};
    case Form::sec_offset:
    case Form::strp_sup: return {offset()};
    case Form::sdata: return {leb(true)};
    case Form::string: return {.text = text()};
    case Form::strp:
    case Form::line_strp: return {.text = pointed_text()};
    case Form::block1: return block(fixed(1));
    case Form::block2: return block(fixed(2));
    case Form::block4: return block(fixed(4));
    case Form::block:
    case Form::exprloc: return block(unsigned_leb());
    case Form::data16: return block(16);
    default: section_->object.reject("its DWARF has the unknown form ", hex(form_code));
  }
}

DwarfReader DwarfReader::unit() {
  u64 length = fixed(4);
  const bool is_wide = length == UINT32_MAX;
  if (is_wide) length = fixed(8);
  DwarfReader unit = take(length);
  unit.offset_size_ = is_wide ? 8 : 4;
  unit.version_ = unit.fixed(2);
  if (unit.version_ < 2 || unit.version_ > 5) section_->object.reject("has DWARF version ", unit.version_);
  return unit;
}

}  // namespace reweld
