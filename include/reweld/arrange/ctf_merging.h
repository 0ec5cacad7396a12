#pragma once

#include "reweld/elf/ctf.h"
#include "reweld/resolve/program.h"

namespace reweld {

// A parent with one copy of each type that the units share, and a child for each unit that has others.
std::vector<CtfDictionary> merge_types(std::span<const CtfDictionary> units, const Arrangement& asked,
                                       const Workers& workers);

// The content of the output's .ctf. Empty if it is to stay as the inputs' sections, end to end.
std::vector<u8> merged_ctf(const Program& program, Warnings& warnings);

}  // namespace reweld
