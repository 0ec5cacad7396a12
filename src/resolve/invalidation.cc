// Which unchanged inputs a patch has to open, and so to scan and render again.
//
// An input's bytes in the output depend on its own content and on facts about symbols. No step that decides such a fact
// has to think of who relied on the old one: SymbolTable::update keeps the symbol as it was, and between steps
// `open_affected_inputs` holds each change against the table below.
//
// A symbol's address and size are not in the table. The fields that hold them are recorded as sites, which
// render/stored_sites.cc stores again without opening their inputs.
//
// An unchanged input is also opened for these reasons, which are no change to a symbol:
// - it has become loaded (`open_newly_loaded_inputs`);
// - the version scripts have changed, and it defines a `name@VERSION` (`reconsider_exports`);
// - one of its sections has come to life or died under --gc-sections (liveness.cc);
// - its sections have to move (patch/).

#include "reweld/resolve/resolve.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

enum class Affected : u8 { old_group_owner, group_owner, old_winner, winner, relocating_users, providers };

struct SymbolChange {
  const Program& program;
  const Symbol& old;
  const Symbol& now;

  [[nodiscard]] bool in(auto Symbol::*field) const { return old.*field != now.*field; }
  [[nodiscard]] bool in(Traits traits) const { return (old.traits ^ now.traits).has_any(traits); }
};

// The traits by which RelocationRule and the checks decide.
constexpr Traits kRelocationTraits{Trait::defined,  Trait::imported,   Trait::warns,
                                   Trait::function, Trait::indirect,   Trait::thread_local_storage,
                                   Trait::absolute, Trait::large,      Trait::uncopyable,
                                   Trait::assigned, Trait::preemptible};

// The table. A row `affects(who, condition)` opens those inputs if the change meets the condition.
void list_effects(const SymbolChange& change, auto affects) {
  using enum Affected;
  const auto& [program, old, now] = change;
  const bool collects = program.options.gc_sections;
  const bool was_imported = program.inputs[old.winner].kind == InputKind::shared_library;

  // A COMDAT group's sections leave one input and enter another.
  affects(old_group_owner, change.in(&Symbol::group_owner));
  affects(group_owner, change.in(&Symbol::group_owner));
  // So does a definition. A library holds nothing in the output, except a copy of its data, which is in .dynsym.
  affects(old_winner, change.in(&Symbol::winner) && (!was_imported || old.is(Trait::dynamic)));
  affects(winner, change.in(&Symbol::winner));
  // The winner holds the space of a common symbol, and that of a copy with its relocation.
  affects(winner, change.in(&Symbol::common_alignment_log2));
  affects(winner, (old.needs ^ now.needs).has(Role::copy));
  // In a library it also holds the relocation of an IFUNC's GOT entry.
  affects(winner, now.is(Trait::indirect) && program.options.is_shared_library());
  // It lists a symbol that has become local among its own in .symtab, with the visibility.
  affects(winner, now.is(Trait::defined) && change.in(Trait::local));
  affects(winner, now.is(Trait::defined) && now.is(Trait::local) && change.in({Trait::hidden, Trait::is_protected}));
  // A relocation may relax differently, or need other table entries.
  affects(relocating_users, change.in(kRelocationTraits));
  // The roots of --gc-sections: the section of an export, and every section `name` once `__start_name` is used.
  affects(winner, collects && now.is(Trait::defined) && change.in(kRootTraits));
  affects(providers, collects && change.in({Trait::referenced, Trait::provided}));
}

void open_affected(Affected affected, SymbolId id, const SymbolChange& change, OpenInputs& open) {
  const Program& program = change.program;
  auto open_all_with = [&](Role role) {
    program.symbols.for_each_xref(id, [&](const Xref& xref) {
      if (xref.roles.has(role)) reopen(program, xref.input, open);
    });
  };
  switch (affected) {
    case Affected::old_group_owner: return reopen(program, change.old.group_owner, open);
    case Affected::group_owner: return reopen(program, change.now.group_owner, open);
    case Affected::old_winner: return reopen(program, change.old.winner, open);
    case Affected::winner: return reopen(program, change.now.winner, open);
    case Affected::relocating_users: return open_all_with(Role::used);
    case Affected::providers: return open_all_with(Role::provided);
  }
}

}  // namespace

void open_affected_inputs(const Program& program, const SymbolChanges& changes, OpenInputs& open) {
  for (const auto& entry : changes) {
    const SymbolChange change{program, entry.second, program.symbols[entry.first]};
    list_effects(change, [&](Affected affected, bool condition) {
      if (condition) open_affected(affected, entry.first, change, open);
    });
  }
}

void open_newly_loaded_inputs(const Program& program, OpenInputs& open) {
  for (const InputId id : program.inputs.in_order()) {
    if (!program.inputs.before(id).loaded) reopen(program, id, open);
  }
}

void reconsider_exports(Program& program) {
  program.exports_changed = true;
  for (u32 i = 0; i < program.symbols.size(); i++) {
    const Symbol& symbol = program.symbols[SymbolId{i}];
    if (!symbol.is(Trait::defined)) continue;
    program.symbols.touch(SymbolId{i});
    // `name@VERSION` has to be looked up in the new script.
    if (symbol.definition.version != 0 && symbol.winner != InputId::linker && !program.inputs.is_fresh(symbol.winner))
      reopen(program, symbol.winner);
  }
}

}  // namespace reweld
