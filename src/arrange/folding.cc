// Identical code folding. Templates give many functions the same machine code, and one copy can serve for all. Two
// sections are identical if they have the same shape, and the sections that they refer to are identical in turn. The
// symbols of a folded section take their addresses from its *twin*, which stays.

#include <algorithm>

#include "foldable.h"
#include "reweld/arrange/arrange.h"
#include "shapes.h"

namespace reweld {
namespace {

FoldingNodes list_nodes(const Program& program, const SectionNumbers& numbers) {
  const std::vector<u8> is_foldable = find_foldable_sections(program, numbers);
  FoldingNodes nodes{.by_number = std::vector<u32>(numbers.count(), FoldingNodes::kNone)};
  for (const OpenInput* input : numbers.objects()) {
    for (SectionRef section{input, 1}; section.section < input->states.size(); section.section++) {
      if (is_foldable[numbers.of(section)] == 0) continue;
      nodes.by_number[numbers.of(section)] = nodes.sections.size();
      nodes.sections.push_back(section);
    }
  }
  return nodes;
}

// By class: the first of the most strictly aligned.
std::vector<SectionRef> choose_twins(std::span<const SectionRef> sections, std::span<const u32> classes) {
  const auto alignment_of = [](SectionRef section) -> u64 {
    return section.input->object->sections()[section.section].alignment;
  };
  std::vector<SectionRef> twins(std::ranges::max(classes) + 1);
  for (size_t node = 0; node < sections.size(); node++) {
    SectionRef& twin = twins[classes[node]];
    if (twin.input == nullptr || alignment_of(sections[node]) > alignment_of(twin)) twin = sections[node];
  }
  return twins;
}

// Such as .stack_sizes, which describes a function to tools.
void drop_followers_of_folded(OpenInput& input) {
  for (u32 i = 1; i < input.twins.size(); i++) {
    const SectionHeader& header = input.object->sections()[i];
    if (header.follows_another() && header.link < input.states.size() && input.is_folded(header.link) &&
        input.is_live(i))
      input.states[i] = SectionState::discarded;
  }
}

}  // namespace

void fold_identical_sections(const Program& program, OpenInputs& open) {
  const SectionNumbers numbers(program);
  const FoldingNodes nodes = list_nodes(program, numbers);
  if (nodes.sections.empty()) return;
  const std::vector<u32> classes = classes_of_equal_nodes(describe_shapes(program, numbers, nodes), program.workers);
  const std::vector<SectionRef> twins = choose_twins(nodes.sections, classes);
  program.workers.for_each(numbers.objects().size(), [&](size_t i) {
    OpenInput& input = *open.find(numbers.objects()[i]->id);
    for (u32 section = 1; section < input.states.size(); section++) {
      const u32 node = nodes.by_number[numbers.of({&input, section})];
      if (node == FoldingNodes::kNone) continue;
      const SectionRef twin = twins[classes[node]];
      if (twin.input == &input && twin.section == section) continue;
      input.twins.resize(input.states.size());
      input.twins[section] = twin;
      input.states[section] = SectionState::folded;
    }
    drop_followers_of_folded(input);
  });
}

}  // namespace reweld
