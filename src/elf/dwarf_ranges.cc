// Which code an entry covers: one stretch, a list of address pairs (up to DWARF 4), or a list of tagged entries. In an
// object every address is a section and an offset, and a list's offsets count from a base address.
#include "dwarf_units.h"

namespace reweld {
namespace {

// DW_RLE_*
enum class RangeEntry : u8 {
  end_of_list,
  base_addressx,
  startx_endx,
  startx_length,
  offset_pair,
  base_address,
  start_end,
  start_length,
};

using RangeVisitor = std::function<void(SectionPlace, u64)>;

void visit_between(SectionPlace start, SectionPlace end, const RangeVisitor& visit) {
  if (start.section == end.section && start.offset < end.offset) visit(start, end.offset - start.offset);
}

bool is_address(Form form) {
  return form == Form::addr || form == Form::addrx || form == Form::gnu_addr_index ||
         (form >= Form::addrx1 && form <= Form::addrx4);
}

}  // namespace

SectionPlace DwarfUnit::indexed_address(u64 index) const {
  const u64 word = section_.object.elf_class().word_size();
  const SectionPlace table = place(*root, Fact::address_base);
  return reader_in({table.section, table.offset + index * word}, ".debug_addr").pointer(word);
}

SectionPlace DwarfUnit::address(const DwarfEntry& entry, Fact fact) const {
  if (!entry.has(fact)) return {};
  if (entry[fact].form != Form::addr) return indexed_address(number(entry, fact));
  return reader_.at(entry[fact].position).pointer(section_.object.elf_class().word_size());
}

SectionPlace DwarfUnit::static_address(const DwarfEntry& entry) const {
  if (!entry.has(Fact::value) || entry[Fact::value].form != Form::exprloc) return {};
  DwarfReader reader = reader_.at(entry[Fact::value].position);
  if (reader.unsigned_leb() == 0) return {};
  switch (reader.fixed(1)) {
    case kAddress: return reader.pointer(section_.object.elf_class().word_size());
    case kAddressIndex: return indexed_address(reader.unsigned_leb());
    default: return {};
  }
}

DwarfReader DwarfUnit::range_list(const DwarfEntry& entry) const {
  const std::string_view name = reader_.version() < 5 ? ".debug_ranges" : ".debug_rnglists";
  if (entry[Fact::ranges].form != Form::rnglistx) return reader_in(place(entry, Fact::ranges), name);
  const SectionPlace table = place(*root, Fact::range_base);
  const DwarfReader offsets = reader_in(table, name);
  return offsets.at(table.offset +
                    offsets.at(table.offset + number(entry, Fact::ranges) * reader_.offset_size()).offset());
}

void DwarfUnit::read_address_pairs(DwarfReader list, const RangeVisitor& visit) const {
  const u64 word = section_.object.elf_class().word_size();
  const SectionPlace sets_base{0, word == 4 ? UINT32_MAX : UINT64_MAX};
  for (SectionPlace base = address(*root, Fact::low_pc);;) {
    owner_.charge(2 * word);
    const SectionPlace start = list.pointer(word);
    const SectionPlace end = list.pointer(word);
    if (start == SectionPlace{} && end == SectionPlace{}) return;
    if (start == sets_base) {
      base = end;
    } else if (start.section == 0) {
      visit_between({base.section, base.offset + start.offset}, {base.section, base.offset + end.offset}, visit);
    } else {
      visit_between(start, end, visit);
    }
  }
}

void DwarfUnit::read_range_list(DwarfReader list, const RangeVisitor& visit) const {
  const u64 word = section_.object.elf_class().word_size();
  SectionPlace base = address(*root, Fact::low_pc);
  const auto indexed = [&] { return indexed_address(list.unsigned_leb()); };
  const auto from_base = [&] { return SectionPlace{base.section, base.offset + list.unsigned_leb()}; };
  const auto direct = [&] { return list.pointer(word); };
  const auto pair = [&](auto next) {
    const SectionPlace start = next();
    visit_between(start, next(), visit);
  };
  const auto with_length = [&](SectionPlace start) { visit(start, list.unsigned_leb()); };
  while (true) {
    owner_.charge(2 * word);
    switch (const auto kind = static_cast<RangeEntry>(list.fixed(1))) {
      case RangeEntry::end_of_list: return;
      case RangeEntry::base_addressx: base = indexed(); break;
      case RangeEntry::startx_endx: pair(indexed); break;
      case RangeEntry::startx_length: with_length(indexed()); break;
      case RangeEntry::offset_pair: pair(from_base); break;
      case RangeEntry::base_address: base = direct(); break;
      case RangeEntry::start_end: pair(direct); break;
      case RangeEntry::start_length: with_length(direct()); break;
      default: section_.object.reject("has a DWARF range of kind ", index_of(kind));
    }
  }
}

void DwarfUnit::for_each_range(const DwarfEntry& entry, const RangeVisitor& visit) const {
  if (entry.has(Fact::ranges))
    return reader_.version() < 5 ? read_address_pairs(range_list(entry), visit)
                                 : read_range_list(range_list(entry), visit);
  if (!entry.has(Fact::low_pc) || !entry.has(Fact::high_pc)) return;
  const SectionPlace start = address(entry, Fact::low_pc);
  if (is_address(entry[Fact::high_pc].form)) return visit_between(start, address(entry, Fact::high_pc), visit);
  visit(start, number(entry, Fact::high_pc));
}

}  // namespace reweld
