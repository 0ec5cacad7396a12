#include <algorithm>
#include <cstdlib>

#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/state/seal.h"
#include "reweld/state/state_directory.h"

namespace reweld {
namespace {

struct KeptState {
  std::string output;
  i64 last_linked = 0;
  u64 size = 0;
};

// Every link touches its state directory.
std::vector<KeptState> oldest_first(const std::vector<std::string>& outputs) {
  std::vector<KeptState> states;
  for (const std::string& output : outputs) {
    states.push_back({output, stamp_of(state_directory_of(output)).modified, state_size(output)});
  }
  std::ranges::stable_sort(states, {}, &KeptState::last_linked);
  return states;
}

}  // namespace

int clean_command(const Arguments& arguments) {
  std::optional<i64> oldest_kept;
  std::optional<u64> most_kept;
  if (arguments.has("older-than")) {
    const std::chrono::nanoseconds age = arguments.duration("older-than", "d");
    oldest_kept = now_in_nanoseconds() - age.count();
  }
  if (arguments.has("max-size")) most_kept = arguments.size("max-size");
  const bool is_selective = oldest_kept || most_kept;

  const RecordedOutputs found = find_recorded_outputs(arguments.operand("PATH", "."));
  const std::vector<KeptState> states = oldest_first(found.outputs);
  u64 total = 0;
  for (const KeptState& kept : states) total += kept.size;

  int status = EXIT_SUCCESS;
  u64 removed = 0;
  u64 freed = 0;
  for (const KeptState& kept : states) {
    const bool is_too_old = oldest_kept && kept.last_linked < *oldest_kept;
    if (is_selective && !is_too_old && !(most_kept && total - freed > *most_kept)) continue;
    try {
      remove_state(kept.output);
      removed++;
      freed += kept.size;
    } catch (const Error& error) {
      print_error(error.what());
      status = EXIT_FAILURE;
    }
  }
  for (const std::string& root : found.roots) remove_root_if_unused(root);
  Terminal(stdout).print(concat("removed the state of ", counted(removed, "output"), ", ", readable_size(freed),
                                is_selective ? concat("; kept ", readable_size(total - freed)) : "", '\n'));
  return status;
}

}  // namespace reweld
