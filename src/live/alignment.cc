// A variable stays where the process has it, whatever alignment the source now asks for. An optimiser also raises that
// of one which it wants to reach with vector instructions. Objects do not record that, so the instructions must tell.
#include <algorithm>

#include "plan.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

[[noreturn]] void refuse_place_of(const std::string& name) {
  refuse("the new code needs a stricter alignment of ", name, " than the program has for it");
}

// The data whose address the link takes, if it is this object's own.
u32 own_piece_at(const NewObject& object, const Piece& function, const Link& link) {
  if (link.global == nullptr) return link.landings[0].piece;
  if (!link.global->is_own) return kNone;
  return object.landing_of(object.file().relocations(function.section)[link.relocation].symbol, 0).piece;
}

bool is_aligned_in_object(const NewObject& object, const Piece& piece, u64 alignment) {
  const u64 of_section = piece.section != 0 ? u64{object.file().sections()[piece.section].alignment}
                                            : u64{object.file().symbols()[piece.symbols.back()].value};
  return of_section >= alignment && piece.extent.offset % alignment == 0;
}

// A thread-local's address is an offset, in a block that is only as aligned as its strictest old member.
bool has_declared_alignment(const Piece& piece, const Entity& old) {
  const u64 alignment = piece.declaration->alignment;
  return alignment <= old.declaration.alignment ||
         (old.kind != PieceKind::thread_variable && old.address % alignment == 0);
}

void check_accesses(const Plan& plan, const Replacement& replacement, const Piece& function) {
  const NewObject& object = *replacement.object;
  std::map<u32, u64> through_pointers = aligned_accesses(object.bytes_of(function));
  for (const Link& link : function.links) {
    const auto access = through_pointers.find(link.instruction.offset);
    if (access == through_pointers.end() || link.instruction.access_size == 0) continue;
    const std::optional<u64> start = plan.address_of(replacement, link);
    const i64 offset = link.global != nullptr ? link.global_offset : link.landings[0].offset;
    if (start && link.formula().term == Term::address && (*start + offset) % access->second != 0) {
      refuse_place_of(link.global != nullptr ? demangle(link.global->name)
                                             : object.describe(object.pieces()[link.landings[0].piece]));
    }
    through_pointers.erase(access);
  }

  // The others may concern any data whose address the function takes.
  u64 alignment = 1;
  for (const auto& [offset, needed] : through_pointers) alignment = std::max(alignment, needed);
  for (const Link& link : function.links) {
    const bool takes_address = link.instruction.access_size == 0 || link.formula().term != Term::address;
    const u32 index = takes_address ? own_piece_at(object, function, link) : kNone;
    if (index == kNone || replacement.decisions[index].old == nullptr) continue;
    const Piece& data = object.pieces()[index];
    if (!data.is_code && data.extent.size >= alignment && is_aligned_in_object(object, data, alignment) &&
        replacement.decisions[index].old->address % alignment != 0)
      refuse_place_of(object.describe(data));
  }
}

}  // namespace

void check_alignments(const Plan& plan) {
  for (const Replacement& replacement : plan.replacements) {
    for (size_t index = 0; index < replacement.decisions.size(); index++) {
      const Piece& piece = replacement.object->pieces()[index];
      const Decision& decision = replacement.decisions[index];
      if (piece.is_code && (decision.fate == Fate::changed || decision.fate == Fate::fresh))
        check_accesses(plan, replacement, piece);
      if (decision.old != nullptr && !has_declared_alignment(piece, *decision.old))
        refuse_place_of(replacement.object->describe(piece));
    }
  }
}

}  // namespace reweld
