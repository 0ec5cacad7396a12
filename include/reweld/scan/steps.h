#pragma once

#include "reweld/resolve/problems.h"

// What the relocations of the live sections need, and what is wrong with them.
namespace reweld {

void scan_relocations(const Program& program, Inputs& inputs, OpenInputs& open, SymbolTable& symbols,
                      Problems& problems);
void gather_needs(const Program& program, SymbolTable& symbols);
void choose_copies(const Program& program, OpenInputs& open, SymbolTable& symbols);
void choose_listings(const Program& program, SymbolTable& symbols);
void check_link(const Program& program, Warnings& warnings, Problems& problems);
void add_optional_warnings(const Program& program, Warnings& warnings);

// The use insists on a definition, and there is none.
bool is_missing(const Use& use, Traits traits);

}  // namespace reweld
