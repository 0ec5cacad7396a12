// --why-live: a shortest chain of references from a root of --gc-sections to a symbol.

#include <algorithm>
#include <deque>

#include "reweld/arrange/sections.h"
#include "reweld/base/sorted.h"
#include "reweld/report/explanations.h"
#include "reweld/resolve/linker_symbols.h"

namespace reweld {
namespace {

class LivenessExplainer {
 public:
  explicit LivenessExplainer(const Program& program) : program_(program), numbers_(program), steps_(numbers_.count()) {
    if (program.options.gc_sections) search();
  }

  [[nodiscard]] std::string explain_all() const {
    std::string text;
    for (const OpenInput* input : numbers_.objects()) {
      for (u32 symbol = 1; symbol < input->object->symbols().size(); symbol++) {
        const std::string_view name = input->object->symbol_name(symbol);
        const SectionRef section{input, input->object->section_of(symbol)};
        const u32 use = input->use_of(symbol);
        if (name.empty() || (use != kNoUse && !program_.wins(*input, use)) || !is_asked_about(name)) continue;
        const bool is_common = use != kNoUse && input->uses[use].roles.has(Role::common);
        if (!is_common && !input->is_live(section.section) && !input->is_folded(section.section)) continue;
        text += concat("live symbol: ", describe_symbol(*input, name),
                       is_common ? "\n>>> kept because common symbols always are" : chain_to(section), '\n');
      }
    }
    return text;
  }

 private:
  // How a section was first reached.
  struct Step {
    bool is_reached = false;
    SectionRef from;  // None for a root.
    std::optional<SymbolId> through;
  };

  [[nodiscard]] bool is_asked_about(std::string_view name) const {
    const SymbolPatterns& patterns = program_.options.explanations.why_live;
    return patterns.matches(name) || patterns.matches(program_.readable(name));
  }

  void search() {
    std::vector<std::vector<Edge>> edges(program_.inputs.size());  // By where they come from.
    std::deque<SectionRef> queue;
    const auto follow_edges = [&](const OpenInput& input, u32 section) {
      for (const Edge& edge : with_key(edges[index_of(input.id)], node_of_section(section), &Edge::from)) {
        const u32 to = static_cast<u32>(edge.to);
        const std::optional id =
            (to & kSymbolNodeBit) != 0 ? std::optional(SymbolId{to - kSymbolNodeBit}) : std::nullopt;
        const SectionRef target = id ? SectionRef(place_of(program_, *id)) : SectionRef{&input, to};
        if (target.input == nullptr || steps_[numbers_.of(target)].is_reached) continue;
        steps_[numbers_.of(target)] = {true, {section == 0 ? nullptr : &input, section}, id};
        queue.push_back(target);
      }
    };
    for (const OpenInput* input : numbers_.objects()) {
      std::ranges::stable_sort(edges[index_of(input->id)] = input->edges, {}, &Edge::from);
      follow_edges(*input, 0);
    }
    for (; !queue.empty(); queue.pop_front()) follow_edges(*queue.front().input, queue.front().section);
  }

  [[nodiscard]] std::string describe_symbol(const OpenInput& input, std::string_view name) const {
    return concat(input.object->name(), ":(", program_.readable(name), ')');
  }

  [[nodiscard]] std::optional<SymbolId> root_symbol_in(SectionRef section) const {
    const OpenInput& input = *section.input;
    for (u32 use = 0; use < input.uses.size(); use++) {
      const SymbolId id = input.uses[use].symbol;
      if (program_.wins(input, use) && input.section_of(use) == section.section &&
          program_.symbols[id].traits.has_any(kRootTraits))
        return id;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string why_root(std::optional<SymbolId> id) const {
    if (!id) return "its section is always kept";
    const std::string name = program_.readable(program_.symbols.name(*id));
    if (program_.symbols.name(*id) == entry_name(program_.options)) return name + " is the entry point";
    return name + (program_.symbols[*id].is(Trait::root) ? " is wanted by an option or a script"
                                                         : " is visible to other modules");
  }

  [[nodiscard]] std::string chain_to(SectionRef section) const {
    if (!program_.options.gc_sections) return "\n>>> kept because there is no --gc-sections";
    std::string text;
    while (steps_[numbers_.of(section)].from.input != nullptr) {
      section = steps_[numbers_.of(section)].from;
      const Step& step = steps_[numbers_.of(section)];
      const std::optional<SymbolId> id = step.from.input != nullptr ? step.through : root_symbol_in(section);
      text += concat("\n>>> referenced by ",
                     id ? describe_symbol(*section.input, program_.symbols.name(*id)) : describe_section(section));
    }
    return concat(text, "\n>>> kept because ", why_root(root_symbol_in(section)));
  }

  const Program& program_;
  SectionNumbers numbers_;
  std::vector<Step> steps_;  // By number.
};

}  // namespace

void explain_live_symbols(const Program& program) {
  if (!program.options.explanations.why_live.empty()) write_explanation("-", LivenessExplainer(program).explain_all());
}

}  // namespace reweld
