#include "dwarf_abbreviations.h"

#include <algorithm>
#include <utility>

namespace reweld {
namespace {

// Fields may take no room, so their number bounds the work per byte.
constexpr size_t kMaxFields = 128;

Fact fact_of(u64 attribute) {
  switch (attribute) {
    case 0x02:                      // location
    case 0x1c: return Fact::value;  // const_value
    case 0x03: return Fact::name;
    case 0x11: return Fact::low_pc;
    case 0x12: return Fact::high_pc;
    case 0x13: return Fact::language;
    case 0x1b: return Fact::directory;  // comp_dir
    case 0x31:                          // abstract_origin
    case 0x47:                          // specification
    case 0x54: return Fact::origin;     // extension
    case 0x3c: return Fact::declaration;
    case 0x3f: return Fact::external;
    case 0x55: return Fact::ranges;
    case 0x69: return Fact::signature;
    case 0x6d: return Fact::enum_class;
    case 0x72: return Fact::string_base;
    case 0x74: return Fact::range_base;
    case 0x2131:
      return Fact::split_id;
      // Each of these had a vendor's number before it was standardised.
    case 0x6e:
    case 0x2007: return Fact::linkage_name;
    case 0x73:
    case 0x2133: return Fact::address_base;
    case 0x76:
    case 0x2130: return Fact::split_file;
    default: return Fact::none;
  }
}

void add_field(Abbreviation& abbreviation, const Abbreviation::Field& field) {
  abbreviation.fields.push_back(field);
  abbreviation.facts |= field.fact;
  abbreviation.leaves_unit |= field.form == Form::ref_addr || field.form == Form::indirect;
  abbreviation.is_declaration |= field.fact == Fact::declaration && field.form == Form::flag_present;
  Abbreviation::Stride& stride = abbreviation.last_stride;
  if (is_section_offset(field.form)) {
    stride.offsets++;
  } else if (takes_no_room(field.form) || fixed_size_of(field.form) != 0) {
    stride.bytes += fixed_size_of(field.form);
  } else {
    stride.then = field.form;
    abbreviation.strides.push_back(std::exchange(stride, {}));
  }
}

}  // namespace

const Abbreviation& Abbreviations::search(u64 code, const ObjectFile& object) const {
  const auto found = std::ranges::lower_bound(by_code, code, {}, &Abbreviation::code);
  if (found == by_code.end() || found->code != code) object.reject("a DWARF entry has no abbreviation");
  return *found;
}

std::map<u64, Abbreviations> read_abbreviations(const DwarfSection& section) {
  std::map<u64, Abbreviations> tables;
  u64 start = 0;
  for (DwarfReader reader(section); !reader.at_end();) {
    const u64 code = reader.unsigned_leb();
    if (code == 0) {
      start = reader.position();
      continue;
    }
    Abbreviation& abbreviation = tables[start].by_code.emplace_back();
    abbreviation.code = code;
    abbreviation.tag = Tag{reader.unsigned_leb()};
    abbreviation.has_children = reader.fixed(1) != 0;
    while (true) {
      const u64 attribute = reader.unsigned_leb();
      const Form form{reader.unsigned_leb()};
      if (form == Form{}) break;
      if (abbreviation.fields.size() == kMaxFields) section.object.reject("a DWARF abbreviation has too many fields");
      const u64 constant = form == Form::implicit_const ? reader.signed_leb() : form == Form::flag_present ? 1 : 0;
      add_field(abbreviation, {attribute, form, constant, fact_of(attribute)});
    }
  }
  for (auto& [offset, table] : tables) std::ranges::stable_sort(table.by_code, {}, &Abbreviation::code);
  return tables;
}

}  // namespace reweld
