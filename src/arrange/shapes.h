#pragma once

#include <vector>

#include "reweld/arrange/equal_nodes.h"
#include "reweld/arrange/sections.h"

namespace reweld {

// The foldable sections, as the nodes of a graph.
struct FoldingNodes {
  static constexpr u32 kNone = UINT32_MAX;
  std::vector<SectionRef> sections;  // By node, in link order.
  std::vector<u32> by_number;        // Each section's node.
};

// A section's shape is all that decides how it behaves, apart from which foldable sections it refers to. Those are its
// edges.
ShapeGraph describe_shapes(const Program& program, const SectionNumbers& numbers, const FoldingNodes& nodes);

}  // namespace reweld
