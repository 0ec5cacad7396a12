// What folding and ordering did.

#include <map>

#include "reweld/arrange/arrange.h"
#include "reweld/arrange/sections.h"
#include "reweld/layout/default_layout.h"
#include "reweld/report/explanations.h"

namespace reweld {

void print_folded_sections(const Program& program) {
  if (!program.options.explanations.folded_sections) return;
  const SectionNumbers numbers(program);
  std::map<u32, std::string> groups;  // By the section that stays.
  for (const OpenInput* input : numbers.objects()) {
    for (u32 i = 1; i < input->twins.size(); i++) {
      if (!input->is_folded(i)) continue;
      std::string& group = groups[numbers.of(input->twins[i])];
      if (group.empty()) group = concat("selected section ", describe_section(input->twins[i]), '\n');
      group += concat("  removing identical section ", describe_section({input, i}), '\n');
    }
  }
  std::string text;
  for (const auto& [number, group] : groups) text += group;
  write_explanation("-", text);
}

void write_symbol_order(const Program& program, const Placement& placement) {
  const std::string& path = program.options.explanations.symbol_order_file;
  if (path.empty()) return;
  std::map<u32, std::string> names;  // By priority.
  for (const OpenInput* input : program.rendered()) {
    for (u32 i = 1; input->object && i < input->object->symbols().size(); i++) {
      const Contribution* part = placement[input->id].of_section(input->object->section_of(i));
      const u8 type = input->object->symbols()[i].type();
      if (part != nullptr && part->priority > kDefaultPriority && part->priority != kLastPriority &&
          (type == STT_FUNC || type == STT_OBJECT))
        names[part->priority] += concat(input->object->symbol_name(i), '\n');
    }
  }
  std::string text;
  for (const auto& [priority, lines] : names) text += lines;
  write_explanation(path, text);
}

}  // namespace reweld
