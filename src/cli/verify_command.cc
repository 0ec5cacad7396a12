#include "reweld/base/terminal.h"
#include "reweld/cli/arguments.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/link/verify.h"
#include "reweld/state/recorded_command.h"

namespace reweld {

int verify_command(std::span<char*> words) {
  const Arguments arguments(words, {.valued_options = {"map"}});
  const std::string output = arguments.operand("OUTPUT");
  const bool is_file = status_of(output).value_or(FileStatus{}).regular;
  const std::vector<std::string> found = is_file ? find_recorded_outputs(output).outputs : std::vector<std::string>{};
  const std::string recorded = found.empty() ? output : found.front();
  if (const std::optional<RecordedCommand> command = read_recorded_command(state_directory_of(recorded)))
    adopt_environment(*command);
  const Verdict verdict = verify(recorded, arguments.value("map"));
  if (verdict.kind == Verdict::Kind::holds) {
    Terminal(stdout).print(concat(output, ": matches a fresh link of its inputs\n"));
  } else {
    print_error(concat(output, ": ", verdict.explanation));
  }
  return static_cast<int>(verdict.kind);
}

}  // namespace reweld
