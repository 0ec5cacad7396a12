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
// - it uses a symbol whose link warning, in a changed input, may read differently now (`open_warned_users`);
// - the version scripts have changed, and it defines a `name@VERSION` (`reconsider_exports`);
// - one of its sections has come to life or died under --gc-sections (liveness.cc);
// - its sections have to move (patch/).

#include "reweld/resolve/resolve.h"
#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

// The traits by which RelocationRule and the checks decide.
constexpr Traits kRelocationTraits{Trait::defined,      Trait::imported, Trait::warns,
                                   Trait::function,     Trait::indirect, Trait::thread_local_storage,
                                   Trait::absolute,     Trait::large,    Trait::uncopyable,
                                   Trait::splits_stack, Trait::assigned, Trait::variant_calls,
                                   Trait::preemptible};

// The table. A row `affects(who, condition)` opens that input if the change meets the condition, and a row
// `affects_all(role, condition)` every input that has the role for the symbol.
void open_affected_by(const Program& program, SymbolId id, const Symbol& old, OpenInputs& open) {
  const Symbol& now = program.symbols[id];
  auto affects = [&](InputId input, bool condition) {
    if (condition) reopen(program, input, open);
  };
  auto affects_all = [&](Role role, bool condition) {
    if (condition)
      program.symbols.for_each_xref(id, [&](const Xref& xref) { affects(xref.input, xref.roles.has(role)); });
  };
  const Traits changed = old.traits ^ now.traits;
  const bool collects = program.options.gc_sections;
  const bool was_imported = program.inputs[old.winner].kind == InputKind::shared_library;

  // A COMDAT group's sections leave one input and enter another.
  affects(old.group_owner, old.group_owner != now.group_owner);
  affects(now.group_owner, old.group_owner != now.group_owner);
  // So does a definition. A library holds nothing in the output, except a copy of its data, which is in .dynsym.
  affects(old.winner, old.winner != now.winner && (!was_imported || old.is(Trait::dynamic)));
  affects(now.winner, old.winner != now.winner);
  // The winner holds the space of a common symbol, and that of a copy with its relocation.
  affects(now.winner, old.common_alignment_log2 != now.common_alignment_log2);
  affects(now.winner, (old.needs ^ now.needs).has(Role::copy));
  // In a library it also holds the relocation of an IFUNC's GOT entry.
  affects(now.winner, now.is(Trait::indirect) && program.options.is_shared_library());
  // It lists a symbol that has become local among its own in .symtab, with the visibility.
  affects(now.winner, now.is(Trait::defined) && changed.has(Trait::local));
  affects(now.winner,
          now.is(Trait::defined) && now.is(Trait::local) && changed.has_any({Trait::hidden, Trait::is_protected}));
  // A relocation may relax differently, or need other table entries.
  affects_all(Role::used, changed.has_any(kRelocationTraits));
  // No option excuses a missing symbol that is hidden.
  affects_all(Role::used, !now.is(Trait::defined) && changed.has_any({Trait::hidden, Trait::is_protected}));
  // A user records the text of the winner's warning.
  affects_all(Role::used, now.is(Trait::warns) && old.winner != now.winner);
  // The roots of --gc-sections: the section of an export, and every section `name` once `__start_name` is used.
  affects(now.winner, collects && now.is(Trait::defined) && changed.has_any(kRootTraits));
  affects_all(Role::provided, collects && changed.has_any({Trait::referenced, Trait::provided}));
}

void open_warned_users(const Program& program, InputId warner, OpenInputs& open) {
  for (const Use& use : program.uses_of(warner)) {
    if (!use.roles.has(Role::warns)) continue;
    program.symbols.for_each_xref(use.symbol, [&](const Xref& xref) {
      if (xref.roles.has(Role::used)) reopen(program, xref.input, open);
    });
  }
}

}  // namespace

void open_affected_inputs(const Program& program, const SymbolChanges& changes, OpenInputs& open) {
  for (const auto& [id, old] : changes) open_affected_by(program, id, old, open);
}

void open_newly_loaded_inputs(const Program& program, OpenInputs& open) {
  for (const InputId id : program.inputs.in_order()) {
    if (!program.inputs.before(id).loaded) reopen(program, id, open);
    if (program.previous != nullptr && program.inputs.is_fresh(id)) open_warned_users(program, id, open);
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
