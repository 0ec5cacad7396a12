#pragma once

#include "reweld/resolve/problems.h"

// What the relocations of the live sections need, and what is wrong with them.
namespace reweld {

void scan_relocations(Program& program, Problems& problems);
void gather_needs(Program& program);
void choose_copies(Program& program);
void choose_listings(Program& program);
void check_link(Program& program, Problems& problems);
void add_optional_warnings(Program& program);

// The use insists on a definition, and there is none.
bool is_missing(const Use& use, Traits traits);

}  // namespace reweld
