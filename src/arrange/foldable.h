#pragma once

#include <vector>

#include "reweld/arrange/sections.h"

namespace reweld {

// By number, whether a section may share its address with an identical one.
std::vector<u8> find_foldable_sections(const Program& program, const SectionNumbers& numbers);

}  // namespace reweld
