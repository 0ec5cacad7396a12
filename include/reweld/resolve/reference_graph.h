#pragma once

#include <vector>

#include "reweld/inputs/inputs.h"

// Why each live section is live, under --gc-sections. The nodes are sections and global symbols. A section leads to
// what it refers to, and a symbol to the section that defines it. Each input holds the edges of its own live sections.
namespace reweld {

class Program;
enum class SymbolId : u32;

// Within one input: a section's index, or a symbol's id with the top bit set. Section 0 stands for the roots.
enum class GraphNode : u32 { root };

inline constexpr u32 kSymbolNodeBit = u32{1} << 31;
constexpr GraphNode node_of_section(u32 section) { return GraphNode{section}; }
constexpr GraphNode node_of(SymbolId id) { return GraphNode{static_cast<u32>(id) | kSymbolNodeBit}; }

struct Edge {
  GraphNode to;
  GraphNode from;
  auto operator<=>(const Edge&) const = default;
};

// For a patch whose open inputs have their new edges: the closed inputs with a section that no root leads to any more.
std::vector<InputId> closed_inputs_with_dead_sections(const Program& program);

}  // namespace reweld
