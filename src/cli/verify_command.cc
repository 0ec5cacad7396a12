#include "reweld/base/directories.h"
#include "reweld/base/terminal.h"
#include "reweld/cli/commands.h"
#include "reweld/cli/recorded_outputs.h"
#include "reweld/state/recorded_command.h"
#include "reweld/verify/verify.h"
#include "reweld/watch/input_files.h"
#include "reweld/watch/output_names.h"

namespace reweld {

int verify_command(const Arguments& arguments) {
  const std::string output = arguments.operand("OUTPUT");
  const std::vector<std::string> found =
      is_regular_file(output) ? find_recorded_outputs(output).outputs : std::vector<std::string>{};
  const std::string recorded = found.empty() ? output : found.front();
  if (is_same_file(arguments.value("map"), recorded)) {
    print_error(concat(output, ": the map would overwrite it; give --map another file"));
    return static_cast<int>(Verdict::Kind::cannot_check);
  }
  const std::optional<RecordedCommand> command = read_recorded_command(state_directory_of(recorded));
  if (command) adopt_environment(*command);
  const Verdict verdict = verify(recorded, arguments.value("map"));
  if (verdict.kind == Verdict::Kind::holds) {
    Terminal(stdout).print(concat(output, ": matches a fresh link of its inputs\n"));
  } else {
    const bool lacks_temporaries =
        verdict.kind == Verdict::Kind::cannot_check && command && temporary_input_of(*command);
    print_error(concat(output, ": ", verdict.explanation,
                       lacks_temporaries
                           ? "\n>>> its inputs were temporary; build with REWELD_VERIFY=1 to check it while they exist"
                           : ""));
  }
  return static_cast<int>(verdict.kind);
}

}  // namespace reweld
