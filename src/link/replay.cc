#include "reweld/link/replay.h"

#include "reweld/link/adopt.h"
#include "reweld/options/command_line.h"
#include "reweld/resolve/resolve.h"
#include "reweld/state/seal.h"

namespace reweld {
namespace {

std::string sealed_database_of(const StateDirectory& directory) {
  const SealCheck check = check_seal(directory);
  if (!check.seal) throw UnusableState(check.objection);
  return directory.path_of(kDatabaseFileName);
}

}  // namespace

Replay::Replay(const StateDirectory& directory, std::span<const std::string> arguments, Diagnostics& diagnostics)
    : database_(sealed_database_of(directory)),
      record_(load_program(database_)),
      options_(parse_command_line(arguments, diagnostics)),
      workers_(options_.threads),
      program_(options_, same_inputs_afresh(), workers_, nullptr) {
  program_.keeps_state = true;
  TimeTrace trace;
  resolve(program_, diagnostics, trace);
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

Placement Replay::placement(Bytes image) const { return adopt_placement(program_, database_, record_, image); }

}  // namespace reweld
