#include "reweld/steps/steps.h"

#include "reweld/arrange/arrange.h"
#include "reweld/errors/errors.h"
#include "reweld/layout/segments.h"
#include "reweld/layout/steps.h"
#include "reweld/render/far_branches.h"
#include "reweld/resolve/steps.h"
#include "reweld/scan/relocation_rule.h"
#include "reweld/steps/resolve.h"
#include "reweld/synthetic/synthetic.h"

namespace reweld {
namespace {

bool open_inputs(Program& program, const std::vector<InputId>& ids) {
  for (const InputId id : ids) reopen(program, id);
  return !ids.empty();
}

void advance_digest(const Program& program, Layout& layout) {
  std::vector<Hash> parts{program.options.fingerprint, program.options.exports_fingerprint};
  for (const InputId id : program.inputs.in_order()) {
    const Input& input = program.inputs[id];
    if (input.loaded) parts.push_back(input.excluded ? combine(input.content, "excluded") : input.content);
  }
  layout.inputs_digest = hash_bytes(bytes_of_all(parts));
  layout.digest = with_chance(program.options.build_id, combine(layout.digest, layout.inputs_digest));
}

// Returns the warnings that come of it, since it may be repeated.
Warnings place(Program& program, Placement& placement, Mode& mode, const DebugIndexes& indexes,
               Diagnostics& diagnostics, TimeTrace& trace) {
  const auto admit = std::bind_front(&Mode::admit, &mode, std::ref(placement.layout));
  Warnings warnings;
  do {
    resolve(program, diagnostics, trace);
    indexes.read_inputs(program.warnings);
    placement = Placement(program, mode.start(program));
    trace.step("list contributions", [&] { list_contributions(program, placement, admit); });
    if (!placement.layout.kind.padded && !program.options.is_relocatable())
      warnings = order_sections(program, placement);
  } while (open_inputs(
      program, trace.step("place contributions", [&] { return mode.place_contributions(program, placement); })));

  trace.step("assign addresses", [&] {
    update_symbol_entries(program, placement);
    indexes.plan(placement, admit);
    build_synthetic_sections(program, placement);
    mode.place_sections(program, placement);
    locate_symbols(program, placement);
    advance_digest(program, placement.layout);
  });
  return warnings;
}

}  // namespace

void run_steps(Program& program, Placement& placement, Mode& mode, Diagnostics& diagnostics, TimeTrace& trace) {
  const DebugIndexes indexes(
      program, [&] { return mode.last_link(); }, trace);
  Warnings warnings;
  do {
    warnings = place(program, placement, mode, indexes, diagnostics, trace);
  } while (!mode.place_thunks(program, placement, find_far_branches(program, placement)));
  std::ranges::move(warnings, std::back_inserter(program.warnings));
  check_segments(program, placement.layout, program.warnings);

  mode.write(placement, [&](const Layout& old_layout, Bytes old_image, Image& image, Diagnostics& errors) {
    Rendering rendering;
    const Output output{program, placement, old_layout, old_image, image, rendering};
    Problems problems;
    carry_over(output);
    fill_unused_space(output);
    rendering = trace.step("render inputs", [&] { return render_inputs(output, problems); });
    if (program.previous == nullptr) retry_if_relaxed_too_far(program, problems);
    stop_if_any(problems, program, errors);
    shorten_branches(output);
    rewrite_stored_sites(output, rendering);
    write_thunks(output);
    cover_chain_gaps(output);
    indexes.write(output, rendering);
    trace.step("render tables", [&] { write_synthetic_sections(output); });
    return rendering;
  });
}

}  // namespace reweld
