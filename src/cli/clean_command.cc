#include <cstdlib>

#include "reweld/base/terminal.h"
#include "reweld/base/text.h"
#include "reweld/cli/arguments.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/state/state_directory.h"

namespace reweld {

int clean_command(std::span<char*> words) {
  const RecordedOutputs found = find_recorded_outputs(Arguments(words, {}).operand("PATH", "."));
  int status = EXIT_SUCCESS;
  u64 removed = 0;
  u64 freed = 0;
  for (const std::string& output : found.outputs) {
    try {
      const std::optional<StateDirectory> state = StateDirectory::open(output);
      if (!state) fail_with_errno("open", state_directory_of(output));
      const u64 size = state_size(output);
      state->remove();
      removed++;
      freed += size;
    } catch (const Error& error) {
      print_error(error.what());
      status = EXIT_FAILURE;
    }
  }
  for (const std::string& root : found.roots) remove_root_if_unused(root);
  Terminal(stdout).print(concat("removed the state of ", counted(removed, "output"), ", ", readable_size(freed), '\n'));
  return status;
}

}  // namespace reweld
