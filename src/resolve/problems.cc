#include "reweld/resolve/problems.h"

#include <algorithm>

namespace reweld {

void stop_if_any(Problems& problems, const Program& program, Diagnostics& diagnostics) {
  if (problems.empty()) return;
  if (program.previous != nullptr) give_up("the patch met an error that a full link does not have");
  auto name_of = [&](SymbolId id) { return program.readable(program.symbols.name(id)); };
  std::ranges::sort(problems.duplicates);
  for (const SymbolId id : problems.duplicates) {
    std::string text = concat("duplicate symbol: ", name_of(id));
    program.symbols.for_each_mention(id, [&](const Mention& mention) {
      if (mention.roles.has(Role::strong) && program.is_loaded(mention))
        text += concat("\n>>> defined in ", program.inputs.name_of(mention.input));
    });
    diagnostics.error(text);
  }
  for (const RelocationProblem& problem : problems.relocations) {
    const ObjectFile& object = *program.find_open(problem.input)->object;
    const std::string name = problem.relocation.symbol < object.symbols().size()
                                 ? program.readable(object.display_name(problem.relocation.symbol))
                                 : "";
    if (problem.fault == RelocationFault::undefined) {
      diagnostics.error(concat("undefined symbol: ", name, "\n>>> referenced by ", object.name()));
    } else {
      diagnostics.error(concat(object.name(), ": relocation ", program.arch.relocation_name(problem.relocation.type),
                               " against ", name, " in ", object.section_name(problem.section), " has fault ",
                               index_of(problem.fault)));
    }
  }
  for (const LibraryReference& reference : problems.library_references) {
    diagnostics.error(concat("undefined symbol: ", name_of(reference.symbol), "\n>>> referenced by ",
                             program.inputs.name_of(reference.library)));
  }
  for (const std::string& text : problems.others) diagnostics.error(text);
  throw ErrorsReported{};
}

}  // namespace reweld
