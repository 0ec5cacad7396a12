#include "reweld/verify/replay.h"

#include "reweld/options/command_line.h"
#include "reweld/report/side_outputs.h"
#include "reweld/state/seal.h"

#include "reweld/verify/recorded_mode.h"

namespace reweld {
namespace {

std::string sealed_database_of(const StateDirectory& directory) {
  const SealCheck check = check_seal(directory);
  if (!check.seal) throw UnusableState(check.objection);
  return directory.path_of(kDatabaseFileName);
}

}  // namespace

Replay::Replay(const StateDirectory& directory, std::span<const std::string> arguments, Diagnostics& diagnostics)
    : diagnostics_(diagnostics),
      database_(sealed_database_of(directory)),
      record_(load_program(database_)),
      options_(parse_command_line(arguments, diagnostics)),
      workers_(options_.threads),
      program_(options_, same_inputs_afresh(), workers_, nullptr) {
  program_.keeps_state = true;
}

// Under the same ids, with nothing known about them.
Inputs Replay::same_inputs_afresh() {
  std::vector<Input> rows = record_.inputs;
  for (Input& row : rows) {
    row.loaded = row.mapped_at_run_time = false;
    row.demands = {};
  }
  Inputs inputs(find_inputs(options_, {{}, true}, workers_), std::move(rows), options_);
  if (!inputs.fresh().empty()) throw InputChanged{inputs.name_of(inputs.fresh().front())};
  if (!inputs.removed().empty()) fail("an input has gone since the link");
  if (options_.fingerprint != record_.fingerprint || options_.exports_fingerprint != record_.exports_fingerprint)
    throw InputChanged{"a script"};
  return inputs;
}

void Replay::run(Bytes image, const std::function<void(const Placement&, const Render&)>& write) {
  run_steps_as_recorded(program_, database_, record_, image, diagnostics_, write);
}

void describe_patched_output(const StateDirectory& directory, std::span<const std::string> arguments,
                             const Options& options, Diagnostics& diagnostics) try {
  const bool wants_map = options.map_file || options.cross_reference;
  if (!wants_map && !(options.print_gc_sections && options.gc_sections)) return;
  Diagnostics repeated;
  Replay replay(directory, arguments, repeated);
  replay.run(MappedFile(options.output).bytes(), [&](const Placement& placement, const Render& /*render*/) {
    note_collected_sections(replay.program(), diagnostics);
    write_link_map(replay.program(), &placement);
  });
} catch (const Mismatch& mismatch) {
  fail("cannot write the map of ", options.output, ": ", mismatch.explanation);
} catch (const ErrorsReported&) {
  fail("cannot describe ", options.output, ": a full link of its inputs fails");
}

}  // namespace reweld
