#pragma once

#include <deque>

#include "reweld/resolve/program.h"

namespace reweld {

// An input just read, whose uses have names but no symbols yet.
struct UseList {
  struct Name {
    std::string_view text;
    Hash hash;
  };

  std::unique_ptr<OpenInput> input;
  std::vector<Name> names;
  std::deque<std::string> composed_names;
};

// Safe from many threads once the input's file is mapped.
UseList read_uses(const Program& program, InputId id);

// Fills an empty symbol table with the names and xrefs of all inputs, and gives their uses symbols.
void intern_all(std::span<UseList> lists, const Workers& workers, SymbolTable& symbols);

}  // namespace reweld
