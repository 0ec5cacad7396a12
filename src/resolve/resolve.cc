#include "reweld/resolve/resolve.h"

#include "reweld/resolve/steps.h"

namespace reweld {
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
