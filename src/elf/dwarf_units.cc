#include "dwarf_units.h"

#include <algorithm>

namespace reweld {
namespace {

// DW_UT_*
enum class UnitType : u8 { compile = 1, type, partial, skeleton, split_compile, split_type };

constexpr u64 kLeastBudget = 16 * kMiB;
constexpr u64 kBudgetPerByte = 200;

bool holds_split_units(const ObjectFile& object, u32 section) {
  return object.section_name(section) == ".debug_info.dwo" || object.section_name(section) == ".debug_types.dwo";
}

}  // namespace

bool holds_debug_units(const ObjectFile& object, u32 section) {
  const SectionHeader& header = object.sections()[section];
  if (header.is_allocated() || header.type != SHT_PROGBITS) return false;
  const std::string_view name = object.section_name(section);
  return name == ".debug_info" || name == ".debug_types" || name.starts_with(".gnu.linkonce.wi.");
}

DwarfUnit::DwarfUnit(DwarfUnits& owner, const DwarfSection& section, DwarfReader& units)
    : facts{.start = {section.index, units.position()}}, owner_(owner), section_(section), reader_(units.unit()) {
  facts.size = reader_.end() - facts.start.offset;
  facts.is_in_type_section = section.object.section_name(section.index).starts_with(".debug_types");
  UnitType type = facts.is_in_type_section ? UnitType::type : UnitType::compile;
  if (reader_.version() >= 5) type = static_cast<UnitType>(reader_.fixed(2) & 0xff);
  if (type < UnitType::compile || type > UnitType::split_type)
    section.object.reject("has a DWARF unit of type ", index_of(type));
  abbreviations_ = &owner.abbreviations(reader_.offset_place());
  if (reader_.version() < 5) reader_.skip(1);  // The size of an address.
  if (type == UnitType::skeleton || type == UnitType::split_compile) split_id = reader_.fixed(8);
  if (type == UnitType::type || type == UnitType::split_type) {
    facts.is_type = true;
    facts.signature = reader_.fixed(8);
    facts.type_offset = reader_.fixed(reader_.offset_size());
  }
  if (DwarfReader first = reader_; first.at_end() || first.unsigned_leb() == 0) return;
  root = entry_at(reader_.position());
  if (root->has(Fact::split_id)) split_id = number(*root, Fact::split_id);
  // A split unit's offsets begin behind the section's header, which only DWARF 5 has.
  const u64 header_size = reader_.version() < 5 ? 0 : 2 * reader_.offset_size();
  string_base_ = owner.part == DwarfPart::split ? SectionPlace{0, header_size} : place(*root, Fact::string_base);
}

DwarfEntry DwarfUnit::entry_at(u64 position) const {
  DwarfReader reader = reader_.at(position);
  DwarfEntry entry;  // NOLINT(*-member-init): only the values that it has are read.
  entry.abbreviation = next_abbreviation(reader);
  if (entry.abbreviation == nullptr) section_.object.reject("a DWARF reference leads to no entry");
  for (const Abbreviation::Field& field : entry.abbreviation->fields) {
    Form form = field.form;
    while (form == Form::indirect) form = Form{reader.unsigned_leb()};
    entry.values[index_of(field.fact)] = {form, takes_no_room(form) ? field.constant : reader.position()};
    reader.skip_value(form);
  }
  owner_.charge(reader.position() - position);
  return entry;
}

u64 DwarfUnit::number(const DwarfEntry& entry, Fact fact) const {
  if (!entry.has(fact)) return 0;
  const auto [form, position] = entry[fact];
  if (takes_no_room(form)) return position;
  DwarfReader reader = reader_.at(position);
  return fixed_size_of(form) != 0 ? reader.fixed(fixed_size_of(form)) : reader.value(index_of(form)).number;
}

SectionPlace DwarfUnit::place(const DwarfEntry& entry, Fact fact) const {
  return entry.has(fact) ? reader_.at(entry[fact].position).offset_place() : SectionPlace{};
}

DwarfReader DwarfUnit::reader_in(SectionPlace target, std::string_view usual_section) const {
  return reader_.at(owner_.section(target.section, usual_section), target.offset);
}

std::string_view DwarfUnit::text(const DwarfEntry& entry, Fact fact) const {
  if (!entry.has(fact)) return {};
  const auto find = [&] {
    switch (entry[fact].form) {
      case Form::string: return reader_.at(entry[fact].position);
      case Form::strp: return reader_in(place(entry, fact), ".debug_str");
      case Form::line_strp: return reader_in(place(entry, fact), ".debug_line_str");
      case Form::gnu_str_index:
      case Form::strx:
      case Form::strx1:
      case Form::strx2:
      case Form::strx3:
      case Form::strx4: {
        const u64 offset = string_base_.offset + number(entry, fact) * reader_.offset_size();
        return reader_in(reader_in({string_base_.section, offset}, ".debug_str_offsets").offset_place(), ".debug_str");
      }
      default: section_.object.reject("has a DWARF name of form ", hex(index_of(entry[fact].form)));
    }
  };
  const std::string_view found = find().whole_text();
  owner_.charge(found.size());
  return found;
}

SectionPlace DwarfUnit::reference(const DwarfEntry& entry, Fact fact) const {
  switch (entry[fact].form) {
    case Form::ref1:
    case Form::ref2:
    case Form::ref4:
    case Form::ref8:
    case Form::ref_udata: return {section_.index, facts.start.offset + number(entry, fact)};
    case Form::ref_addr: {
      const SectionPlace target = place(entry, fact);
      return target.section != 0 || foreign_target(entry, fact) != nullptr
                 ? target
                 : SectionPlace{section_.index, target.offset};
    }
    case Form::ref_sig8:
      if (const std::optional<SectionPlace> type = owner_.type_with_signature(number(entry, fact))) return *type;
      section_.object.reject("its DWARF refers to a type unit that it does not have");
    default: section_.object.reject("has a DWARF reference of form ", hex(index_of(entry[fact].form)));
  }
}

const Relocation* DwarfUnit::foreign_target(const DwarfEntry& entry, Fact fact) const {
  return section_.relocation_at(entry[fact].position);
}

DwarfUnits::DwarfUnits(const ObjectFile& object, DwarfPart part) : object(object), part(part), budget_(kLeastBudget) {
  std::vector<u32> unit_sections;
  for (u32 i = 1; i < object.sections().size(); i++) {
    if (!object.sections()[i].is_allocated()) budget_ += kBudgetPerByte * object.contents(i).size();
    if (part == DwarfPart::split ? holds_split_units(object, i) : holds_debug_units(object, i))
      unit_sections.push_back(i);
  }
  for (const u32 index : unit_sections) {
    const DwarfSection& holder = section(index, "");
    for (DwarfReader reader(holder); !reader.at_end();) {
      const DebugUnit& unit = units_.emplace_back(*this, holder, reader).facts;
      if (unit.is_type) types_[unit.signature] = {index, unit.start.offset + unit.type_offset};
    }
  }
}

u32 DwarfUnits::number_of_unit_holding(SectionPlace place) const {
  const auto after =
      std::ranges::upper_bound(units_, place, {}, [](const DwarfUnit& unit) { return unit.facts.start; });
  if (after == units_.begin() || after[-1].facts.start.section != place.section)
    object.reject("a DWARF reference leads to no unit");
  return after - units_.begin() - 1;
}

std::optional<SectionPlace> DwarfUnits::type_with_signature(u64 signature) const {
  const auto found = types_.find(signature);
  return found == types_.end() ? std::nullopt : std::optional(found->second);
}

const DwarfSection& DwarfUnits::section(u32 index, std::string_view usual_name) {
  if (index == 0) {
    const auto [usual, is_new] = usual_sections_.try_emplace(usual_name);
    if (is_new) usual->second = find_debug_section(object, concat(usual_name, part == DwarfPart::split ? ".dwo" : ""));
    index = usual->second;
  }
  return sections_.try_emplace(index, object, index).first->second;
}

const Abbreviations& DwarfUnits::abbreviations(SectionPlace table) {
  const DwarfSection& holder = section(table.section, ".debug_abbrev");
  const auto [tables, is_new] = abbreviations_.try_emplace(holder.index);
  if (is_new) tables->second = read_abbreviations(holder);
  return tables->second[table.offset];
}

void DwarfUnits::charge(u64 bytes) {
  if (bytes > budget_) object.reject("its DWARF repeats names or lists to over ", kBudgetPerByte, " times its size");
  budget_ -= bytes;
}

}  // namespace reweld
