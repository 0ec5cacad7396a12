// Lambdas and closures are numbered, so adding, removing or moving one gives the symbols of the others new meanings.
#include <algorithm>

#include "compare.h"
#include "refusal.h"
#include "reweld/base/demangle.h"

namespace reweld {
namespace {

// A function that is part of a lambda or closure, or is made for one by a template.
struct Closure {
  std::string name;
  std::string owner;  // All of its name that comes before its number. Empty if it is no closure after all.
  const Entity* old = nullptr;
  const Replacement* replacement = nullptr;  // Null if it was removed.
  u32 piece = 0;

  explicit Closure(std::string_view symbol) : name(demangle(symbol, Detail::with_parameters)) {
    size_t start = std::string::npos;
    for (const char* mark : {"{lambda", "'lambda", "$_", "{{closure}}", "{closure"})
      start = std::min(start, name.find(mark));
    if (start != std::string::npos) owner = name.substr(0, start + 1);
  }

  [[nodiscard]] bool is_fresh() const { return replacement && replacement->decisions[piece].fate == Fate::fresh; }

  [[nodiscard]] std::string name_without_numbers() const {
    std::string text;
    for (const char letter : name) {
      const bool is_number = letter >= '0' && letter <= '9' && (text.ends_with('#') || text.ends_with("'lambda"));
      if (!is_number) text += letter;
    }
    return text;
  }
};

// Whether a changed or fresh closure may be what the process knows as the other.
bool may_continue(const Plan& plan, const Closure& one, const Closure& other) {
  const bool is_removed = other.replacement == nullptr;
  if (!one.is_fresh()) {
    if (is_removed || other.is_fresh()) return true;
    Replacement scratch = *one.replacement;  // Comparing notes what it finds.
    return Comparer(plan, scratch).compare(one.piece, *other.old) == Difference::none;
  }
  // clang numbers them through the whole file.
  if (is_removed)
    return one.owner.ends_with('$') ||
           (one.name != other.name && one.name_without_numbers() == other.name_without_numbers());
  // What a lambda captures is part of its functions' types, so two that change places both start afresh.
  return one.old != nullptr && other.old != nullptr && other.is_fresh() &&
         one.replacement->object->pieces()[one.piece].declaration->type == other.old->declaration.type;
}

}  // namespace

void check_closures(Plan& plan) {
  std::map<std::string, std::vector<Closure>> by_owner;
  for (const Hash key : plan.removed) {
    const Entity& entity = plan.before.entities.at(key);
    if (entity.kind != PieceKind::function) continue;
    const Closure closure(entity.declaration.symbol);
    by_owner[closure.owner].push_back(closure);
  }
  plan.for_each_named([&](const Replacement& replacement, const Piece& piece, const Decision& decision) {
    if (!piece.is_code || decision.fate == Fate::kept) return;
    Closure closure(replacement.object->symbol_of(piece));
    const auto namesake = plan.before.entities.find(decision.keys[0]);
    closure.old = namesake != plan.before.entities.end() ? &namesake->second : decision.old;
    closure.replacement = &replacement;
    closure.piece = &piece - replacement.object->pieces().data();
    by_owner[closure.owner].push_back(closure);
  });
  by_owner.erase("");
  for (const auto& [owner, closures] : by_owner) {
    for (const Closure& one : closures) {
      const auto is_rival = [&](const Closure& other) { return &other != &one && may_continue(plan, one, other); };
      if (one.replacement == nullptr || std::ranges::none_of(closures, is_rival)) continue;
      const NewObject& object = *one.replacement->object;
      refuse("closures were added, removed or reordered, so ", object.describe(object.pieces()[one.piece]),
             " may not be the one that the program holds");
    }
  }
}

}  // namespace reweld
