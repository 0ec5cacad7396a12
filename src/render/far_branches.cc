#include <algorithm>

#include "reweld/render/far_branches.h"

namespace reweld {
namespace {

// Then only a branch that leaves the image can be far.
bool is_within_reach_throughout(const Arch& arch, const Layout& layout) {
  Address start{UINT64_MAX};
  Address end{};
  for (const OutputSection& section : layout.sections) {
    if (!section.present || !section.is_allocated()) continue;
    start = std::min(start, section.address);
    end = std::max(end, section.address + section.size);
  }
  return end - start < branch_reach(arch);
}

class BranchFinder {
 public:
  BranchFinder(const Program& program, const Placement& placement)
      : program_(program),
        placement_(placement),
        evaluator_(program, placement.layout),
        field_(program.arch.thunks->branch),
        range_(range_of(field_)) {}

  void add_those_of(const OpenInput& input, std::vector<FarBranch>& found) const {
    for (const Contribution& part : placement_[input.id].contributions) {
      if (part.content != Content::section || !input.object->sections()[part.index].is_allocated()) continue;
      RelocationRule(program_, input, part.index).for_each([&](const Relocation& relocation, const Action& action) {
        if (action.reference.formula.field != field_) return;
        const Address place = placement_.address_of(part) + relocation.offset;
        const Address target = target_of(input, relocation.symbol) + relocation.addend;
        if (range_.holds(target - place)) return;
        found.push_back({part.output, place, thunk_key(program_, input, relocation.symbol, relocation.addend), target});
      });
    }
  }

  void add_moved_sites(std::vector<FarBranch>& found) const {
    for_each_moved_site(program_, placement_, [&](InputId /*user*/, const Site& site) {
      if (site.formula().field != field_) return;
      const Address place = placement_.layout[site.section].address + *site.offset;
      const Address target = evaluator_.target_of(site.symbol).plt + site.addend;
      if (!range_.holds(target - place))
        found.push_back({site.section, place, thunk_key(program_, site.symbol, site.addend), target});
    });
  }

 private:
  [[nodiscard]] Address target_of(const OpenInput& input, u32 symbol) const {
    if (const u32 use = input.symbols[symbol].use; use != kNoUse)
      return evaluator_.target_of(input.uses[use].symbol).plt;
    const u32 section = input.object->section_of(symbol);
    const u64 value = input.object->symbols()[symbol].value;
    return section == 0 ? Address{value} : placement_.locate(input, section, value).address;
  }

  const Program& program_;
  const Placement& placement_;
  Evaluator evaluator_;
  Field field_;
  FieldRange range_;
};

void write_thunk(const Output& output, u32 island, const Thunk& thunk) {
  const ThunkCode& code = *output.program.arch.thunks;
  const SectionId section = output.layout.thunks.islands[island].section;
  const Address address = address_of_thunk(output.program, output.layout, island, thunk);
  u8* const to = output.region(section, {SectionOffset{address - output.layout[section].address}, code.size}).data();
  if (thunk.is_landing != 0) return code.write_landing(to, address, thunk.target);
  code.write_thunk(to, address, destination_of_thunk(output.program, output.layout, thunk));
}

}  // namespace

std::vector<FarBranch> find_far_branches(const Program& program, const Placement& placement) {
  if (program.arch.thunks == nullptr || program.options.is_relocatable()) return {};
  std::vector<const OpenInput*> inputs = program.rendered();
  if (is_within_reach_throughout(program.arch, placement.layout))
    std::erase_if(inputs, [&](const OpenInput* input) { return !program.inputs[input->id].demands.outward_branches; });
  const BranchFinder finder(program, placement);
  std::vector<std::vector<FarBranch>> lists(inputs.size());
  program.workers.for_each(inputs.size(), [&](size_t i) { finder.add_those_of(*inputs[i], lists[i]); });
  std::vector<FarBranch> found;
  for (const std::vector<FarBranch>& list : lists) found.insert(found.end(), list.begin(), list.end());
  if (!placement.layout.thunks.islands.empty()) finder.add_moved_sites(found);
  return found;
}

Hash thunk_key(const Program& program, SymbolId symbol, i64 addend) {
  return combine(program.symbols[symbol].name_hash, addend);
}

Hash thunk_key(const Program& program, const OpenInput& input, u32 symbol, i64 addend) {
  if (const u32 use = input.symbols[symbol].use; use != kNoUse)
    return thunk_key(program, input.uses[use].symbol, addend);
  return combine(Hash{index_of(input.id), symbol}, addend);
}

bool store_through_thunk(const Output& output, u8* place, Field field, const FarBranch& branch) {
  if (!output.program.arch.may_use_thunk(field) || (branch.target - branch.place) % step_of(field) != 0) return false;
  const std::optional<Address> thunk = thunk_for(output.program, output.layout, branch);
  return thunk && store_field(place, field, *thunk - branch.place);
}

void write_thunks(const Output& output) {
  if (!output.image.is_whole()) {
    for (const auto& [island, thunk] : output.placement.changed_thunks) write_thunk(output, island, thunk);
    return;
  }
  const ThunkTable& table = output.layout.thunks;
  for (u32 i = 0; i < table.islands.size(); i++) {
    const Island& island = table.islands[i];
    if (island.extent.size == 0) continue;
    const MutableBytes bytes = output.region(island.section, island.extent);
    std::ranges::fill(bytes, 0);
    output.program.arch.thunks->write_jump_over(bytes, output.layout[island.section].address + island.extent.offset);
    for (const Thunk& thunk : table.of(i)) write_thunk(output, i, thunk);
  }
}

}  // namespace reweld
