#include "reweld/base/terminal.h"
#include "reweld/cli/arguments.h"
#include "reweld/cli/commands.h"
#include "reweld/link/verify.h"

namespace reweld {

int verify_command(std::span<char*> words) {
  const Arguments arguments(words, {.valued_options = {"map"}});
  const std::string output = arguments.operand("OUTPUT");
  const Verdict verdict = verify(output, arguments.value("map"));
  if (verdict.kind == Verdict::Kind::holds) {
    Terminal(stdout).print(concat(output, ": matches a fresh link of its inputs\n"));
  } else {
    print_error(concat(output, ": ", verdict.explanation));
  }
  return static_cast<int>(verdict.kind);
}

}  // namespace reweld
