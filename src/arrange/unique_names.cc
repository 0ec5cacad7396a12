// Tools that patch a running kernel find a static function by its name, and so need one name for each. Every name gets
// a number, or the second `f` could collide with a compiler's own `f.1`.
#include <unordered_map>

#include "reweld/arrange/arrange.h"
#include "reweld/base/text.h"

namespace reweld {

void number_local_symbols(const Program& program, OpenInputs& open) {
  std::unordered_map<std::string_view, u64> counts;
  for (const OpenInput* input : program.rendered()) {
    if (!input->object) continue;
    const ObjectFile& object = *input->object;
    std::vector<std::string> names(object.first_global());
    for (u32 i = 1; i < names.size(); i++) {
      const std::string_view name = object.symbol_name(i);
      const u32 section = object.section_of(i);
      const bool is_kept = section == 0 || input->is_live(section) || input->is_folded(section);
      const bool is_numbered = is_kept && !name.empty() && object.symbols()[i].type() != STT_FILE;
      names[i] = is_numbered ? concat(name, '.', hex(counts[name]++).substr(2)) : name;
    }
    open.find(input->id)->unique_names = std::move(names);
  }
}

}  // namespace reweld
