#include "reweld/steps/resolve.h"

#include "reweld/arrange/arrange.h"
#include "reweld/errors/errors.h"
#include "reweld/resolve/resolve.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/steps.h"

namespace reweld {
namespace {

void settle_definitions(Program& program, TimeTrace& trace) {
  const auto span = trace.span("claim definitions");
  while (claim_definitions(program)) {
    choose_exports(program, program.symbols);
    open_affected_inputs(program, program.symbols.take_changes(), program.open);
  }
}

// Both depend on all inputs at once, so an edit could undo them anywhere.
void arrange_sections(Program& program, TimeTrace& trace) {
  const Arrangement& asked = program.options.arrangement;
  if (program.keeps_state || program.options.is_relocatable()) return;
  if (asked.remove_landing_pads) remove_landing_pads(program, program.open);
  if (asked.folding != Folding::none)
    trace.step("fold sections", [&] { fold_identical_sections(program, program.open); });
}

void find_needs(Program& program, Problems& problems, TimeTrace& trace) {
  const auto span = trace.span("scan relocations");
  scan_relocations(program, program.inputs, program.open, program.symbols, problems);
  gather_needs(program, program.symbols);
  open_affected_inputs(program, program.symbols.take_changes(), program.open);
}

void choose_table_entries(Program& program, Problems& problems, TimeTrace& trace) {
  const auto span = trace.span("choose table entries");
  choose_copies(program, program.open, program.symbols);
  choose_listings(program, program.symbols);
  program.demands = program.merge_demands();
  check_link(program, program.warnings, problems);
}

}  // namespace

void resolve(Program& program, Diagnostics& diagnostics, TimeTrace& trace) {
  Problems problems;
  if (!std::exchange(program.has_resolved_names, true)) resolve_names(program, problems, trace);
  // A full link goes round once. In a patch a step may open another input, which needs the earlier steps too.
  while (program.has_input_before(OpenInput::Stage::scanned)) {
    settle_definitions(program, trace);
    trace.step("mark live sections", [&] { mark_live_sections(program); });
    arrange_sections(program, trace);
    find_needs(program, problems, trace);
    if (!program.has_input_before(OpenInput::Stage::scanned)) choose_table_entries(program, problems, trace);
  }
  if (program.options.unique_local_names) number_local_symbols(program, program.open);
  // GNU ld ignores .deplibs, so a library that is named there and missing only helps to explain a failure.
  if (!problems.empty())
    std::ranges::move(program.inputs.describe_missing_libraries(), std::back_inserter(problems.others));
  stop_if_any(problems, program, diagnostics);
}

}  // namespace reweld
