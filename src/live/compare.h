#pragma once

#include "plan.h"

namespace reweld {

enum class Difference : u8 {
  none,
  literals,  // Only in anonymous data that it refers to.
  content,
};

// A function of a new object, with the instructions for thread-locals that the link would give it.
struct RelaxedCode {
  struct LinkedField {
    const Link* link = nullptr;
    Formula formula;
  };

  u32 piece = 0;
  std::vector<Instruction> instructions;
  std::map<u32, LinkedField> fields;  // By offset.
};

// Compares pieces of a new object with what a process has. The old object is gone, so the question is whether
// relocating the piece would give the bytes that are there: the same outside its links, and each link leading to the
// same function or variable, or to an anonymous piece that is the same in turn.
class Comparer {
 public:
  Comparer(const Plan& plan, Replacement& replacement) : plan_(plan), replacement_(replacement) {}

  // In the `ignored` part of a function, only the links count.
  Difference compare(u32 piece, const Entity& old, Extent ignored = {});
  [[nodiscard]] RelaxedCode relax(u32 index) const;
  // Whether a new instruction is the same as an old one, registers and the places of local variables aside.
  bool does_the_same(const RelaxedCode& code, const Instruction& one, const Instruction& other);

 private:
  void start_comparing(u32 piece, const Entity& old);
  Difference compare_at(u32 index, u64 address, u64 size, Extent ignored = {});
  Difference compare_link(const Piece& piece, const Link& link, u64 address, u8* bytes, const u8* old_bytes);
  Difference compare_field(const Link& link, Formula formula, u64 address, const u8* field);
  [[nodiscard]] bool may_mean_literal(const Link& link) const;
  Difference compare_target(const Link& link, FieldValue value);
  Difference compare_landing(const Link& link, Landing landing, u64 value);
  [[nodiscard]] bool is_global(const Link& link, FieldValue value) const;
  [[nodiscard]] u64 size_to_compare(const Link& link, Landing landing) const;

  const Plan& plan_;
  Replacement& replacement_;
  const LoadedImage* home_ = nullptr;
  std::set<std::tuple<u32, u64, u64>> visited_;
  std::map<u32, u64> code_addresses_;  // Of the function at hand.
};

}  // namespace reweld
