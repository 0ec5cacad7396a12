// A failed link leaves the state alone, so the database still describes the last link that worked.
#include "reweld/report/lost_definitions.h"

#include <algorithm>

#include "reweld/state/database.h"
#include "reweld/state/records.h"
#include "reweld/state/seal.h"

namespace reweld {
namespace {

// Inputs are ordered as the members of all files are, behind the linker.
std::string recorded_name_of(const Store& store, const Input& input) {
  size_t position = input.order - 1;
  for (FileRecord& record : load_catalog(store)) {
    if (position >= record.members.size()) {
      position -= record.members.size();
      continue;
    }
    InputFile file;
    if (record.format == FileFormat::archive) file.archive = record.path;
    static_cast<FileRecord&>(file) = std::move(record);
    return file.name_of(file.members[position]);
  }
  fail("the link state has an input without a file");
}

}  // namespace

std::string explain_lost_definition(const StateDirectory& directory, const Program& program, SymbolId id) try {
  if (!check_seal(directory).seal) return "";
  const Database database(directory.path_of(kDatabaseFileName));
  const ProgramRecord record = load_program(database);
  SymbolTable symbols;
  symbols.attach(database, record.symbols);
  const std::optional<SymbolId> old = symbols.find(program.symbols[id].name_hash);
  if (!old || symbols[*old].winner <= InputId::linker) return "";

  const Input& definer = record.inputs[index_of(symbols[*old].winner)];
  const std::vector<Input>& now = program.inputs.rows();
  if (std::ranges::find(now, definer.content, &Input::content) != now.end()) return "";
  const bool remains = std::ranges::find(now, definer.name, &Input::name) != now.end();
  return concat(recorded_name_of(database, definer), " defined it at the last link, and ",
                remains ? "has changed since" : "is no longer among the inputs");
} catch (const UnusableState&) {
  return "";
}

}  // namespace reweld
