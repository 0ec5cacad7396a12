// Every unit describes all the types that it uses, so most of .ctf repeats. Types refer to each other in cycles, as
// functions do, and the equal ones are found as for --icf. A name can mean only one type in a dictionary: where units
// disagree, each keeps its own, along with all that refers to it.

#include "reweld/arrange/ctf_merging.h"

#include <map>
#include <set>

#include "reweld/arrange/equal_nodes.h"

namespace reweld {
namespace {

Hash shape_of_type(const CtfType& type) {
  Hash shape;
  for (const CtfWord& word : type.words) {
    if (word.kind != CtfWord::Kind::type) shape = combine(combine(shape, word.value), word.text);
  }
  return shape;
}

// Each type of each unit is a node. Node 0 stands for type 0, which means one that cannot be described.
class TypeMerger {
 public:
  TypeMerger(std::span<const CtfDictionary> units, const Arrangement& asked) : units_(units), asked_(asked) {
    graph_.shapes.emplace_back();
    for (u32 unit = 0; unit < units.size(); unit++) {
      firsts_.push_back(nodes_.size() - 1);
      for (const CtfType& type : units[unit].types) {
        meanings_.push_back(nodes_.size());
        nodes_.push_back({&type, unit});
        graph_.shapes.push_back(shape_of_type(type));
      }
    }
  }

  std::vector<CtfDictionary> merge(const Workers& workers) {
    resolve_forwards();
    graph_.first_edges.push_back(0);
    for (const Node& node : std::span(nodes_).subspan(1)) {
      for (const CtfWord& word : node.type->words) {
        if (word.kind == CtfWord::Kind::type) graph_.edges.push_back(node_of(node.unit, word.value));
      }
      graph_.first_edges.push_back(graph_.edges.size());
    }
    classes_ = classes_of_equal_nodes(graph_, workers);
    choose_private_classes();

    std::vector<CtfDictionary> merged(1);
    Numbers shared{{classes_[0], 0}};
    for (u32 unit = 0; unit < units_.size(); unit++) {
      CtfDictionary child{.unit = units_[unit].unit.empty() ? "unnamed" : units_[unit].unit};
      copy_unit(unit, shared, merged.front(), child);
      if (!child.types.empty()) merged.push_back(std::move(child));
    }
    return merged;
  }

 private:
  struct Node {
    const CtfType* type = nullptr;
    u32 unit = 0;
  };
  using Key = std::pair<u32, std::string_view>;
  using Numbers = std::map<u32, u32>;  // By class.

  [[nodiscard]] u32 node_of(u32 unit, u32 type) const { return type == 0 ? 0 : meanings_[firsts_[unit] + type]; }

  // A forward declaration means the definition, if all definitions look alike.
  void resolve_forwards() {
    std::map<Key, u32> definitions;  // 0 if they differ.
    for (u32 i = 1; i < nodes_.size(); i++) {
      const std::optional<Key> key = nodes_[i].type->key();
      if (!key || nodes_[i].type->is_forward()) continue;
      u32& first = definitions.try_emplace(*key, i).first->second;
      if (graph_.shapes[first] != graph_.shapes[i]) first = 0;
    }
    for (u32 i = 1; i < nodes_.size(); i++) {
      const std::optional<Key> key = nodes_[i].type->key();
      if (key && nodes_[i].type->is_forward() && definitions[*key] != 0) meanings_[i] = definitions[*key];
    }
  }

  void choose_private_classes() {
    std::map<u32, std::set<u32>> users;  // By class, its units.
    std::map<u32, std::set<u32>> referrers;
    std::map<Key, std::set<u32>> namesakes;
    for (u32 i = 1; i < nodes_.size(); i++) {
      users[classes_[meanings_[i]]].insert(nodes_[i].unit);
      for (const u32 target : graph_.edges_of(i)) referrers[classes_[target]].insert(classes_[i]);
      const std::optional<Key> key = nodes_[i].type->key();
      if (key && !nodes_[i].type->is_forward()) namesakes[*key].insert(classes_[i]);
    }
    std::vector<u32> due;
    for (const auto& [type, its_units] : users) {
      if (asked_.share_only_repeated_types && its_units.size() == 1) due.push_back(type);
    }
    for (const auto& [key, types] : namesakes) {
      if (types.size() > 1) due.insert(due.end(), types.begin(), types.end());
    }
    for (size_t done = 0; done != due.size(); done++) {
      const u32 type = due[done];
      if (private_.insert(type).second) due.insert(due.end(), referrers[type].begin(), referrers[type].end());
    }
  }

  void copy_unit(u32 unit, Numbers& shared, CtfDictionary& parent, CtfDictionary& child) const {
    Numbers own;
    std::vector<u32> due;  // The nodes that have numbers, in order.
    const auto number_of = [&](u32 node) {
      const bool is_private = private_.contains(classes_[node]);
      const auto [found, is_new] = is_private ? own.try_emplace(classes_[node], kCtfChildType + own.size() + 1)
                                              : shared.try_emplace(classes_[node], shared.size());
      if (is_new) due.push_back(node);
      return found->second;
    };
    for (u32 type = 1; type <= units_[unit].types.size(); type++) number_of(node_of(unit, type));
    for (size_t done = 0; done != due.size();) {
      const u32 node = due[done++];
      CtfType type = *nodes_[node].type;
      for (CtfWord& word : type.words) {
        if (word.kind == CtfWord::Kind::type) word.value = number_of(node_of(nodes_[node].unit, word.value));
      }
      (private_.contains(classes_[node]) ? child : parent).types.push_back(std::move(type));
    }
    for (size_t table = 0; table < parent.symbols.size(); table++) {
      if (table == CtfDictionary::variables && !asked_.keep_variable_types) continue;
      for (const CtfSymbol& symbol : units_[unit].symbols[table]) {
        const u32 type = number_of(node_of(unit, symbol.type));
        (type >= kCtfChildType ? child : parent).symbols[table].push_back({symbol.name, type});
      }
    }
  }

  std::span<const CtfDictionary> units_;
  const Arrangement& asked_;
  std::vector<Node> nodes_{1};
  std::vector<u32> meanings_{0};  // By node: itself, or the definition that it declares.
  std::vector<u32> firsts_;       // By unit, the node before its first.
  ShapeGraph graph_;
  std::vector<u32> classes_;  // By node.
  std::set<u32> private_;
};

}  // namespace

std::vector<CtfDictionary> merge_types(std::span<const CtfDictionary> units, const Arrangement& asked,
                                       const Workers& workers) {
  return TypeMerger(units, asked).merge(workers);
}

std::vector<u8> merged_ctf(const Program& program, Warnings& warnings) {
  std::vector<CtfDictionary> units;
  for (const OpenInput* input : program.rendered()) {
    for (u32 i = 1; i < input->states.size(); i++) {
      if (!input->is_live(i) || input->object->section_name(i) != kCtfSection) continue;
      std::optional<std::vector<CtfDictionary>> found = read_ctf(input->object->name(), input->object->contents(i));
      if (!found) {
        warnings.push_back({input->id, ".ctf is not as a compiler writes it, so the types are not merged"});
        return {};
      }
      std::ranges::move(*found, std::back_inserter(units));
    }
  }
  return write_ctf(merge_types(units, program.options.arrangement, program.workers),
                   program.arch.elf_class.word_size());
}

}  // namespace reweld
