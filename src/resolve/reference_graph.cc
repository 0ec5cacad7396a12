// Finds what an edit has cut off from the roots, without walking the whole program.
//
// Only the target of an edge that has gone can be the first to die. A search backwards from it mostly meets a root
// within a few steps. If it meets none, all that it met is dead, and whatever those lead to is in doubt next.
#include "reweld/resolve/reference_graph.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "reweld/base/sorted.h"
#include "reweld/resolve/program.h"

namespace reweld {
namespace {

// A node of the whole program. A symbol's belongs to no input.
struct Vertex {
  InputId input;
  GraphNode node;

  static Vertex of(InputId input, GraphNode node) {
    return {(index_of(node) & kSymbolNodeBit) != 0 ? InputId::none : input, node};
  }
  [[nodiscard]] bool is_symbol() const { return input == InputId::none; }
  [[nodiscard]] SymbolId symbol() const { return SymbolId{static_cast<u32>(node) & ~kSymbolNodeBit}; }
  [[nodiscard]] u64 key() const { return index_of(input) << 32 | index_of(node); }
};

std::span<const Edge> edges_into(GraphNode node, std::span<const Edge> sorted) {
  return with_key(sorted, node, &Edge::to);
}

class DeadSectionFinder {
 public:
  explicit DeadSectionFinder(const Program& program) : program_(program) {}

  std::vector<InputId> find() {
    for (u32 index = 0; index < program_.inputs.size(); index++) doubt_targets_of_lost_edges(InputId{index});
    while (!doubted_.empty()) {
      const Vertex vertex = doubted_.back();
      doubted_.pop_back();
      if (!states_.contains(vertex.key()) && leads_anywhere(vertex)) settle(vertex);
    }
    return {with_dead_sections_.begin(), with_dead_sections_.end()};
  }

 private:
  enum class State : u8 { met, live, dead };

  // A vertex on the search's path, and the edges into it that are yet to be tried.
  struct Visit {
    Vertex vertex;
    std::vector<InputId> inputs;
    InputId input{};
    std::span<const Edge> edges;
  };

  std::span<const Edge> edges_of(InputId id) {
    if (!program_.inputs[id].loaded) return {};
    if (const OpenInput* input = program_.find_open(id)) return input->edges;
    const auto [found, is_new] = stored_.try_emplace(id);
    if (is_new) found->second = stored_record<Edge>(program_, Table::edges, id);
    return found->second;
  }

  void doubt_targets_of_lost_edges(InputId id) {
    if (program_.is_closed(id)) return;
    std::vector<Edge> lost;
    std::ranges::set_difference(stored_record<Edge>(program_, Table::edges, id), edges_of(id),
                                std::back_inserter(lost));
    for (const Edge& edge : lost) doubted_.push_back(Vertex::of(id, edge.to));
  }

  // An import has nothing to keep, and the section of an export is a root.
  [[nodiscard]] bool leads_anywhere(Vertex vertex) const {
    if (!vertex.is_symbol()) return true;
    const Symbol& symbol = program_.symbols[vertex.symbol()];
    return symbol.definition.section != 0 && !symbol.traits.has_any(kRootTraits);
  }

  [[nodiscard]] Visit visit_of(Vertex vertex) const {
    if (!vertex.is_symbol()) return {vertex, {vertex.input}};
    Visit visit{vertex};
    program_.symbols.for_each_xref(vertex.symbol(), [&](const Xref& xref) {
      if (xref.roles.has(Role::keeps) || program_.find_open(xref.input) != nullptr) visit.inputs.push_back(xref.input);
    });
    // Those early on the command line tend to be close to main.
    std::ranges::sort(visit.inputs, std::greater(), [&](InputId id) { return program_.inputs[id].order; });
    return visit;
  }

  std::optional<Vertex> next_source(Visit& visit) {
    for (; visit.edges.empty(); visit.inputs.pop_back()) {
      if (visit.inputs.empty()) return std::nullopt;
      visit.input = visit.inputs.back();
      visit.edges = edges_into(visit.vertex.node, edges_of(visit.input));
    }
    const GraphNode from = visit.edges.front().from;
    visit.edges = visit.edges.subspan(1);
    return Vertex::of(visit.input, from);
  }

  // Decides on every vertex that it meets, so that none is searched from twice.
  void settle(Vertex first) {
    std::vector<Vertex> met{first};
    std::vector<Visit> path{visit_of(first)};
    std::unordered_multimap<u64, Vertex> targets;
    states_[first.key()] = State::met;
    while (!path.empty()) {
      const std::optional<Vertex> source = next_source(path.back());
      if (!source) {
        path.pop_back();
        continue;
      }
      if (source->node == GraphNode::root) break;
      const auto [state, is_new] = states_.try_emplace(source->key(), State::met);
      if (state->second == State::live) break;
      targets.emplace(source->key(), path.back().vertex);
      if (!is_new) continue;
      met.push_back(*source);
      path.push_back(visit_of(*source));
    }
    if (!path.empty()) revive(path.back().vertex, targets);
    for (const Vertex vertex : met) {
      if (states_[vertex.key()] == State::met) bury(vertex);
    }
  }

  void revive(Vertex first, const std::unordered_multimap<u64, Vertex>& targets) {
    for (std::vector<Vertex> pending{first}; !pending.empty();) {
      const u64 key = pending.back().key();
      pending.pop_back();
      if (std::exchange(states_[key], State::live) == State::live) continue;
      for (auto [at, end] = targets.equal_range(key); at != end; ++at) pending.push_back(at->second);
    }
  }

  void bury(Vertex vertex) {
    states_[vertex.key()] = State::dead;
    if (vertex.is_symbol()) {
      const Symbol& symbol = program_.symbols[vertex.symbol()];
      if (symbol.definition.section != 0) doubted_.push_back({symbol.winner, GraphNode{symbol.definition.section}});
      return;
    }
    const bool was_live = !edges_into(vertex.node, edges_of(vertex.input)).empty();
    if (was_live && program_.find_open(vertex.input) == nullptr) with_dead_sections_.insert(vertex.input);
    for (const Edge& reversed : edges_into(vertex.node, reversed_edges_of(vertex.input)))
      doubted_.push_back(Vertex::of(vertex.input, reversed.from));
  }

  std::span<const Edge> reversed_edges_of(InputId id) {
    const auto [found, is_new] = reversed_.try_emplace(id);
    if (is_new) {
      for (const Edge& edge : edges_of(id)) found->second.push_back({edge.from, edge.to});
      std::ranges::sort(found->second);
    }
    return found->second;
  }

  const Program& program_;
  std::vector<Vertex> doubted_;
  std::unordered_map<u64, State> states_;
  std::unordered_map<InputId, std::span<const Edge>> stored_;
  std::unordered_map<InputId, std::vector<Edge>> reversed_;
  std::set<InputId> with_dead_sections_;
};

}  // namespace

std::vector<InputId> closed_inputs_with_dead_sections(const Program& program) {
  return DeadSectionFinder(program).find();
}

}  // namespace reweld
