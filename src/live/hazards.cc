// Where a thread must not be when an update is made.
//
// A thread that is inside a replaced function finishes its old code, and the calls that it makes on the way lead to new
// code. That is safe by the ABI alone, but a compiler relies on more for a callee in the same file: which registers
// it leaves alone, what it returns and writes, that it does not throw, that it needs no aligned stack. A caller whose
// instructions stayed the same relies on nothing that the new callee lacks. Any other is a hazard.
#include <algorithm>

#include "old_code.h"
#include "plan.h"
#include "refusal.h"

namespace reweld {
namespace {

// A function that calls a changed one has new properties too.
struct Callee {
  const Replacement* replacement = nullptr;
  const Decision* decision = nullptr;
  std::string name;  // Of the changed one.
};

const Decision* callee_of(const Plan& plan, const Replacement& replacement, const Link& link) {
  if (!link.is_call()) return nullptr;
  return link.global != nullptr ? plan.meaning_of(*link.global).decision
                                : &replacement.decisions[link.landings[0].piece];
}

// By the addresses that old code knows them by.
void find_callees(const Plan& plan, const Replacement& replacement, std::map<u64, Callee>& callees) {
  const std::vector<Piece>& pieces = replacement.object->pieces();
  std::multimap<const Decision*, u32> callers;
  std::vector<std::pair<u32, std::string>> affected;
  std::set<u32> seen;
  for (u32 index = 0; index < pieces.size(); index++) {
    if (replacement.decisions[index].has_new_instructions && seen.insert(index).second)
      affected.emplace_back(index, replacement.object->describe(pieces[index]));
    for (const Link& link : pieces[index].links) {
      if (const Decision* callee = callee_of(plan, replacement, link)) callers.emplace(callee, index);
    }
  }
  for (size_t done = 0; done < affected.size(); done++) {
    const auto [index, name] = affected[done];
    const Decision& decision = replacement.decisions[index];
    if (decision.old != nullptr) {
      callees[decision.old->address] = {&replacement, &decision, name};
      for (const u64 entry : decision.old->side_entries) callees[entry] = {&replacement, &decision, name};
    }
    for (auto [caller, end] = callers.equal_range(&decision); caller != end; ++caller) {
      if (seen.insert(caller->second).second) affected.emplace_back(caller->second, name);
    }
  }
}

// Whether the caller's current code is ready for an exception from the callee.
bool now_has_handler(const Plan& plan, const OldCode& caller, const Callee& callee) {
  const Replacement& replacement = *callee.replacement;
  const NewObject& object = *replacement.object;
  for (u32 index = 0; index < object.pieces().size(); index++) {
    const Piece& piece = object.pieces()[index];
    if (piece.exception_table.piece == kNone || std::ranges::count(replacement.decisions[index].keys, caller.key) == 0)
      continue;
    const Bytes table = object.bytes_of(object.pieces()[piece.exception_table.piece]);
    return std::ranges::any_of(piece.links, [&](const Link& link) {
      return callee_of(plan, replacement, link) == callee.decision && has_landing_pad(table, link.instruction.offset);
    });
  }
  return false;
}

void add_hazard(Plan& plan, const Entity& code, const std::string& reason, bool only_if_misaligned = false) {
  if (plan.module.switches_stacks() && !only_if_misaligned)
    refuse(reason, ", as far as can be told of a program that switches stacks");
  plan.hazards.push_back({{code.current, code.size}, reason, only_if_misaligned});
  if (code.cold_part.size != 0) plan.hazards.push_back({code.cold_part, reason, only_if_misaligned});
}

// Removed functions stay as they are, so what they call counts too.
std::vector<Call> calls_through(const Entity& function, const std::map<u64, const Entity*>& abandoned) {
  std::vector<Call> calls = calls_of(function);
  std::set<u64> seen;
  for (size_t done = 0; done < calls.size(); done++) {
    const auto found = abandoned.find(calls[done].callee);
    if (found == abandoned.end() || !seen.insert(found->first).second) continue;
    for (const Call& call : calls_of(*found->second)) calls.push_back(call);
  }
  return calls;
}

void list_old_code(Plan& plan) {
  plan.old_code = plan.before.old_code;
  for (OldCode& code : plan.old_code) {
    const auto now = plan.definitions.find(code.key);
    code.has_diverged |=
        plan.removed.contains(code.key) ||
        (now != plan.definitions.end() && (now->second->has_new_instructions || now->second->fate == Fate::fresh));
  }
  std::map<u64, const Entity*> abandoned;
  std::vector<OldCode> added;
  for (const std::shared_ptr<const Unit>& unit : plan.replaced_units) {
    for (const Hash key : unit->members) {
      const Entity& entity = plan.before.entities.at(key);
      const auto now = plan.definitions.find(key);
      const bool is_abandoned = now == plan.definitions.end() || now->second->fate == Fate::fresh;
      if (entity.kind != PieceKind::function || (!is_abandoned && now->second->fate == Fate::kept)) continue;
      if (is_abandoned) abandoned[entity.address] = &entity;
      added.push_back({key, entity, unit->is_optimised, is_abandoned || now->second->has_new_instructions, unit->id});
    }
  }
  for (OldCode& code : added) {
    code.calls = calls_through(code.entity, abandoned);
    plan.old_code.push_back(std::move(code));
  }
}

void check_calls(Plan& plan, const OldCode& code, const std::map<u64, Callee>& callees) {
  const std::string running = concat(code.entity.describe(), " is running");
  for (const Call& call : code.calls) {
    const auto outmoded = plan.outmoded.find(call.callee);
    if (outmoded != plan.outmoded.end())
      return add_hazard(plan, code.entity, concat(outmoded->second, ", and its old caller ", running));
  }
  for (const Call& call : code.has_diverged ? code.calls : std::vector<Call>{}) {
    const auto found = callees.find(call.callee);
    if (found == callees.end() || found->second.replacement->unit != code.unit) continue;
    const Callee& callee = found->second;
    const std::string reason =
        concat("the old code of ", running, ", and was compiled to rely on the old ", callee.name);
    if (code.is_optimised || (!call.has_handler && now_has_handler(plan, code, callee)))
      return add_hazard(plan, code.entity, reason);
    add_hazard(plan, code.entity, reason, true);
  }
}

}  // namespace

void find_hazards(Plan& plan) {
  list_old_code(plan);
  std::map<u64, Callee> callees;
  for (const Replacement& replacement : plan.replacements) find_callees(plan, replacement, callees);
  for (const OldCode& code : plan.old_code) check_calls(plan, code, callees);

  plan.for_each_named([&](const Replacement& replacement, const Piece& piece, const Decision& decision) {
    if (!piece.is_code || decision.old == nullptr || decision.fate == Fate::kept) return;
    const Entity& old = *decision.old;
    if (old.current != old.address && std::ranges::count(old.side_entries, old.current) == 0) return;
    const std::string reason = concat(replacement.object->describe(piece),
                                      " keeps running its first bytes, where the jump to its new code would go");
    plan.hazards.push_back({{old.current + 1, kJumpSize - 1}, reason});
    if (loops_to_start(old)) add_hazard(plan, old, reason);
  });
}

}  // namespace reweld
