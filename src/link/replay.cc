#include "reweld/link/replay.h"

#include "reweld/link/adopt.h"
#include "reweld/options/command_line.h"
#include "reweld/resolve/resolve.h"
#include "reweld/state/seal.h"

namespace reweld {
namespace {

std::string sealed_database_of(const StateDirectory& directory) {
  const SealCheck check = check_seal(directory);
  if (!check.seal) fail(check.objection);
  return directory.path_of(kDatabaseFileName);
}

}  // namespace

Replay::Replay(const StateDirectory& directory, std::span<const std::string> arguments, Leftovers leftovers,
               Diagnostics& diagnostics)
    : database_(sealed_database_of(directory)),
      record_(load_program(database_)),
      options_(parse_command_line(arguments, diagnostics)),
      workers_(options_.threads),
      program_(options_, same_inputs_afresh(), workers_, nullptr) {
  if (options_.gc_sections) read_placed_sections();
  if (options_.gc_sections && leftovers == Leftovers::keep) {
    program_.is_extra_root = [this](const OpenInput& input, u32 section) { return is_in_output(input.id, section); };
  }
  TimeTrace trace;
  resolve(program_, diagnostics, trace);
}

// Under the same ids, with nothing known about them.
Inputs Replay::same_inputs_afresh() {
  std::vector<Input> rows = record_.inputs;
  for (Input& row : rows) {
    row.loaded = false;
    row.demands = {};
  }
  Inputs inputs(find_inputs(options_, {{}, true}, workers_), std::move(rows), options_);
  if (!inputs.fresh().empty()) throw InputChanged{inputs.name_of(inputs.fresh().front())};
  if (!inputs.removed().empty()) fail("an input has gone since the link");
  if (options_.fingerprint != record_.fingerprint || options_.exports_fingerprint != record_.exports_fingerprint)
    throw InputChanged{"a script"};
  return inputs;
}

void Replay::read_placed_sections() {
  placed_.resize(record_.inputs.size());
  for (u32 id = 0; id < placed_.size(); id++) {
    for (const Slot& slot : database_.get_array<Slot>({Table::slots, id, record_.inputs[id].content})) {
      if (slot.content != Content::section && slot.content != Content::pooled_section) continue;
      placed_[id].resize(std::max<size_t>(placed_[id].size(), slot.index + size_t{1}));
      placed_[id][slot.index] = true;
    }
  }
}

bool Replay::is_in_output(InputId id, u32 section) const {
  return section < placed_[index_of(id)].size() && placed_[index_of(id)][section];
}

Placement Replay::placement(Bytes image) const { return adopt_placement(program_, database_, record_, image); }

}  // namespace reweld
