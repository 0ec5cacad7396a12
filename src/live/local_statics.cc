// A static in a C++ function is initialised when it is first reached, and a *guard* variable says whether it has been.
// Its initialiser is the code between the calls that take and release the guard. That code may change only if the
// guard is still clear. A thread-local has a guard in each thread and no such calls, and its code may not change.
#include <algorithm>
#include <functional>

#include "compare.h"
#include "old_code.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

constexpr std::string_view kGuardPrefix = "_ZGVZ";

std::string variable_of(std::string_view guard) { return concat("_ZZ", guard.substr(kGuardPrefix.size())); }

// One version of a function.
struct GuardedCode {
  std::vector<Instruction> instructions;
  // The offsets of the instructions that refer to a symbol.
  std::function<std::vector<u32>(std::string_view symbol, std::optional<u64> address)> uses_of;

  [[nodiscard]] auto from(i64 offset) const {
    return std::ranges::lower_bound(instructions, offset, {}, &Instruction::offset);
  }

  // Empty if it does not use the guard.
  [[nodiscard]] std::span<const Instruction> initialiser(std::string_view guard, u64 address) const {
    const std::vector<u32> uses = uses_of(guard, address);
    if (uses.size() < 2) return {};
    const auto first_after = [&](std::string_view function, u32 offset) -> std::optional<u32> {
      const std::vector<u32> calls = uses_of(function, std::nullopt);
      const auto found = std::ranges::upper_bound(calls, offset);
      return found == calls.end() ? std::nullopt : std::optional(*found);
    };
    // The first use tests it. With -fno-threadsafe-statics there are no calls, and the second use sets it.
    const std::optional<u32> acquire = first_after("__cxa_guard_acquire", uses[1]);
    if (!acquire) return {from(uses[0]), from(uses[1])};
    // An optimiser may put the rest of the function between that call and the initialiser.
    i64 start = path_for_flag({from(*acquire), instructions.end()}, true).value_or(0);
    if (start <= *acquire || start > instructions.back().offset) start = *acquire;
    return {from(start), from(first_after("__cxa_guard_release", start).value_or(kNone))};
  }

  // From where a clear guard leads, until both it and the variable are set. All of the code if that cannot be told.
  [[nodiscard]] std::span<const Instruction> thread_initialiser(std::string_view guard) const {
    const std::vector<u32> uses = uses_of(guard, std::nullopt);
    const std::optional<i64> start = path_for_flag({from(uses.at(0)), instructions.end()}, false);
    if (!start) return instructions;
    const std::vector<u32> stores = uses_of(variable_of(guard), std::nullopt);
    const auto store = std::ranges::lower_bound(stores, *start);
    const auto setting = std::ranges::lower_bound(uses, *start);
    // An optimiser may set them in either order, or keep the guard's address in a register.
    if (setting != uses.end()) return {from(*start), from(std::max(*setting, store != stores.end() ? *store : 0)) + 1};
    if (store == stores.end()) return instructions;
    return {from(*start),
            std::ranges::find(from(*store), instructions.end(), Instruction::Role::jump, &Instruction::role)};
  }
};

std::string_view symbol_named_by(const NewObject& object, const Link& link) {
  return link.global != nullptr ? link.global->name : object.symbol_of(object.pieces()[link.landings[0].piece]);
}

GuardedCode new_guarded_code(const NewObject& object, const RelaxedCode& code) {
  return {code.instructions, [&](std::string_view symbol, std::optional<u64>) {
            std::vector<u32> offsets;
            for (const auto& [at, field] : code.fields) {
              // Any thread-local may be named to find its module's block.
              if (field.formula.term == Term::got_module || symbol_named_by(object, *field.link) != symbol) continue;
              offsets.push_back(std::ranges::upper_bound(code.instructions, at, {}, &Instruction::end)->offset);
            }
            return offsets;
          }};
}

