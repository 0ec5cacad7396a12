// Where a split unit's .dwo file is not at hand, its names come from the lists that compilers leave in the object for
// the linker: sets that each name a unit, and then have an offset, a byte of attributes and a qualified name for each
// entry. They lack most members of classes.
#include <set>

#include "dwarf_units.h"
#include "reweld/elf/gdb_spelling.h"

namespace reweld {
namespace {

// The length of a qualified name's first part.
size_t first_part_size(std::string_view name) {
  if (name.starts_with("operator")) return name.size();
  int depth = 0;
  for (size_t i = 0; i < name.size(); i++) {
    if (name[i] == '<' || name[i] == '(') depth++;
    if (name[i] == '>' || name[i] == ')') depth--;
    if (depth == 0 && name.substr(i).starts_with("::")) return i;
  }
  return name.size();
}

GdbSpelling spell_qualified(std::string_view name) {
  GdbSpelling spelling;
  while (true) {
    const size_t size = first_part_size(name);
    spelling.append(name.substr(0, size));
    if (size == name.size()) return spelling;
    spelling.append_as_is("::");
    name.remove_prefix(size + 2);
  }
}

void read_name_set(DwarfReader set, u32 unit, const NameSink& sink) {
  set.skip(set.offset_size());  // The unit's size.
  while (set.fixed(set.offset_size()) != 0) {
    const u8 attributes = set.fixed(1) & 0xf0;
    const std::string_view name = set.whole_text();
    if (name.empty()) continue;
    // Only the .dwo file says whether the language is one whose names gdb respells.
    sink(unit, attributes, name);
    spell_qualified(name).for_each([&](std::string_view text) { sink(unit, attributes, text); });
  }
}

}  // namespace

void read_public_names(DwarfUnits& units, const std::map<SectionPlace, u32>& numbers, const NameSink& sink) {
  for (const std::string_view name : {".debug_gnu_pubnames", ".debug_gnu_pubtypes"}) {
    std::set<u32> described;
    for (DwarfReader reader(units.section(0, name)); !reader.at_end();) {
      DwarfReader set = reader.unit();
      const auto unit = numbers.find(set.offset_place());
      if (unit == numbers.end()) continue;
      described.insert(unit->second);
      read_name_set(set, unit->second, sink);
    }
    if (described.size() != numbers.size())
      units.object.reject("its .dwo file is missing or from another compilation, and it has no ", name);
  }
}

}  // namespace reweld
