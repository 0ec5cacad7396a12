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

// For an object that was compiled with -fsplit-stack, before its relocations are scanned.
void enlarge_split_stacks(const Program& program, OpenInput& input, Problems& problems);
// For -r, whose output would claim that all its code checks the stack.
void refuse_mixed_stacks(const Program& program, Problems& problems);

// The use insists on a definition, and there is none.
bool is_missing(const Program& program, const Use& use, Traits traits);

}  // namespace reweld