GuardedCode old_guarded_code(const Plan& plan, const Entity& function) {
  const std::vector<Instruction> code = instructions_of(function.home, {function.current, function.size});
  return {code, [&, code](std::string_view symbol, std::optional<u64> address) {
            std::vector<u64> addresses;
            if (address) addresses.push_back(*address);
            if (const GlobalPlace* place = plan.module.global(hash_text(symbol))) {
              for (const u64 way : {place->address, place->plt, place->got_address}) {
                if (way != 0) addresses.push_back(plan.bias + way);
              }
            }
            const auto& sites = function.home.image->import_sites;
            std::vector<u32> offsets;
            for (const Instruction& instruction : code) {
              const auto site = sites.find(function.current + instruction.distance_at);
              if ((instruction.distance_at != 0 && site != sites.end() && site->second.symbol == symbol) ||
                  std::ranges::any_of(addresses, [&](u64 one) { return mentions(instruction, function.current, one); }))
                offsets.push_back(instruction.offset);
            }
            return offsets;
          }};
}

std::vector<Instruction> without_padding(std::span<const Instruction> code) {
  std::vector<Instruction> kept(code.begin(), code.end());
  std::erase_if(kept, [](const Instruction& instruction) { return instruction.role == Instruction::Role::padding; });
  return kept;
}

void check_initialisers(Plan& plan, Replacement& replacement, const Piece& piece, const Entity& old) {
  const NewObject& object = *replacement.object;
  std::map<std::string_view, const Link*> guards;
  for (const Link& link : piece.links) {
    const std::string_view symbol = symbol_named_by(object, link);
    if (symbol.starts_with(kGuardPrefix) && link.formula().term != Term::got_module) guards[symbol] = &link;
  }
  if (guards.empty()) return;
  Comparer comparer(plan, replacement);
  const RelaxedCode code = comparer.relax(&piece - object.pieces().data());
  const GuardedCode now = new_guarded_code(object, code);
  const GuardedCode before = old_guarded_code(plan, old);
  const auto is_same = [&](const Instruction& one, const Instruction& other) {
    return comparer.does_the_same(code, one, other);
  };
  // Then other registers or locals are no side effect of an edit elsewhere.
  const auto is_only_change = [&](std::span<const Instruction> part) {
    return !part.empty() &&
           comparer.compare(code.piece, old, {part[0].offset, part.back().end() - part[0].offset}) == Difference::none;
  };

  for (const auto& [guard, link] : guards) {
    const std::optional<u64> address = plan.address_of(replacement, *link);
    if (!address) continue;
    const std::string change =
        concat("the initialiser of ", demangle(variable_of(guard)), " in ", object.describe(piece), " changed");
    // If the old code does not use the guard, an optimiser has brought it from another function.
    if (!is_thread_local(link->formula().term)) {
      const std::span<const Instruction> part = now.initialiser(guard, *address);
      const std::span<const Instruction> old_part = before.initialiser(guard, *address);
      if (!old_part.empty() &&
          (!std::ranges::equal(without_padding(part), without_padding(old_part), is_same) || is_only_change(part)))
        plan.expectations.push_back({*address, {0}, change + ", and has already run"});
      continue;
    }
    // Old code has a mere number for such a guard, so it is searched for the new instructions.
    const std::vector<Instruction> old_code = without_padding(before.instructions);
    const auto was_there = [&](std::span<const Instruction> part) {
      const std::vector<Instruction> wanted = without_padding(part);
      const auto found = std::search(old_code.begin(), old_code.end(), wanted.begin(), wanted.end(),
                                     [&](auto& other, auto& one) { return is_same(one, other); });
      return !wanted.empty() && found != old_code.end();
    };
    const bool was_used = std::ranges::any_of(now.uses_of(guard, address), [&](u32 use) {
      return was_there({std::ranges::find(now.instructions, use, &Instruction::offset), 1});
    });
    if (!was_used) continue;
    const std::span<const Instruction> part = now.thread_initialiser(guard);
    if (!was_there(part) || is_only_change(part)) refuse(change, ", and may have run in some thread");
  }
}

}  // namespace

void check_local_statics(Plan& plan) {
  plan.for_each_named([&](Replacement& replacement, const Piece& piece, const Decision& decision) {
    if (piece.is_code && decision.fate == Fate::changed) check_initialisers(plan, replacement, piece, *decision.old);
  });
}

}  // namespace reweld
