#include "reweld/resolve/resolve.h"

#include "reweld/resolve/steps.h"

namespace reweld {
namespace {

// In a patch any step may find that it needs another input open, which then has to catch up.
void settle(Program& program, Problems& problems, TimeTrace& trace) {
  do {
    {
      const auto span = trace.span("claim definitions");
      for (prepare_sections(program); claim_definitions(program); prepare_sections(program)) derive_traits(program);
    }
    {
      const auto span = trace.span("mark live sections");
      mark_live_sections(program);
    }
    const auto span = trace.span("scan relocations");
    scan_relocations(program, problems);
    gather_needs(program);
  } while (program.has_input_before(OpenInput::Stage::scanned));

  const auto span = trace.span("choose table entries");
  choose_copies(program);
  choose_listings(program);
  check_link(program, problems);
}

}  // namespace

void resolve_names(Program& program, Problems& problems, TimeTrace& trace) {
  std::vector<SymbolId> weakened;
  {
    const auto span = trace.span("read symbols");
    weakened = open_fresh_inputs(program);
  }
  const auto span = trace.span("resolve names");
  load_needed_inputs(program, weakened);
  find_run_time_libraries(program);
  choose_group_owners(program);
  prepare_sections(program);
  choose_winners(program, problems);
}

void resolve(Program& program, Diagnostics& diagnostics, TimeTrace& trace) {
  Problems problems;
  resolve_names(program, problems, trace);
  settle(program, problems, trace);
  stop_if_any(problems, program, diagnostics);
}

void resolve_also(Program& program, std::span<const InputId> inputs, TimeTrace& trace) {
  for (const InputId id : inputs) reopen(program, id);
  Problems problems;
  Diagnostics unused;
  settle(program, problems, trace);
  stop_if_any(problems, program, unused);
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
