// Which thunk a far branch takes.

#include <algorithm>
#include <map>

#include "reweld/layout/thunks.h"

namespace reweld {
namespace {

// One place is lost to alignment, and the first holds a jump over the island.
constexpr u64 kUnusedPlaces = 2;

u64 distance_between(Address a, Address b) { return std::min(a - b, b - a); }

// To its further end.
u64 distance_to(const Layout& layout, const Island& island, Address place) {
  const Address start = layout[island.section].address + island.extent.offset;
  return std::max(distance_between(place, start), distance_between(place, start + island.extent.size));
}

// A script may load sections at different times, or copy them, so one in the same section is the best.
std::optional<u32> island_near(const Program& program, const Layout& layout, SectionId section, Address place) {
  const std::vector<Island>& islands = layout.thunks.islands;
  const u64 reach = branch_reach(program.arch);
  const auto best = std::ranges::min_element(islands, {}, [&](const Island& island) {
    const u64 distance = distance_to(layout, island, place);
    return std::pair(island.section != section || distance >= reach, distance);
  });
  if (best == islands.end() || distance_to(layout, *best, place) >= reach) return std::nullopt;
  return best - islands.begin();
}

std::optional<u32> island_for_landing(const Program& program, const Layout& layout, Address target) {
  if (layout.kind.plt.landing_pads == 0) return std::nullopt;
  const std::vector<Island>& islands = layout.thunks.islands;
  const auto beside = std::ranges::find_if(islands, [&](const Island& island) {
    const OutputSection& section = layout[island.section];
    return target >= section.address && target < section.address + section.capacity;
  });
  return island_near(program, layout, beside != islands.end() ? beside->section : SectionId::none, target);
}

Hash landing_key(Hash key) { return combine(key, "landing"); }

const Thunk* find_thunk(std::span<const Thunk> thunks, Hash key) {
  const auto found = std::ranges::lower_bound(thunks, key, {}, &Thunk::key);
  return found != thunks.end() && found->key == key ? &*found : nullptr;
}

void update_island(Placement& placement, u32 island, std::vector<Thunk> wanted) {
  std::ranges::sort(wanted, {}, &Thunk::key);
  const auto have_same_key = [](const Thunk& a, const Thunk& b) { return a.key == b.key; };
  wanted.erase(std::unique(wanted.begin(), wanted.end(), have_same_key), wanted.end());
  const std::span<const Thunk> old = placement.layout.thunks.of(island);
  std::erase_if(wanted, [&](const Thunk& thunk) {
    const Thunk* found = find_thunk(old, thunk.key);
    return found != nullptr && found->target == thunk.target;
  });
  if (wanted.empty()) return;

  u32 count = old.size();
  for (Thunk& thunk : wanted) {
    const Thunk* found = find_thunk(old, thunk.key);
    thunk.position = found != nullptr ? found->position : count++;
    placement.changed_thunks.emplace_back(island, thunk);
  }
  std::vector<Thunk> all;
  std::ranges::set_union(wanted, old, std::back_inserter(all), {}, &Thunk::key, &Thunk::key);
  placement.layout.thunks.set(island, std::move(all));
}

}  // namespace

u64 branch_reach(const Arch& arch) { return range_of(arch.thunks->branch).highest; }

u64 room_for_thunks(const Arch& arch, u64 count) {
  return count == 0 ? 0 : (count + kUnusedPlaces) * arch.thunks->size;
}

void add_thunks(const Program& program, Placement& placement, std::span<const FarBranch> branches) {
  const Layout& layout = placement.layout;
  std::map<u32, std::vector<Thunk>> wanted;
  for (const FarBranch& branch : branches) {
    const std::optional<u32> island = island_near(program, layout, branch.section, branch.place);
    if (!island) continue;  // Rendering reports the branch.
    wanted[*island].push_back({.key = branch.key, .target = branch.target});
    if (const std::optional<u32> second = island_for_landing(program, layout, branch.target))
      wanted[*second].push_back({.key = landing_key(branch.key), .target = branch.target, .is_landing = 1});
  }
  for (auto& [island, thunks] : wanted) update_island(placement, island, std::move(thunks));
}

Address address_of_thunk(const Program& program, const Layout& layout, u32 island, const Thunk& thunk) {
  const Island& room = layout.thunks.islands[island];
  const u64 size = program.arch.thunks->size;
  return align_up(layout[room.section].address + room.extent.offset, size) + (thunk.position + 1) * size;
}

std::optional<Address> thunk_for(const Program& program, const Layout& layout, const FarBranch& branch) {
  const std::optional<u32> island = island_near(program, layout, branch.section, branch.place);
  const Thunk* thunk = island ? find_thunk(layout.thunks.of(*island), branch.key) : nullptr;
  if (thunk == nullptr || thunk->target != branch.target) return std::nullopt;
  const Address address = address_of_thunk(program, layout, *island, *thunk);
  const u64 distance = distance_between(address, destination_of_thunk(program, layout, *thunk));
  // Further than that, the thunk reads an address that lies among its own instructions.
  const bool may_hold_address = !program.options.is_position_independent() && !program.options.execute_only &&
                                !layout[layout.thunks.islands[*island].section].is_unreadable;
  if (!may_hold_address && distance > program.arch.thunks->position_independent_reach) return std::nullopt;
  return address;
}

Address destination_of_thunk(const Program& program, const Layout& layout, const Thunk& thunk) {
  const std::optional<u32> island = island_for_landing(program, layout, thunk.target);
  const Thunk* landing = island ? find_thunk(layout.thunks.of(*island), landing_key(thunk.key)) : nullptr;
  return landing != nullptr ? address_of_thunk(program, layout, *island, *landing) : thunk.target;
}

}  // namespace reweld
