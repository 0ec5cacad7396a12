#include "reweld/steps/resolve.h"
#include "reweld/errors/errors.h"
#include "reweld/resolve/resolve.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/steps.h"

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

void resolve(Program& program, Diagnostics& diagnostics, TimeTrace& trace) {
  Problems problems;
  if (!std::exchange(program.has_resolved_names, true)) resolve_names(program, problems, trace);
  if (program.has_input_before(OpenInput::Stage::scanned)) settle(program, problems, trace);
  stop_if_any(problems, program, diagnostics);
}

}  // namespace reweld
