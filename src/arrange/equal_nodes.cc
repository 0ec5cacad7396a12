// Edges may form cycles, as recursive functions do, so equality cannot be built up from the leaves. Instead all nodes
// of one shape start in one class, which is split whenever its members' edges lead to different classes. A round looks
// only at the nodes with an edge to one that changed class in the round before, so a long chain costs no more than its
// length.

#include <algorithm>
#include <numeric>
#include <utility>

#include "reweld/arrange/equal_nodes.h"

namespace reweld {
namespace {

class Refiner {
 public:
  Refiner(const ShapeGraph& graph, const Workers& workers)
      : graph_(graph), workers_(workers), classes_(graph.shapes.size()), sizes_(kFirstClasses) {}

  std::vector<u32> run() {
    std::vector<u32> due(classes_.size());
    std::iota(due.begin(), due.end(), 0);
    for (const u32 node : due) sizes_[classes_[node] = graph_.shapes[node].low % kFirstClasses]++;
    split(due, [&](u32 node) { return graph_.shapes[node]; });
    std::erase_if(due, [&](u32 node) { return is_alone(node) || graph_.edges_of(node).empty(); });
    list_users(due);
    while (!due.empty()) due = users_of(split(due, [&](u32 node) { return hash_targets(node); }));
    return std::move(classes_);
  }

 private:
  // The first round's classes are arbitrary, and only let threads share the sorting.
  static constexpr u32 kFirstClasses = 64;

  struct Member {
    u32 old_class;
    Hash key;
    u32 node;
    auto operator<=>(const Member&) const = default;
  };

  [[nodiscard]] bool is_alone(u32 node) const { return sizes_[classes_[node]] == 1; }

  [[nodiscard]] Hash hash_targets(u32 node) const {
    thread_local std::vector<u32> targets;
    targets.clear();
    for (const u32 target : graph_.edges_of(node)) targets.push_back(classes_[target]);
    return hash_bytes(bytes_of_all(targets));
  }

  void list_users(std::span<const u32> nodes) {
    first_users_.resize(classes_.size() + 2);
    for (const u32 node : nodes) {
      for (const u32 target : graph_.edges_of(node)) first_users_[target + 2]++;
    }
    std::partial_sum(first_users_.begin(), first_users_.end(), first_users_.begin());
    users_.resize(first_users_.back());
    for (const u32 node : nodes) {
      for (const u32 target : graph_.edges_of(node)) users_[first_users_[target + 1]++] = node;
    }
    is_due_.resize(classes_.size());
  }

  std::vector<u32> users_of(std::span<const u32> moved) {
    std::vector<u32> due;
    for (const u32 node : moved) {
      for (u32 at = first_users_[node]; at < first_users_[node + 1]; at++) {
        if (!is_alone(users_[at]) && std::exchange(is_due_[users_[at]], 1) == 0) due.push_back(users_[at]);
      }
    }
    for (const u32 node : due) is_due_[node] = 0;
    return due;
  }

  // Returns the nodes that changed class.
  template <class KeyOf>
  std::vector<u32> split(std::span<const u32> nodes, KeyOf key_of) {
    constexpr size_t kWorthAThread = 4096;
    std::vector<std::vector<Member>> shares(nodes.size() < kWorthAThread ? 1 : kFirstClasses);
    for (const u32 node : nodes) shares[classes_[node] % shares.size()].push_back({classes_[node], {}, node});
    workers_.for_each(shares.size(), [&](size_t i) {
      for (Member& member : shares[i]) member.key = key_of(member.node);
      std::ranges::sort(shares[i]);
    });
    std::vector<u32> moved;
    for (std::span<const Member> rest : shares) {
      while (!rest.empty()) split_class(take_alike(rest, &Member::old_class), moved);
    }
    return moved;
  }

  template <class Field>
  static std::span<const Member> take_alike(std::span<const Member>& rest, Field Member::*field) {
    const auto end = std::ranges::find_if(rest, [&](const Member& member) { return member.*field != rest[0].*field; });
    return {std::exchange(rest, {end, rest.end()}).begin(), end};
  }

  // The members that were not due differ from all that were, and keep the number. Without any, the largest part does.
  void split_class(std::span<const Member> members, std::vector<u32>& moved) {
    const u32 old_class = members[0].old_class;
    std::span<const Member> staying;
    for (std::span rest = members; !rest.empty() && members.size() == sizes_[old_class];) {
      if (const std::span part = take_alike(rest, &Member::key); part.size() > staying.size()) staying = part;
    }
    while (!members.empty()) {
      const std::span part = take_alike(members, &Member::key);
      if (part.data() == staying.data()) continue;
      for (const Member& member : part) classes_[moved.emplace_back(member.node)] = sizes_.size();
      sizes_[old_class] -= part.size();
      sizes_.push_back(part.size());
    }
  }

  const ShapeGraph& graph_;
  const Workers& workers_;
  std::vector<u32> classes_;      // By node.
  std::vector<u32> sizes_;        // By class.
  std::vector<u32> first_users_;  // By node: where `users_` lists those with an edge to it.
  std::vector<u32> users_;
  std::vector<u8> is_due_;
};

}  // namespace

std::vector<u32> classes_of_equal_nodes(const ShapeGraph& graph, const Workers& workers) {
  return Refiner(graph, workers).run();
}

}  // namespace reweld
