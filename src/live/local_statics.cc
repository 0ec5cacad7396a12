// A static in a C++ function is initialised when it is first reached, and a *guard* variable says whether it has been.
// Its initialiser is the code between the calls that take and release the guard. That code may change only if the
// guard is still clear.
#include <algorithm>
#include <functional>

#include "compare.h"
#include "old_code.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

constexpr std::string_view kGuardPrefix = "_ZGVZ";

// One version of a function.
struct GuardedCode {
  std::vector<Instruction> instructions;
  // The offsets of the instructions that refer to a symbol.
  std::function<std::vector<u32>(std::string_view symbol, std::optional<u64> address)> uses_of;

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
    const std::optional<u32> start = first_after("__cxa_guard_acquire", uses[1]);
    const u32 end = start ? first_after("__cxa_guard_release", *start).value_or(kNone) : uses[1];
    return {std::ranges::lower_bound(instructions, start.value_or(uses[0]), {}, &Instruction::offset),
            std::ranges::lower_bound(instructions, end, {}, &Instruction::offset)};
  }
};

std::string_view symbol_named_by(const NewObject& object, const Link& link) {
  return link.global != nullptr ? link.global->name : object.symbol_of(object.pieces()[link.landings[0].piece]);
}

GuardedCode new_guarded_code(const NewObject& object, const Piece& piece) {
  return {decode_instructions(object.bytes_of(piece)).value(), [&](std::string_view symbol, std::optional<u64>) {
            std::vector<u32> offsets;
            for (const Link& link : piece.links) {
              if (symbol_named_by(object, link) == symbol) offsets.push_back(link.instruction.offset);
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

}  // namespace

void check_local_statics(Plan& plan) {
  plan.for_each_named([&](Replacement& replacement, const Piece& piece, const Decision& decision) {
    if (!piece.is_code || decision.fate != Fate::changed) return;
    const NewObject& object = *replacement.object;
    std::map<u64, std::string_view> guards;
    for (const Link& link : piece.links) {
      const std::string_view symbol = symbol_named_by(object, link);
      if (!symbol.starts_with(kGuardPrefix) || is_thread_local(link.formula().term)) continue;
      if (const std::optional<u64> address = plan.address_of(replacement, link)) guards[*address] = symbol;
    }
    if (guards.empty()) return;
    const GuardedCode now = new_guarded_code(object, piece);
    const GuardedCode before = old_guarded_code(plan, *decision.old);
    for (const auto& [address, guard] : guards) {
      const std::span<const Instruction> old_part = before.initialiser(guard, address);
      const u32 index = &piece - object.pieces().data();
      // Without an old part, an optimiser has brought it from another function.
      if (old_part.empty() ||
          Comparer(plan, replacement).does_the_same(index, now.initialiser(guard, address), old_part))
        continue;
      const std::string variable = demangle(concat("_ZZ", guard.substr(kGuardPrefix.size())));
      plan.expectations.push_back(
          {address,
           {0},
           concat("the initialiser of ", variable, " in ", object.describe(piece), " changed, and has already run")});
    }
  });
}

}  // namespace reweld
