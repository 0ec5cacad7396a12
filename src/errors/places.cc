#include "places.h"

namespace reweld {

const SourceMap& Places::source_map(const OpenInput& input) {
  return maps_.try_emplace(input.id, *input.object).first->second;
}

std::string Places::of_reference(InputId id, SectionPlace place) {
  const OpenInput& input = *program_.find_open(id);
  const ObjectFile& object = *input.object;
  const SourceMap& map = source_map(input);
  const u32 holder = map.symbol_at(place);
  const std::string within =
      holder != 0 ? concat(object.name(), ", in ", program_.readable(object.symbol_name(holder)))
                  : concat(object.name(), ", at ", object.section_name(place.section), '+', hex(place.offset));
  const std::string line = map.line_at(place);
  return line.empty() ? within : concat(line, " (", within, ')');
}

std::string Places::of_definition(InputId id, SymbolId symbol) {
  if (id == InputId::linker) return "by the linker";
  const OpenInput& input = *program_.find_open(id);
  const auto [origins, is_new] = origins_.try_emplace(id);
  for (u32 use = 0; is_new && input.object && use < input.uses.size(); use++) {
    if (input.uses[use].roles.has_any(kOwnDefinitions)) origins->second[input.uses[use].symbol] = input.origins[use];
  }
  return of_object_symbol(id, origins->second[symbol]);
}

std::string Places::of_object_symbol(InputId id, u32 index) {
  const OpenInput& input = *program_.find_open(id);
  // The sections of a member that is not loaded have not been read.
  const u32 section = index != 0 && input.stage != OpenInput::Stage::opened ? input.object->section_of(index) : 0;
  const std::string line =
      section == 0 ? "" : source_map(input).line_at({section, input.object->symbols()[index].value});
  const std::string file = program_.inputs.name_of(id);
  return line.empty() ? concat("in ", file) : concat("at ", line, " (", file, ')');
}

}  // namespace reweld
