// Keeps the symbols' lists of xrefs equal to the inputs' lists of uses.
#include <algorithm>

#include "reweld/resolve/steps.h"
#include "reweld/resolve/use_list.h"

namespace reweld {
namespace {

Xref xref_of(InputId id, const Use& use) { return {id, use.roles, use.common}; }

void open_all(Program& program) {
  const std::vector<InputId>& ids = program.inputs.in_order();
  std::vector<UseList> lists(ids.size());
  program.workers.for_each(ids.size(), [&](size_t i) { lists[i] = read_uses(program, ids[i]); });
  intern_all(program, lists);
  for (UseList& list : lists) program.add_open(std::move(list.input));
}

void withdraw(Program& program, InputId id, const Use& use, std::vector<SymbolId>& weakened) {
  program.symbols.remove_xref(use.symbol, xref_of(id, use));
  if (use.roles.has_any(kDemands)) weakened.push_back(use.symbol);
}

std::vector<u32> ordered_by_symbol(std::span<const Use> uses, size_t first) {
  std::vector<u64> keys;
  keys.reserve(uses.size() - first);
  for (size_t i = first; i < uses.size(); i++) keys.push_back(index_of(uses[i].symbol) << 32 | i);
  std::ranges::sort(keys);
  return {keys.begin(), keys.end()};
}

void continue_use(Program& program, InputId id, const Use& old, Use& use, std::vector<SymbolId>& weakened) {
  use.roles = use.roles.replaced(kFindings, old.roles);
  if (xref_of(id, use) == xref_of(id, old)) return;
  program.symbols.replace_xref(use.symbol, xref_of(id, old), xref_of(id, use));
  if (old.roles.has_any(kDemands | Role::variable)) weakened.push_back(use.symbol);
}

// Most uses keep their distance from the list's start or end. That saves reading scattered pages of the index.
SymbolId symbol_for(SymbolTable& symbols, std::span<const UseList::Name> names, size_t i, std::span<const Use> old) {
  for (const size_t guess : {i, i + old.size() - names.size()}) {
    if (guess < old.size() && symbols[old[guess].symbol].name_hash == names[i].hash) return old[guess].symbol;
  }
  return symbols.intern(names[i].text, names[i].hash);
}

void open_again(Program& program, InputId id, std::vector<SymbolId>& weakened) {
  UseList list = read_uses(program, id);
  std::vector<Use>& uses = list.input->uses;
  const std::span<const Use> old = program.stored_uses_of(id);
  const bool same_as_before = !program.inputs.is_fresh(id) && !(id == InputId::linker && program.exports_changed);
  for (size_t i = 0; i < uses.size(); i++) {
    uses[i].symbol = same_as_before ? old[i].symbol : symbol_for(program.symbols, list.names, i, old);
  }

  size_t same = 0;
  for (; same < std::min(old.size(), uses.size()) && old[same].symbol == uses[same].symbol; same++) {
    continue_use(program, id, old[same], uses[same], weakened);
  }
  const std::vector<u32> old_rest = ordered_by_symbol(old, same);
  auto next_old = old_rest.begin();
  for (const u32 i : ordered_by_symbol(uses, same)) {
    while (next_old != old_rest.end() && old[*next_old].symbol < uses[i].symbol)
      withdraw(program, id, old[*next_old++], weakened);
    if (next_old != old_rest.end() && old[*next_old].symbol == uses[i].symbol) {
      continue_use(program, id, old[*next_old++], uses[i], weakened);
    } else {
      program.symbols.add_xref(uses[i].symbol, xref_of(id, uses[i]));
    }
  }
  while (next_old != old_rest.end()) withdraw(program, id, old[*next_old++], weakened);
  program.add_open(std::move(list.input));
}

// What a library's references load, and whether they are checked, depends on the names of all libraries.
void reconsider_library_references(Program& program, std::vector<SymbolId>& weakened) {
  for (const InputId id : program.inputs.in_order()) {
    if (program.inputs[id].kind != InputKind::shared_library) continue;
    for (const Use& use : program.uses_of(id)) {
      if (!use.roles.has(Role::strong_reference)) continue;
      program.symbols.touch(use.symbol);
      weakened.push_back(use.symbol);
    }
  }
}

}  // namespace

std::vector<SymbolId> open_fresh_inputs(Program& program) {
  std::vector<SymbolId> weakened;
  if (program.previous == nullptr) {
    open_all(program);
    return weakened;
  }
  bool libraries_changed = false;
  for (const InputId id : program.inputs.removed()) {
    for (const Use& use : program.stored_uses_of(id)) withdraw(program, id, use, weakened);
    libraries_changed = libraries_changed || program.inputs.before(id).kind == InputKind::shared_library;
  }
  for (const InputId id : program.inputs.fresh()) {
    open_again(program, id, weakened);
    libraries_changed = libraries_changed || program.inputs[id].kind == InputKind::shared_library;
  }
  if (libraries_changed) reconsider_library_references(program, weakened);
  reopen(program, InputId::linker);
  return weakened;
}

void reopen(Program& program, InputId id) {
  if (program.find_open(id) != nullptr || !program.inputs[id].loaded) return;
  std::vector<SymbolId> weakened;
  open_again(program, id, weakened);
}

}  // namespace reweld
