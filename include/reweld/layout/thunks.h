#pragma once

#include <optional>

#include "reweld/layout/placement.h"

// A branch that does not reach its target goes to a *thunk*, a few instructions that jump further. Thunks lie in
// *islands*, which a fresh layout spaces among the code. They are placement: which there are depends on earlier links.
//
// A branch uses the island nearest to it, and there the thunk with its target's key. Islands never move, so a patch
// finds the thunk of a closed input's branch from its site alone. When the target moves, the thunk follows it. One that
// loses its last user stays until the next full link.
//
// A thunk jumps through a register, which under branch protection has to lead to a landing pad. Compilers omit that
// from a function whose address is not taken, so there the thunk leads to a *landing*, a second one near the target.
namespace reweld {

struct FarBranch {
  SectionId section;
  Address place;
  Hash key;
  Address target;
};

// How far a branch gets by itself.
u64 branch_reach(const Arch& arch);
// The size of an island for that many.
u64 room_for_thunks(const Arch& arch, u64 count);

// Adds the thunks that are missing, and leads the others to their targets. Islands may be overfull afterwards.
void add_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches);
[[nodiscard]] std::optional<Address> thunk_for(const Program& program, const Layout& layout, const FarBranch& branch);
[[nodiscard]] Address address_of_thunk(const Program& program, const Layout& layout, u32 island, const Thunk& thunk);
// Its target, or the landing that leads there.
[[nodiscard]] Address destination_of_thunk(const Program& program, const Layout& layout, const Thunk& thunk);

// Finds islands for a fresh layout. Their sizes and the addresses depend on each other, so the layout is made again
// until they suffice. While it is made an island is the tail of an input section, which every kind of packing and every
// script can place.
class IslandPlan {
 public:
  // Before contributions get their offsets.
  void lengthen_hosts(Placement& placement) const;
  // Once there are addresses: cuts the islands from their hosts and fills them. False if some have had to grow.
  bool settle(const Program& program, Placement& placement, std::span<const FarBranch> branches);

 private:
  struct Host {
    InputId input;
    u32 section;
    u64 room = 0;
  };

  void choose_hosts(const Program& program, const Placement& placement);

  std::vector<Host> hosts_;
};

}  // namespace reweld
