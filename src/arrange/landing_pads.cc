// With indirect branch tracking, a call through a pointer must land on `endbr`. A compiler gives one to every function
// that another file might take the address of, and the linker knows which of those none does. A section counts as a
// whole, since a relocation need not say which function in it is meant.

#include <atomic>
#include <map>

#include "reweld/arrange/arrange.h"
#include "reweld/arrange/sections.h"
#include "reweld/layout/default_layout.h"

namespace reweld {
namespace {

template <class Visit>
void for_each_taken_address(const Program& program, const OpenInput& input, Visit visit) {
  const ObjectFile& object = *input.object;
  for (u32 use = 0; use < input.uses.size(); use++) {
    const SymbolId id = input.uses[use].symbol;
    if (program.wins(input, use) && program.symbols[id].traits.has_any({Trait::exported, Trait::root, Trait::indirect}))
      visit(place_of(program, id));
  }
  for (u32 section = 1; section < input.states.size(); section++) {
    if (!input.is_live(section) || !object.sections()[section].is_allocated()) continue;
    const bool is_code = (object.sections()[section].flags & SHF_EXECINSTR) != 0;
    for (const Relocation& relocation : object.relocations(section)) {
      if (relocation.symbol < object.symbols().size() &&
          !(is_code && program.arch.direct_branch(relocation, object.contents(section))))
        visit(place_of(program, input, relocation.symbol));
    }
  }
  // The unwinder calls personality routines.
  for (u32 i = 0; i < input.frames.size(); i++) {
    const FrameRecord& record = input.frames[i];
    if (record.cie != i) continue;
    for (const Relocation& relocation :
         object.relocations(record.section).subspan(record.first_relocation, record.relocation_count)) {
      if (relocation.symbol < object.symbols().size()) visit(place_of(program, input, relocation.symbol));
    }
  }
}

}  // namespace

void remove_landing_pads(const Program& program, OpenInputs& open) {
  if (program.arch.remove_landing_pads == nullptr) return;
  const SectionNumbers numbers(program);
  const std::vector<const OpenInput*>& objects = numbers.objects();
  std::vector<std::atomic<bool>> is_taken(numbers.count());
  program.workers.for_each(objects.size(), [&](size_t i) {
    for_each_taken_address(program, *objects[i], [&](SectionRef section) {
      if (section.input != nullptr) is_taken[numbers.of(section)] = true;
    });
  });
  program.workers.for_each(objects.size(), [&](size_t i) {
    ObjectFile& object = *open.find(objects[i]->id)->object;
    std::map<u32, std::set<u64>> functions;  // By section.
    for (u32 symbol = 1; symbol < object.symbols().size(); symbol++) {
      const u32 section = object.section_of(symbol);
      if (object.symbols()[symbol].type() == STT_FUNC && objects[i]->is_live(section) &&
          !is_taken[numbers.of({objects[i], section})] && default_output_of(object, section) == SectionId::text)
        functions[section].insert(object.symbols()[symbol].value);
    }
    for (auto& [section, starts] : functions)
      program.arch.remove_landing_pads(object.edit_contents(section), std::move(starts));
  });
}

}  // namespace reweld
