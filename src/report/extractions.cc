// Which reference loaded each archive member. The formats are lld's, which scripts read.

#include <map>
#include <set>

#include "reweld/base/files.h"
#include "reweld/base/terminal.h"
#include "reweld/report/explanations.h"

namespace reweld {
namespace {

std::string extraction_table(const Program& program) {
  std::string text = "reference\textracted\tsymbol\n";
  for (const auto& [extracted, user, symbol] : list_extractions(program)) {
    if (program.inputs[extracted].kind != InputKind::object) continue;
    const std::string reference = user == InputId::none ? "--undefined-glob" : program.inputs.name_of(user);
    text += concat(reference, '\t', program.inputs.name_of(extracted), '\t',
                   program.readable(program.symbols.name(symbol)), '\n');
  }
  return text;
}

std::string archive_table(const Program& program) {
  std::vector<std::string_view> archives;
  std::map<std::string_view, std::pair<u32, u32>> counts;
  for (const InputId id : program.inputs.in_order()) {
    if (id == InputId::linker || program.inputs.file_of(id).archive.empty()) continue;
    auto& [members, extracted] = counts[program.inputs.file_of(id).archive];
    if (members++ == 0) archives.emplace_back(program.inputs.file_of(id).archive);
    extracted += program.inputs[id].loaded ? 1 : 0;
  }
  std::string text = "members\textracted\tarchive\n";
  for (const std::string_view archive : archives)
    text += concat(counts[archive].first, '\t', counts[archive].second, '\t', archive, '\n');
  return text;
}

}  // namespace

// Of the inputs that are known to be loaded, the first on the command line is always followed next.
std::vector<Extraction> list_extractions(const Program& program) {
  const Inputs& inputs = program.inputs;
  std::vector<Extraction> extractions;
  std::vector<bool> is_reached(inputs.size());
  std::set<std::pair<u32, InputId>> due;
  const auto reach = [&](const Extraction& extraction) {
    const InputId id = extraction.extracted;
    if (!inputs[id].loaded || is_reached[index_of(id)]) return;
    is_reached[index_of(id)] = true;
    due.emplace(inputs[id].order, id);
    if (inputs[id].lazy) extractions.push_back(extraction);
  };
  for (const InputId id : inputs.in_order()) {
    if (!inputs[id].lazy) reach({id});
    if (!inputs[id].loaded || program.options.wanted_definitions.empty()) continue;
    for (const Use& use : program.uses_of(id)) {
      if (use.roles.has(Role::root) && use.roles.has_any(kOwnDefinitions) && program.symbols[use.symbol].provider == id)
        reach({id, InputId::none, use.symbol});
    }
  }
  while (!due.empty()) {
    const InputId user = due.extract(due.begin()).value().second;
    for (const Use& use : program.uses_of(user)) {
      if (use.roles.has_any(kDemands)) reach({program.symbols[use.symbol].provider, user, use.symbol});
    }
  }
  return extractions;
}

void explain_extractions(const Program& program) {
  const Explanations& wanted = program.options.explanations;
  if (!wanted.why_extract_file.empty()) write_explanation(wanted.why_extract_file, extraction_table(program));
  if (!wanted.archive_statistics_file.empty())
    write_explanation(wanted.archive_statistics_file, archive_table(program));
}

void write_explanation(const std::string& path, std::string_view text) {
  if (path == "-") return Terminal(stdout).print(text);
  write_file(path, text);
}

}  // namespace reweld
