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

// Gives each use its symbol, and returns those whose names are new. Most uses keep their distance from the list's start
// or end. That saves reading scattered pages of the index, and of the names: a use with the same place and hash as
// before is taken to have the same name.
std::vector<u32> find_known_symbols(const SymbolTable& symbols, UseList& list, std::span<const Use> old) {
  std::vector<u32> unknown;
  for (u32 i = 0; i < list.names.size(); i++) {
    const auto [text, hash] = list.names[i];
    std::optional<SymbolId> id;
    for (const size_t guess : {size_t{i}, i + old.size() - list.names.size()}) {
      if (!id && guess < old.size() && symbols[old[guess].symbol].name_hash == hash) id = old[guess].symbol;
    }
    if (!id) {
      id = symbols.find(hash);
      if (id) symbols.require_name(*id, text);
    }
    if (!id) unknown.push_back(i);
    list.input->uses[i].symbol = id.value_or(SymbolId{});
  }
  return unknown;
}

// One of the two is null if the use is new or gone.
struct ChangedUse {
  const Use* old;
  const Use* now;
};

// A use that continues takes over what the previous link found out about it.
std::vector<ChangedUse> compare_uses(std::span<const Use> old, std::span<Use> uses) {
  std::vector<ChangedUse> changes;
  const auto continue_use = [&](const Use& before, Use& use) {
    use.roles = use.roles.replaced(kFindings, before.roles);
    if (xref_of({}, use) != xref_of({}, before)) changes.push_back({&before, &use});
  };
  size_t same = 0;
  for (; same < std::min(old.size(), uses.size()) && old[same].symbol == uses[same].symbol; same++)
    continue_use(old[same], uses[same]);
  const std::vector<u32> old_rest = ordered_by_symbol(old, same);
  auto next_old = old_rest.begin();
  for (const u32 i : ordered_by_symbol(uses, same)) {
    while (next_old != old_rest.end() && old[*next_old].symbol < uses[i].symbol)
      changes.push_back({&old[*next_old++], nullptr});
    if (next_old != old_rest.end() && old[*next_old].symbol == uses[i].symbol) {
      continue_use(old[*next_old++], uses[i]);
    } else {
      changes.push_back({nullptr, &uses[i]});
    }
  }
  while (next_old != old_rest.end()) changes.push_back({&old[*next_old++], nullptr});
  return changes;
}

// Edits the xrefs where the uses of a patch's inputs differ from the stored ones.
struct XrefEditor {
  const Program& program;
  SymbolTable& symbols;
  std::vector<SymbolId> weakened;

  void apply(InputId id, ChangedUse change) {
    const auto [old, now] = change;
    if (old == nullptr) return symbols.add_xref(now->symbol, xref_of(id, *now));
    now == nullptr ? symbols.remove_xref(old->symbol, xref_of(id, *old))
                   : symbols.replace_xref(now->symbol, xref_of(id, *old), xref_of(id, *now));
    if (old->roles.has_any(now == nullptr ? kDemands : kDemands | Role::variable)) weakened.push_back(old->symbol);
  }

  // Threads read the table and compare, and only the few changes are made in order.
  void adopt(std::span<const InputId> ids, OpenInputs& open) {
    std::vector<UseList> lists(ids.size());
    std::vector<std::vector<u32>> unknown(ids.size());
    program.workers.for_each(ids.size(), [&](size_t i) {
      lists[i] = read_uses(program, ids[i]);
      unknown[i] = find_known_symbols(symbols, lists[i], program.stored_uses_of(ids[i]));
    });
    for (size_t i = 0; i < ids.size(); i++) {
      for (const u32 use : unknown[i])
        lists[i].input->uses[use].symbol = symbols.intern(lists[i].names[use].text, lists[i].names[use].hash);
    }
    std::vector<std::vector<ChangedUse>> changes(ids.size());
    program.workers.for_each(
        ids.size(), [&](size_t i) { changes[i] = compare_uses(program.stored_uses_of(ids[i]), lists[i].input->uses); });
    for (size_t i = 0; i < ids.size(); i++) {
      for (const ChangedUse change : changes[i]) apply(ids[i], change);
      open.add(std::move(lists[i].input));
    }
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
    for (const Use& use : program.stored_uses_of(id)) editor.apply(id, {&use, nullptr});
    libraries_changed = libraries_changed || program.inputs.before(id).kind == InputKind::shared_library;
  }
  for (const InputId id : program.inputs.fresh()) {
    if (id != InputId::linker) std::ignore = program.inputs.content_of(id);  // The members of an archive share it.
    libraries_changed = libraries_changed || program.inputs[id].kind == InputKind::shared_library;
  }
  editor.adopt(program.inputs.fresh(), open);
  if (libraries_changed) editor.reconsider_library_references();
  // The linker's own input is always open. Its uses include the names of the versions.
  if (program.exports_changed) editor.adopt(std::array{InputId::linker}, open);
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
