// -z report-relative-reloc. Each of these costs time at every start and a page that cannot be shared, so people look
// for the data that causes them.

#include <map>

#include "reweld/base/terminal.h"
#include "reweld/report/explanations.h"

namespace reweld {
namespace {

// By the address where each stretch of the output begins.
std::map<Address, std::string> describe_places(const Program& program, const Placement& placement) {
  std::map<Address, std::string> places{{Address{}, ""}};
  for (const OutputSection& section : placement.layout.sections) {
    if (section.present && section.takes_addresses() && section.size != 0)
      places[section.address] = concat('\'', section.name, '\'');
  }
  for (const OpenInput* input : program.rendered()) {
    for (const Contribution& part : placement[input->id].contributions) {
      if (part.content == Content::section && part.size != 0 && placement.layout[part.output].takes_addresses())
        places[placement.address_of(part)] =
            concat('\'', input->object->section_name(part.index), "' in ", input->object->name());
    }
  }
  return places;
}

}  // namespace

void print_relative_relocations(const Program& program, const Placement& placement, Bytes image) {
  if (!program.options.explanations.relative_relocations) return;
  const Arch& arch = program.arch;
  const auto table = [&](SectionId id) {
    const OutputSection& section = placement.layout[id];
    return section.present ? image.subspan(raw(section.offset), section.size) : Bytes{};
  };
  std::map<u64, u32> types;  // By address.
  for (const SectionId id : {SectionId::relative_relocations, SectionId::dynamic_relocations,
                             SectionId::resolving_relocations, SectionId::plt_relocations}) {
    for (u64 at = 0; at < table(id).size(); at += arch.elf_class.relocation_size()) {
      const Relocation entry = arch.elf_class.read_relocation(&table(id)[at]);
      if (entry.type == arch.dynamic.relative || entry.type == arch.dynamic.indirect) types[entry.offset] = entry.type;
    }
  }
  for (const u64 address : unpack_relative_relocations(table(SectionId::packed_relocations), arch.elf_class))
    types[address] = arch.dynamic.relative;
  const std::map<Address, std::string> places = describe_places(program, placement);
  std::string text;
  for (const auto& [address, type] : types) {
    text += concat(program.options.output, ": ", type == arch.dynamic.relative ? "RELATIVE" : "IRELATIVE",
                   " (offset: ", hex(address), ") for section ",
                   std::prev(places.upper_bound(Address{address}))->second, '\n');
  }
  Terminal(stderr).print(text);
}

}  // namespace reweld
