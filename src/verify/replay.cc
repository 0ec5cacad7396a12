#include "reweld/verify/replay.h"

#include "reweld/options/command_line.h"
#include "reweld/report/explanations.h"
#include "reweld/report/side_outputs.h"
#include "reweld/state/database.h"
#include "reweld/state/seal.h"

namespace reweld {
namespace {

// Under the same ids, with nothing known about them.
Inputs same_inputs_afresh(const ProgramRecord& record, Options& options, const Workers& workers) {
  std::vector<Input> rows = record.inputs;
  for (Input& row : rows) {
    row.loaded = row.mapped_at_run_time = false;
    row.demands = {};
  }
  Inputs inputs(find_inputs(options, {{}, true}, workers), std::move(rows), options);
  if (!inputs.fresh().empty()) throw InputChanged{inputs.name_of(inputs.fresh().front())};
  if (!inputs.removed().empty()) fail("an input has gone since the link");
  if (options.fingerprint != record.fingerprint || options.exports_fingerprint != record.exports_fingerprint)
    throw InputChanged{"a script"};
  return inputs;
}

}  // namespace

void replay_link(const StateDirectory& directory, std::span<const std::string> arguments, const std::string& output,
                 Diagnostics& diagnostics, const UseReplay& use) {
  if (const SealCheck check = check_seal(directory); !check.seal) throw UnusableState(check.objection);
  const Database database(directory.path_of(kDatabaseFileName));
  const ProgramRecord record = load_program(database);
  Options options = parse_command_line(arguments, diagnostics);
  const Workers workers(options.threads);
  Program program(options, same_inputs_afresh(record, options, workers), workers, nullptr);
  program.keeps_state = true;
  program.near_symbols = record.near_symbols;
  run_steps_as_recorded(program, database, record, MappedFile(output).bytes(), diagnostics, use);
}

void describe_patched_output(const StateDirectory& directory, std::span<const std::string> arguments,
                             const Options& options, Diagnostics& diagnostics) try {
  const Explanations& asked = options.explanations;
  const bool wants_layout =
      options.map_file || options.cross_reference || asked.relative_relocations || !asked.symbol_order_file.empty();
  const bool wants_collected =
      options.print_gc_sections && (options.gc_sections || !asked.collected_sections_file.empty());
  if (!wants_layout && !wants_collected && asked.why_live.empty()) return;
  Diagnostics repeated;
  replay_link(directory, arguments, options.output, repeated, [&](const Replay& replay) {
    note_collected_sections(replay.program, diagnostics);
    explain_live_symbols(replay.program);
    write_link_map(replay.program, replay.placement);
    write_symbol_order(replay.program, replay.placement);
    print_relative_relocations(replay.program, replay.placement, replay.image);
  });
} catch (const Mismatch& mismatch) {
  fail("cannot write the map of ", options.output, ": ", mismatch.explanation);
} catch (const ErrorsReported&) {
  fail("cannot describe ", options.output, ": a full link of its inputs fails");
}

}  // namespace reweld
