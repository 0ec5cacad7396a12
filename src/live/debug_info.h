#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "image.h"
#include "reweld/base/hash.h"

struct Dwarf;

namespace reweld {

// A function or a variable, as the source declares it.
struct Declaration {
  std::string name;  // With its scopes. Empty if the debug information does not know it.
  std::string symbol;
  std::string place;  // As "main.c:14".
  Hash type;          // Covers the names of named types, and all of the others.
  u32 part = 0;       // An optimiser may split a variable.
  bool is_array = false;
  u64 alignment = 0;  // If the source asks for one.
};

// Something that the program's state may depend on, such as the layout of a struct.
struct Shape {
  Hash hash;
  std::string place;
};

// What live updates need of one object's debug information.
struct DebugFacts {
  std::string source;    // Tells the object from the others of its program.
  std::string obstacle;  // Why changes to it cannot be checked, if so.
  bool is_optimised = false;
  bool is_from_gcc = false;
  std::unordered_map<u64, Declaration> by_address;
  std::unordered_map<u64, Declaration> by_thread_offset;
  // By what a refusal calls them, as "the layout of struct account". Names need not be unique.
  std::unordered_map<std::string, std::vector<Shape>> shapes;
  // The variables that the compiler found no need to store, and whether it may have dropped writes to them.
  std::map<std::string, bool> unstored;

  [[nodiscard]] const Declaration& declaration_at(u64 address, bool is_thread_local) const;
};

class DebugInfo {
 public:
  explicit DebugInfo(const Image& image);
  DebugInfo(const DebugInfo&) = delete;
  ~DebugInfo();

  [[nodiscard]] DebugFacts read(Extent units) const;

 private:
  Dwarf* dwarf_;
};

}  // namespace reweld
