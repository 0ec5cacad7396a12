#include <doctest/doctest.h>

#include <map>
#include <random>

#include "reweld/arrange/call_clusters.h"
#include "reweld/arrange/equal_nodes.h"

using namespace reweld;

namespace {

// A node's shape is its number of edges, and sometimes a mark besides.
ShapeGraph random_graph(std::mt19937& random, u32 size) {
  ShapeGraph graph;
  for (u32 node = 0; node < size; node++) {
    const u32 edges = random() % 3;
    graph.shapes.push_back({edges, random() % 16 == 0 ? 1U : 0U});
    for (u32 i = 0; i < edges; i++) graph.edges.push_back(random() % size);
    graph.first_edges.push_back(graph.edges.size());
  }
  return graph;
}

// Numbered by their first members.
template <class Key>
std::vector<u32> classes_by(const std::vector<Key>& keys) {
  std::map<Key, u32> numbers;
  std::vector<u32> classes(keys.size());
  for (size_t i = 0; i < keys.size(); i++) classes[i] = numbers.try_emplace(keys[i], numbers.size()).first->second;
  return classes;
}

std::vector<u32> classes_the_slow_way(const ShapeGraph& graph) {
  for (std::vector<u32> classes = classes_by(graph.shapes);;) {
    std::vector<std::vector<u32>> keys;
    for (u32 node = 0; node < classes.size(); node++) {
      keys.push_back({classes[node]});
      for (const u32 target : graph.edges_of(node)) keys.back().push_back(classes[target]);
    }
    if (classes_by(keys) == classes) return classes;
    classes = classes_by(keys);
  }
}

}  // namespace

TEST_CASE("equal nodes are those that splitting every class in every round finds") {
  std::mt19937 random(1);
  const Workers workers(3);
  for (u32 size = 1; size < 150; size++) {
    const ShapeGraph graph = random_graph(random, size == 1 ? 9000 : size);
    REQUIRE(classes_by(classes_of_equal_nodes(graph, workers)) == classes_the_slow_way(graph));
  }
}

TEST_CASE("a callee follows its most frequent caller, and hot clusters come first") {
  const std::vector<u64> sizes(5, 100);
  const std::vector<WeightedCall> calls{{0, 1, 5}, {3, 2, 400}, {3, 2, 400}, {0, 2, 500}, {4, 3, 900}, {2, 2, 1}};
  CHECK(order_by_calls(sizes, calls) == std::vector<u32>{4, 3, 2, 0, 1});
}

TEST_CASE("a cluster does not outgrow its use, and a cycle of calls ends") {
  const std::vector<WeightedCall> calls{{0, 1, 10}, {1, 0, 9}};
  CHECK(order_by_calls(std::vector<u64>{16, 16}, calls) == std::vector<u32>{0, 1});
  CHECK(order_by_calls(std::vector<u64>{2 * kMiB, 16}, calls) == std::vector<u32>{1, 0});
}
