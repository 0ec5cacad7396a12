// A function that only passes its arguments on is a single jump, and a branch to it can go straight to where that
// leads. The jump stays, for those who have the function's address.

#include <map>

#include "reweld/arrange/sections.h"
#include "reweld/render/render.h"
#include "reweld/scan/relocation_rule.h"

namespace reweld {
namespace {

struct PlacedBranch : DirectBranch {
  Address place{};  // Of its field.
  Address target{};
  u8* bytes = nullptr;

  [[nodiscard]] Address start() const { return place - opcode_size; }
};

// Those that lead to the output's own code, whatever the loader does.
std::vector<PlacedBranch> branches_of(const Output& output, const OpenInput& input) {
  const Program& program = output.program;
  std::vector<PlacedBranch> branches;
  for (const Contribution& part : output.placement[input.id].contributions) {
    if (part.content != Content::section || (part.permissions & SHF_EXECINSTR) == 0) continue;
    const Bytes code = input.object->contents(part.index);
    RelocationRule(program, input, part.index).for_each([&](const Relocation& relocation, const Action& /*action*/) {
      const std::optional<DirectBranch> branch = program.arch.direct_branch(relocation, code);
      if (!branch ||
          input.symbols[relocation.symbol].traits.has_any({Trait::preemptible, Trait::indirect, Trait::assigned}))
        return;
      const DefinedPlace callee = place_of(program, input, relocation.symbol);
      if (callee.input == nullptr) return;
      const Location target =
          output.placement.locate(*callee.input, callee.section, callee.offset + relocation.addend - branch->bias);
      if (target.section == SectionId::none) return;
      const FileOffset offset = output.layout[part.output].offset + part.offset + relocation.offset;
      branches.push_back({*branch, output.placement.address_of(part) + relocation.offset, target.address,
                          output.image.region(offset, size_of(branch->field)).data()});
    });
  }
  return branches;
}

}  // namespace

void shorten_branches(const Output& output) {
  constexpr int kLongestChain = 16;  // It may be a loop.
  const Program& program = output.program;
  const Arrangement& asked = program.options.arrangement;
  // Relocations that stay in the output have to agree with its bytes.
  if (!(asked.skip_jumps || asked.remove_jumps_to_next) || output.layout.kind.padded ||
      program.options.emit_relocations)
    return;
  const std::vector<const OpenInput*> inputs = program.rendered();
  std::vector<std::vector<PlacedBranch>> branches(inputs.size());
  program.workers.for_each(inputs.size(), [&](size_t i) { branches[i] = branches_of(output, *inputs[i]); });
  std::map<Address, Address> jumps;
  for (const std::vector<PlacedBranch>& of_input : branches) {
    for (const PlacedBranch& branch : of_input) {
      if (branch.is_jump && asked.skip_jumps) jumps.emplace(branch.start(), branch.target);
    }
  }
  program.workers.for_each(inputs.size(), [&](size_t i) {
    for (PlacedBranch& branch : branches[i]) {
      const u64 size = branch.opcode_size + size_of(branch.field);
      if (asked.remove_jumps_to_next && branch.is_jump && branch.target == branch.start() + size) {
        repeat_pattern({branch.bytes - branch.opcode_size, size}, program.arch.nop);
        continue;
      }
      for (int hops = 0; hops < kLongestChain && jumps.contains(branch.target); hops++) {
        branch.target = jumps.at(branch.target);
        const u64 value = branch.target - branch.place + branch.bias;
        if (range_of(branch.field).holds(value)) std::ignore = store_field(branch.bytes, branch.field, value);
      }
    }
  });
}

}  // namespace reweld
