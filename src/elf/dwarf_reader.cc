#include "dwarf_reader.h"

#include <algorithm>

namespace reweld {
namespace {

// clang-format off
// DW_FORM_*
enum class Form : u64 {
  addr = 0x01,
  block2 = 0x03, block4, data2, data4, data8, string, block, block1, data1, flag, sdata, strp, udata,
  ref_addr = 0x10, ref1, ref2, ref4, ref8, ref_udata, indirect, sec_offset, exprloc,
  strx = 0x1a, addrx, ref_sup4, strp_sup, data16, line_strp, ref_sig8,
  loclistx = 0x22, rnglistx, ref_sup8, strx1, strx2, strx3, strx4, addrx1, addrx2, addrx3, addrx4,
  gnu_addr_index = 0x1f01, gnu_str_index,
};

// 0 if the size depends on the unit or the value.
u64 fixed_size_of(Form form) {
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

bool is_unsigned_leb(Form form) {
  using enum Form;
  return form == udata || form == ref_udata || form == strx || form == addrx || form == loclistx || form == rnglistx ||
         form == gnu_addr_index || form == gnu_str_index;
}

u64 offset_of(const Relocation& relocation) { return relocation.offset; }

}  // namespace

DwarfSection::DwarfSection(const ObjectFile& object, std::string_view name) : object(object) {
  for (u32 i = 1; i < object.sections().size(); i++) {
    if ((object.sections()[i].flags & (SHF_GROUP | SHF_ALLOC)) != 0 || object.section_name(i) != name) continue;
    bytes = object.contents(i);
    relocations.assign(object.relocations(i).begin(), object.relocations(i).end());
    std::ranges::sort(relocations, {}, offset_of);
    return;
  }
}

SectionPlace DwarfSection::relocated(u64 offset, u64 stored) const {
  const auto found = std::ranges::lower_bound(relocations, offset, {}, offset_of);
  if (found == relocations.end() || found->offset != offset || found->symbol >= object.symbols().size()) {
    return {0, stored};
  }
  return {object.section_of(found->symbol), object.symbols()[found->symbol].value + found->addend};
}

DwarfReader DwarfReader::last(u64 size) const {
  DwarfReader part = *this;
  part.at_ = at_ - size;
  part.end_ = at_;
  return part;
}

void DwarfReader::skip(u64 size) {
  if (size > end_ - at_) section_->object.reject("its DWARF is truncated");
  at_ += size;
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

std::string_view DwarfReader::text() {
  const std::string_view rest = as_text(section_->bytes.subspan(at_, end_ - at_));
  const std::string_view text = rest.substr(0, rest.find('\0'));
  skip(text.size() + 1);
  return text.substr(0, kLongestDwarfPath);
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
  skip(length);
  DwarfReader unit = last(length);
  unit.offset_size_ = is_wide ? 8 : 4;
  unit.version_ = unit.fixed(2);
  if (unit.version_ < 2 || unit.version_ > 5) section_->object.reject("has DWARF version ", unit.version_);
  return unit;
}

}  // namespace reweld
