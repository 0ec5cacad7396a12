#include "reweld/resolve/resolve.h"

#include "reweld/resolve/steps.h"

namespace reweld {

void resolve_names(Program& program, Problems& problems, TimeTrace& trace) {
  const std::vector<SymbolId> weakened =
      trace.step("read symbols", [&] { return open_fresh_inputs(program, program.open, program.symbols); });
  const auto span = trace.span("resolve names");
  load_needed_inputs(program, weakened, program.inputs, program.symbols);

  open_newly_loaded_inputs(program, program.open);
  find_run_time_libraries(program, program.inputs, program.symbols);
  choose_group_owners(program, program.symbols);
  open_affected_inputs(program, program.symbols.take_changes(), program.open);
  prepare_sections(program, program.inputs, program.open, program.symbols);
  choose_winners(program, program.symbols, problems);
  open_affected_inputs(program, program.symbols.take_changes(), program.open);
}

bool claim_definitions(Program& program) {
  prepare_sections(program, program.inputs, program.open, program.symbols);
  return describe_definitions(program, program.open, program.symbols);
}

}  // namespace reweld
