// Which pieces go into the patch, and where their links lead.
#include <algorithm>

#include "old_code.h"
#include "plan.h"
#include "refusal.h"

namespace reweld {
namespace {

// Empty if it will be in the patch.
std::optional<u64> address_in_process(const Replacement& replacement, Landing landing) {
  const Decision& decision = replacement.decisions[landing.piece];
  if (decision.old != nullptr) return decision.old->address + landing.offset;
  return decision.found_at != 0 ? std::optional(decision.found_at + landing.offset) : std::nullopt;
}

// Whether the code bears out that the link means the start of the piece that it lands on, and no rival's end.
bool means_first_landing(const Replacement& replacement, const Piece& piece, const Link& link) {
  const NewObject& object = *replacement.object;
  const Landing first = link.landings[0];
  const Piece& target = object.pieces()[first.piece];
  if (first.offset != 0) return false;
  if (link.instruction.length != 0 && leads_to_access(object.bytes_of(piece).subspan(link.instruction.offset)))
    return true;
  // A compiler emits no literal that nothing uses, and people seldom add such a variable.
  const Entity* old_target = replacement.decisions[first.piece].old;
  const bool may_be_padding = target.symbols.empty() && target.links.empty() &&
                              std::ranges::all_of(object.bytes_of(target), [](u8 byte) { return byte == 0; });
  if (target.referrers == 1 && old_target == nullptr && !may_be_padding) return true;

  // An optimiser may work out the start of an array from its end, so the old code has to show that it did not.
  const Entity* old_code = replacement.decisions[&piece - object.pieces().data()].old;
  const auto was_meant = [&](Landing rival) {
    const std::optional<u64> address = address_in_process(replacement, rival);
    return old_code != nullptr && address && takes_address(*old_code, *address);
  };
  if (std::ranges::any_of(std::span(link.landings).subspan(1), was_meant)) return false;
  // The end of an array is of little use without its start.
  const auto is_rival = [&](const Link& other) {
    return !other.landings.empty() && other.instruction.access_size == 0 &&
           std::ranges::count(std::span(link.landings).subspan(1), other.landings[0].piece, &Landing::piece) != 0;
  };
  if (std::ranges::any_of(piece.links, is_rival)) return false;
  return old_target == nullptr || (old_code != nullptr && takes_address(*old_code, old_target->address));
}

class PatchChooser {
 public:
  explicit PatchChooser(Replacement& replacement) : replacement_(replacement), object_(*replacement.object) {}

  void run() {
    for (u32 index = 0; index < object_.pieces().size(); index++) {
      if (replacement_.decisions[index].fate != Fate::kept) include(index);
    }
    while (!unvisited_.empty()) {
      const Piece& piece = object_.pieces()[unvisited_.back()];
      unvisited_.pop_back();
      for (const u32 part : {piece.exception_table.piece, piece.cold_part}) {
        if (part != kNone) include(part);
      }
      for (const Link& link : piece.links) {
        if (link.global == nullptr) follow(piece, link);
      }
    }
    check_labels();
  }

 private:
  void include(u32 index) {
    if (!std::exchange(replacement_.decisions[index].is_in_patch, true)) unvisited_.push_back(index);
  }

  void follow(const Piece& piece, const Link& link) {
    const Landing landing = settle_landing(replacement_, piece, link);
    if (!stays_in_patch(replacement_, piece, link, landing)) return;
    const Piece& target = object_.pieces()[landing.piece];
    Decision& decision = replacement_.decisions[landing.piece];
    // clang's exception tables reach types through words that only the loader writes.
    const bool is_state =
        target.is_writable && !object_.file().section_name(piece.section).starts_with(".gcc_except_table");
    if (target.is_anonymous() && is_state && replacement_.old)
      refuse(object_.describe(piece), " refers to a variable that has no name, and whose state cannot be found");
    if (link.type == R_X86_64_PC8 && landing.offset == 0) decision.is_side_entry = decision.old != nullptr;
    if (target.is_anonymous() || decision.fate != Fate::kept) return include(landing.piece);
    // The entry for cases that cannot happen lies just past its function.
    if (!piece.is_code && landing.offset == 0) return;
    if (!has_room_for_jump(*decision.old))
      refuse(object_.describe(piece), " jumps to ", object_.describe(target), ", which is too short to replace");
    decision.fate = Fate::copied;
    include(landing.piece);
  }

  // Old frames and new ones would share the table, and each needs its own labels.
  void check_labels() const {
    for (u32 index = 0; index < object_.pieces().size(); index++) {
      const Piece& piece = object_.pieces()[index];
      if (piece.is_code || replacement_.decisions[index].old == nullptr) continue;
      for (const Link& link : piece.links) {
        if (link.landings.empty() || link.landings[0].offset == 0) continue;
        const Piece& target = object_.pieces()[link.landings[0].piece];
        if (target.is_code && replacement_.decisions[link.landings[0].piece].is_in_patch)
          refuse(object_.describe(piece), " holds labels of ", object_.describe(target), ", which changed");
      }
    }
  }

  Replacement& replacement_;
  const NewObject& object_;
  std::vector<u32> unvisited_;
};

}  // namespace

Landing settle_landing(const Replacement& replacement, const Piece& piece, const Link& link) {
  const Landing first = link.landings[0];
  const auto rival = std::ranges::find_if(link.landings, [&](Landing other) {
    return address_in_process(replacement, other) != address_in_process(replacement, first);
  });
  if (rival == link.landings.end() || means_first_landing(replacement, piece, link)) return first;
  const NewObject& object = *replacement.object;
  refuse(object.describe(piece), " has an address that may belong to ", object.describe(object.pieces()[rival->piece]),
         " or to its neighbour; compile with -fdata-sections");
}

bool stays_in_patch(const Replacement& replacement, const Piece& piece, const Link& link, Landing landing) {
  if (!address_in_process(replacement, landing)) return true;
  if (!replacement.object->pieces()[landing.piece].is_code) return false;
  return landing.offset != 0 || link.type == R_X86_64_PC8 ||
         (!piece.is_code && link.formula().base == Base::place && link.type != R_X86_64_PLT32);
}

void choose_patch_pieces(Plan& plan) {
  for (Replacement& replacement : plan.replacements) {
    const std::vector<Decision> needed = replacement.decisions;
    // A debugger would look for a function that moved at its old lines. That is worth a copy, but not a refusal.
    Replacement::for_each_named(replacement, [&](const Piece& piece, Decision& decision) {
      const bool has_moved =
          piece.is_code && decision.fate == Fate::kept && decision.old->declaration.place != piece.declaration->place;
      if (has_moved && decision.old->size >= kJumpSize && !loops_to_start(*decision.old) &&
          !plan.module.ran_at_start(decision.old->address - plan.bias))
        decision.fate = Fate::copied;
    });
    try {
      PatchChooser(replacement).run();
    } catch (const Error&) {
      std::ranges::copy(needed, replacement.decisions.begin());
      PatchChooser(replacement).run();
    }
  }
}

}  // namespace reweld
