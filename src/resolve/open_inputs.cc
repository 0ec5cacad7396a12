// Keeps the symbols' lists of xrefs equal to the inputs' lists of uses.
#include <algorithm>

#include "reweld/resolve/steps.h"
#include "reweld/resolve/use_list.h"

namespace reweld {
namespace {

Xref xref_of(InputId id, const Use& use) { return {id, use.roles, use.common}; }

void open_all(const Program& program, OpenInputs& open, SymbolTable& symbols) {
  const std::vector<InputId>& ids = program.inputs.in_order();
  std::vector<UseList> lists(ids.size());
  program.workers.for_each(ids.size(), [&](size_t i) { lists[i] = read_uses(program, ids[i]); });
  intern_all(lists, program.workers, symbols);
  for (UseList& list : lists) open.add(std::move(list.input));
}

std::vector<u32> ordered_by_symbol(std::span<const Use> uses, size_t first) {
  std::vector<u64> keys;
  keys.reserve(uses.size() - first);
  for (size_t i = first; i < uses.size(); i++) keys.push_back(index_of(uses[i].symbol) << 32 | i);
  std::ranges::sort(keys);
  return {keys.begin(), keys.end()};
}

// Most uses keep their distance from the list's start or end. That saves reading scattered pages of the index, and of
// the names: a use with the same place and hash as before is taken to have the same name.
SymbolId symbol_for(SymbolTable& symbols, std::span<const UseList::Name> names, size_t i, std::span<const Use> old) {
  for (const size_t guess : {i, i + old.size() - names.size()}) {
    if (guess < old.size() && symbols[old[guess].symbol].name_hash == names[i].hash) return old[guess].symbol;
  }
  return symbols.intern(names[i].text, names[i].hash);
}

// Edits the xrefs where the uses of a patch's inputs differ from the stored ones.
struct XrefEditor {
  const Program& program;
  SymbolTable& symbols;
  std::vector<SymbolId> weakened;

  void withdraw(InputId id, const Use& use) {
    symbols.remove_xref(use.symbol, xref_of(id, use));
    if (use.roles.has_any(kDemands)) weakened.push_back(use.symbol);
  }

  void continue_use(InputId id, const Use& old, Use& use) {
    use.roles = use.roles.replaced(kFindings, old.roles);
    if (xref_of(id, use) == xref_of(id, old)) return;
    symbols.replace_xref(use.symbol, xref_of(id, old), xref_of(id, use));
    if (old.roles.has_any(kDemands | Role::variable)) weakened.push_back(use.symbol);
  }

  std::unique_ptr<OpenInput> adopt(InputId id, UseList list) {
    std::vector<Use>& uses = list.input->uses;
    const std::span<const Use> old = program.stored_uses_of(id);
    for (size_t i = 0; i < uses.size(); i++) uses[i].symbol = symbol_for(symbols, list.names, i, old);

    size_t same = 0;
    for (; same < std::min(old.size(), uses.size()) && old[same].symbol == uses[same].symbol; same++) {
      continue_use(id, old[same], uses[same]);
    }
    const std::vector<u32> old_rest = ordered_by_symbol(old, same);
    auto next_old = old_rest.begin();
    for (const u32 i : ordered_by_symbol(uses, same)) {
      while (next_old != old_rest.end() && old[*next_old].symbol < uses[i].symbol) withdraw(id, old[*next_old++]);
      if (next_old != old_rest.end() && old[*next_old].symbol == uses[i].symbol) {
        continue_use(id, old[*next_old++], uses[i]);
      } else {
        symbols.add_xref(uses[i].symbol, xref_of(id, uses[i]));
      }
    }
    while (next_old != old_rest.end()) withdraw(id, old[*next_old++]);
    return std::move(list.input);
  }

  // What a library's references load, and whether they are checked, depends on the names of all libraries.
  void reconsider_library_references() {
    for (const InputId id : program.inputs.in_order()) {
      if (program.inputs[id].kind != InputKind::shared_library) continue;
      for (const Use& use : program.uses_of(id)) {
        if (!use.roles.has(Role::strong_reference)) continue;
        symbols.touch(use.symbol);
        weakened.push_back(use.symbol);
      }
    }
  }
};

}  // namespace

std::vector<SymbolId> open_fresh_inputs(const Program& program, OpenInputs& open, SymbolTable& symbols) {
  if (program.previous == nullptr) {
    open_all(program, open, symbols);
    return {};
  }
  XrefEditor editor{program, symbols};
  bool libraries_changed = false;
  for (const InputId id : program.inputs.removed()) {
    for (const Use& use : program.stored_uses_of(id)) editor.withdraw(id, use);
    libraries_changed = libraries_changed || program.inputs.before(id).kind == InputKind::shared_library;
  }
  const std::vector<InputId>& fresh = program.inputs.fresh();
  std::vector<UseList> lists(fresh.size());
  // The members of an archive share its mapping.
  for (const InputId id : fresh) {
    if (id != InputId::linker) std::ignore = program.inputs.content_of(id);
  }
  program.workers.for_each(fresh.size(), [&](size_t i) { lists[i] = read_uses(program, fresh[i]); });
  for (size_t i = 0; i < fresh.size(); i++) {
    const InputId id = fresh[i];
    open.add(editor.adopt(id, std::move(lists[i])));
    libraries_changed = libraries_changed || program.inputs[id].kind == InputKind::shared_library;
  }
  if (libraries_changed) editor.reconsider_library_references();
  // The linker's own input is always open. Its uses include the names of the versions.
  if (program.exports_changed) open.add(editor.adopt(InputId::linker, read_uses(program, InputId::linker)));
  reopen(program, InputId::linker, open);
  return std::move(editor.weakened);
}

void reopen(const Program& program, InputId id, OpenInputs& open) {
  if (open.find(id) != nullptr || !program.inputs[id].loaded) return;
  std::unique_ptr<OpenInput> input = read_uses(program, id).input;
  const std::span<const Use> stored = program.stored_uses_of(id);
  auto declared = [](const Use& use) { return use.roles.replaced(kFindings, {}); };
  if (!std::ranges::equal(input->uses, stored, {}, declared, declared))
    give_up("the symbols of ", program.inputs.name_of(id), " are not the recorded ones");
  std::ranges::copy(stored, input->uses.begin());
  open.add(std::move(input));
}

void set_roles(SymbolTable& symbols, OpenInput& input, u32 use, Roles mask, Roles roles) {
  Use& entry = input.uses[use];
  const Xref old = xref_of(input.id, entry);
  entry.roles = entry.roles.replaced(mask, roles);
  if (entry.roles == old.roles) return;
  if (input.xref_positions.empty()) return symbols.replace_xref(entry.symbol, old, xref_of(input.id, entry));
  symbols.set_xref(input.xref_positions[use], xref_of(input.id, entry));
}

}  // namespace reweld
