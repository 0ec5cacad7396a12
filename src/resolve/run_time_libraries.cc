// Which shared libraries the dynamic loader will map. Only their names make an executable export its own.
#include <map>

#include "reweld/resolve/steps.h"

namespace reweld {

void find_run_time_libraries(const Program& program, Inputs& inputs, SymbolTable& symbols) {
  std::vector<InputId> libraries = inputs.in_order();
  std::erase_if(libraries, [&](InputId id) { return inputs[id].kind != InputKind::shared_library; });

  std::vector<InputId> mapped;
  std::map<std::string_view, InputId> by_name;
  for (const InputId id : libraries) {
    by_name.emplace(inputs.file_of(id).needed_name(), id);
    inputs[id].mapped_at_run_time = inputs[id].loaded;
    if (inputs[id].loaded) mapped.push_back(id);
  }
  for (size_t done = 0; done != mapped.size(); done++) {
    for (const std::string& name : inputs.file_of(mapped[done]).dynamic().needed) {
      const auto found = by_name.find(inputs.catalog().library_for(name));
      if (found != by_name.end() && !std::exchange(inputs[found->second].mapped_at_run_time, true))
        mapped.push_back(found->second);
    }
  }

  if (program.previous == nullptr) return;
  for (const InputId id : libraries) {
    if (inputs[id].mapped_at_run_time == inputs.before(id).mapped_at_run_time) continue;
    for (const Use& use : program.uses_of(id)) symbols.touch(use.symbol);
  }
}

}  // namespace reweld
