#pragma once

#include <span>
#include <vector>

#include "reweld/base/hash.h"
#include "reweld/base/parallel.h"

namespace reweld {

// Nodes with contents, which lead to other nodes in a fixed order.
struct ShapeGraph {
  std::vector<Hash> shapes;         // By node. Nodes of one shape have equally many edges.
  std::vector<u32> first_edges{0};  // By node, and then the end.
  std::vector<u32> edges;

  [[nodiscard]] std::span<const u32> edges_of(u32 node) const {
    return std::span(edges).subspan(first_edges[node], first_edges[node + 1] - first_edges[node]);
  }
};

// A number for each node. Two get the same if no walk that starts at both ever finds a difference in shape.
std::vector<u32> classes_of_equal_nodes(const ShapeGraph& graph, const Workers& workers);

}  // namespace reweld
